/* The optional sections of a perf.data. All are hints: one that is damaged is used as far as it
 * goes. */
#pragma once

#include "collect/files/perf_data/fields.h"
#include "collect/files/perf_data/header.h"

#define FEATURE_BITS 256

bool feature_is_used(uint64_t number);
void feature_read(struct perf_header *header, uint64_t number, struct fields fields);

/* One or more build-id records, headers and all. */
void feature_read_build_ids(struct perf_header *header, struct fields *fields);
