/* The files that hold a perf.data's records: itself, and after --threads one more for each ring. */
#pragma once

#include "collect/replay/perf_header.h"
#include "collect/replay/perf_stream.h"

struct perf_part {
    struct record_stream stream;
    uint64_t latest_ns; /* of its records so far */
    bool has_ended;
    char *path; /* NULL for the first, whose input is the caller's */
    struct input input;
};

struct perf_parts {
    VEC(struct perf_part *) all;
};

/* Starts a stream on each. 0 or -1; either way they are to be closed. */
int perf_parts_open(struct perf_parts *parts, const struct perf_header *header, struct input *input,
                    struct error *error);
void perf_parts_close(struct perf_parts *parts);

/* Of those that have not ended, the one that is furthest behind in time; or NULL. */
struct perf_part *perf_parts_earliest(const struct perf_parts *parts);
