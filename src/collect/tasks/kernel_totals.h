/*
 * How much of the kernel's own totals the intervals so far account for. What the kernel has beyond
 * that is a debt, and is put into the next interval. Totals only grow, so no error adds up.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What getrusage and /proc have exactly. */
enum resource {
    RESOURCE_RUN_NS,
    RESOURCE_FAULTS,
    RESOURCE_SWITCHES, /* for threads only: /proc keeps none for those that have ended */
    RESOURCE_COUNT,
};

#define PROCESS_RESOURCES RESOURCE_SWITCHES

/* Each accounted figure is MISSING until it has a base: a first reading, or the task's birth. */
struct thread_totals {
    int64_t accounted[RESOURCE_COUNT];
    int64_t queued_accounted_ns;
    uint64_t base_lag_ns; /* how long after the start of its interval the base was read */

    /* The last reading. */
    uint64_t read_ns;
    int64_t run_ns;
    int64_t arrivals;
    int64_t sleeps;
    bool was_runnable;
};

/* Of a process's threads, ended ones too; or of the descendants that it has waited for. */
struct process_totals {
    int64_t accounted[PROCESS_RESOURCES];
    int64_t surplus[PROCESS_RESOURCES]; /* of `accounted` over the kernel's, at the last reading */

    /* In this interval. */
    int64_t used[PROCESS_RESOURCES];
    int64_t owed_by_threads[PROCESS_RESOURCES]; /* which will be paid to them */
    int64_t exit_path_ns; /* what tasks that ended may have run beyond their records */
};

struct process_account {
    struct process_totals own;
    struct process_totals children;
    int64_t clock_ns; /* at the last reading */
    bool is_reaped;
};

/* With a base of 0, or with none for MISSING. */
static inline struct thread_totals thread_totals_from(int64_t base)
{
    return (struct thread_totals){
        .accounted = {base, base, base}, .queued_accounted_ns = base, .was_runnable = base == 0};
}

static inline struct process_account process_account_from(int64_t base)
{
    return (struct process_account){.own.accounted = {base, base},
                                    .children.accounted = {base, base}};
}
