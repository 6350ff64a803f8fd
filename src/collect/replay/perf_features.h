/* The optional sections of a perf.data. All are hints: a damaged one is used as far as it goes. */
#pragma once

#include "base/byte_reader.h"
#include "collect/replay/perf_header.h"

#define FEATURE_BITS 256
#define FEATURE_HOST 3

bool feature_is_used(uint64_t number);
void feature_read(struct perf_header *header, uint64_t number, struct byte_reader fields);

/* All that is left, up to a NUL. The caller frees it. */
char *feature_text(struct byte_reader fields);

/* One or more build-id records, headers and all. */
void feature_read_build_ids(struct perf_header *header, struct byte_reader *fields);
