/*
 * A PMU for a machine that has none, behind the perf system calls. Each hardware event is played by
 * a real clock, so it counts one for each nanosecond that it runs.
 */
#pragma once

#include "base/cpu_set.h"
#include "collect/abi/sys.h"

#include <stdatomic.h>

#define FAKE_PMU_TYPES 16

struct fake_pmu {
    int counters;     /* a larger group does not open; 0 for no limit */
    int usable;       /* a larger group opens and never runs; 0 for no limit */
    bool pinned_runs; /* ... unless it is pinned, so that a test open does not show it */
    bool is_dead;     /* its events run, count nothing and take no samples */
    bool cannot_sample;

    /* By PMU type, 0 being the generic one: the percent of the time that a thread's group runs. */
    atomic_int running_percent[FAKE_PMU_TYPES];

    /* An older kernel: true for an attribute that it would refuse. May be NULL. */
    bool (*is_too_new)(const struct perf_event_attr *attr);

    /* Filled in, by PMU type: the CPUs that events were bound to. */
    struct cpu_set counted[FAKE_PMU_TYPES];
    struct cpu_set sampled[FAKE_PMU_TYPES];
};

/* Borrows it. A running_percent of 0 becomes 100. NULL puts the kernel back. */
void fake_pmu_install(struct fake_pmu *installed);
