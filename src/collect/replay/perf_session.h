/* Turns a perf.data's records, given in order of time, into intervals. */
#pragma once

#include "collect/replay/perf_header.h"
#include "collect/replay/range_filter.h"

struct session;

/* The header and the range filter outlive it. `written_ns` is when the file was last changed. */
struct session *session_new(const struct perf_header *header, struct range_filter *filter,
                            uint64_t start_ns, uint64_t written_ns);

/* `event` is the index of the event that shaped the record. A time in the past counts as now. */
void session_record(struct session *session, struct record *record, size_t event);

/* What had to be left out, as bits. */
enum omission {
    OMITTED_FOREIGN_STACKS = 1 << 0,
    OMITTED_EVENTS = 1 << 1,
};

/*
 * Sends the last interval, and frees the session. `lost` is what perf, as it ended, gave as the
 * number of samples lost; LOST records tell of the same.
 */
unsigned session_end(struct session *session, uint64_t lost);
