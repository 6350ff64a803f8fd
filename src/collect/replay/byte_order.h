/* A perf.data is in the byte order of the machine that wrote it. */
#pragma once

#include "base/byte_reader.h"
#include "collect/abi/record.h"

#include <byteswap.h>

static inline uint32_t ordered_u32(struct byte_reader *fields, bool is_swapped)
{
    uint32_t number = reader_u32(fields);

    return is_swapped ? bswap_32(number) : number;
}

static inline uint64_t ordered_u64(struct byte_reader *fields, bool is_swapped)
{
    uint64_t number = reader_u64(fields);

    return is_swapped ? bswap_64(number) : number;
}

void swap_words(uint64_t *words, size_t count);
void swap_record_header(struct perf_event_header *header);

/* The members that are read here. */
void swap_attr(struct perf_event_attr *attr);

/* What record_decode() leaves in the file's order, but registers and stack. It lies in `words`. */
void swap_record_arrays(const struct record *record, uint64_t *words);
