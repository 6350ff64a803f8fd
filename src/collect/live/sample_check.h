/* Run time without samples means that something is wrong with sampling. This finds out what. */
#pragma once

#include <stdbool.h>

struct evlist;

/* A zeroed one is ready. */
struct sample_check {
    unsigned silent_flushes; /* in a row, at which a busy thread had no sample */
    bool needs_restart;      /* opening the events afresh may help */
    const char *shortfall;   /* for the user, or NULL */
    bool misses_brief_threads;

    /* Of a sampled event that takes a counter. */
    bool has_interrupted;    /* it has ever given a sample */
    bool has_lost_counter;   /* in this interval */
    unsigned overdue_checks; /* in a row, at which it had counted enough for its first sample */
};

/* After pipeline_account(). */
void sample_check_interval(struct sample_check *check, const struct evlist *evlist);

/* Now and then, after a drain: takes the sampled event's counter back from another profiler. */
void sample_check_counter(struct sample_check *check, const struct evlist *evlist);

/* The PMU counts, and never interrupts. */
static inline bool sample_check_lacks_interrupts(const struct sample_check *check)
{
    return check->overdue_checks > 1 && !check->has_interrupted;
}
