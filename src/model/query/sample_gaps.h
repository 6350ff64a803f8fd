/* Whether a thread slept between one of its samples and the next. */
#pragma once

#include "model/interval.h"

enum gap_kind {
    GAP_AWAKE, /* running or preempted throughout */
    GAP_ASLEEP,
    GAP_IN_DOUBT,
};

struct slice_list {
    const struct slice **items;
    size_t count;
    size_t capacity;
};

/* One thread's. For each interval, add its slices and rows, begin, and then give its samples. */
struct sample_gaps {
    struct slice_list slices;
    size_t next_slice; /* the first that had not ended by the last sample */

    /* From the rows of one interval. */
    const struct interval *interval;
    int64_t run_ns;
    int64_t queued_ns; /* or MISSING */
    bool is_uncertain;

    /* Of the last sample. */
    uint64_t last_ns;
    const struct interval *last_interval;
    bool was_in_slice;
    bool was_always_awake;  /* in its interval */
    int64_t last_queued_ns; /* likewise; or MISSING */
};

void sample_gaps_add_row(struct sample_gaps *gaps, const struct interval *interval,
                         const struct row *row);
void sample_gaps_begin(struct sample_gaps *gaps);

/* The gap before this sample. `losses` are the interval's slices of SLICE_LOST. */
enum gap_kind sample_gaps_next(struct sample_gaps *gaps, const struct interval *interval,
                               const struct slice_list *losses, uint64_t time_ns,
                               uint64_t period_ns);
