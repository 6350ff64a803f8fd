/*
 * Chooses how closely to watch, so that watching takes a bounded share of any CPU. Exact figures
 * cost time at every context switch. Pure: rates go in, a mode comes out.
 */
#pragma once

#include "collect/counters/load_stats.h"
#include "collect/events/pmu_cost.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GOVERNOR_WINDOW_NS UINT64_C(100000000)

enum collect_mode {
    MODE_THREADS,    /* events on the target's threads, which their children inherit */
    MODE_BURSTS,     /* the same, for a moment now and then; figures come from /proc */
    MODE_CPUS,       /* events on every CPU, read at each switch */
    MODE_CPUS_TIMED, /* the same, read on a timer */
};

struct governor {
    enum collect_mode mode;
    bool samples_faults; /* MODE_THREADS: each page fault is recorded, to tell whose it is */

    /* The caller keeps these up to date. */
    bool may_watch_cpus;
    bool has_switch_records;
    bool is_target_small;
    bool wants_waits;
    bool has_many_cpus;          /* so that each new thread inherits many events */
    size_t hardware_groups;      /* 2 for any number that are multiplexed */
    size_t hardware_counters;    /* on one kind of core */
    unsigned hardware_sample_hz; /* 0 if a software event is sampled */
    struct pmu_cost pmu_cost;

    uint64_t strained_ns; /* how long the load has been over the budget */
    uint64_t calm_ns;     /* how long a more expensive or lighter mode would have done */
    uint64_t churn_ns;    /* how long the target has been making many threads */
    uint64_t faults_ns;   /* how long there has been reason to change `samples_faults` */
};

/* Sets the first mode. */
void governor_start(struct governor *governor);

/* True if the mode or `samples_faults` has changed. */
bool governor_observe(struct governor *governor, const struct load *load);

/* The switches a second that one CPU may make in an exact mode. */
double governor_budget(const struct governor *governor, enum collect_mode mode);

/* MODE_BURSTS: events are open for `length_ns` in each `period_ns`. */
struct duty_cycle {
    uint64_t period_ns;
    uint64_t length_ns;
    bool closes_rings; /* between bursts */
};

/* For the load of the last burst. */
struct duty_cycle governor_duty_cycle(const struct load *load, uint64_t interval_ns);

static inline double duty_cycle_share(struct duty_cycle duty_cycle)
{
    return (double)duty_cycle.length_ns / (double)duty_cycle.period_ns;
}

static inline bool mode_is_cpu_wide(enum collect_mode mode)
{
    return mode == MODE_CPUS || mode == MODE_CPUS_TIMED;
}

static inline bool mode_is_exact(enum collect_mode mode)
{
    return mode == MODE_THREADS || mode == MODE_CPUS;
}
