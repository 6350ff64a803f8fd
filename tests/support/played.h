/* For tests/x86/: the CPU model that the guest plays, what its counters give, and its settings. */
#pragma once

#include "support/figures.h"

/* Counters advance with time, so these hold for any busy program. */
#define PLAYED_BRANCHES_PER_KILOCYCLE 300.0
#define PLAYED_BRANCH_MISSES_PER_KILOCYCLE 6.0
#define PLAYED_CACHE_MISSES_PER_KILOCYCLE 3.0
#define PLAYED_OTHERS_PER_KILOCYCLE 15.0
#define PLAYED_RETIRING_PCT 40.0
#define PLAYED_BAD_SPECULATION_PCT 10.0
#define PLAYED_FRONTEND_PCT 20.0
#define PLAYED_BACKEND_PCT 30.0
#define PLAYED_HEAVY_OPS_PCT (100 * 20 / 255.0)
#define PLAYED_MISPREDICTS_PCT (100 * 20 / 255.0)
#define PLAYED_FETCH_LATENCY_PCT (100 * 26 / 255.0)
#define PLAYED_MEMORY_PCT 20.0

/* With a 0 written to it, the PMU never interrupts. */
#define PLAYED_INTERRUPTS "/sys/module/played_pmu/parameters/interrupts"

struct played_core {
    const char *pmu; /* its name in sysfs */
    double ghz;
    double ipc;
};

struct played_model {
    const char *name;     /* as for scripts/guest --model */
    int general_counters; /* on a hybrid, of the P-cores */
    int fixed_counters;
    bool is_amd;
    bool is_hybrid;
    bool has_pebs;
    bool has_lbr;
    bool has_topdown;       /* events for level 1 */
    bool has_fixed_metrics; /* slots and topdown-* in sysfs; on a hybrid, for the P-cores */
};

/* Skips the test outside the x86 guest. */
const struct played_model *played_model(void);

/* The upper half of a hybrid machine's CPUs are E-cores. */
struct played_core played_core(int cpu);

void set_watchdog(bool is_on);

/* Within 5%, and not missing. */
#define assert_played(value, expected) assert_near(value, expected, 0.05 * (expected))

/* Skips the test on any model but these. */
void need_model(const char *names);

/* The named thread, in the interval in which it ran most. */
const json_t *busiest_thread(const json_t *lines, const char *comm);

/* One of its metrics. NAN if that is null. */
double thread_metric(const json_t *lines, const char *comm, const char *metric);

int played_set_up(void **state);
int played_tear_down(void **state);

/*
 * All tests share a boot. Each starts with the watchdog on, every CPU online, and AS_NOBODY allowed
 * to count its own programs, and fails if the kernel warns during it.
 */
#define played_test(test) cmocka_unit_test_setup_teardown(test, played_set_up, played_tear_down)
