/* Counts what happens on each CPU in one of the governor's windows. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

/* What happened in one window, by the second. */
struct load {
    uint64_t duration_ns;
    double switches;     /* on the CPU that had most */
    double all_switches; /* on all together */
    double faults;       /* sampled, on the CPU that had most */
    double forks;        /* in the target */
    double exits;        /* likewise */
    double samples;
    double target_samples;
    double own_share; /* of one CPU, that the collector took */
    bool has_lost;
};

struct load_stats {
    VEC(struct cpu_load_stats {
        uint64_t switches;
        uint64_t faults;
    }) cpus;
    uint64_t forks;
    uint64_t exits;
    uint64_t samples;
    uint64_t target_samples;
    uint64_t lost;
};

static inline struct cpu_load_stats *load_stats_of(struct load_stats *load_stats, int cpu)
{
    if ((size_t)cpu >= load_stats->cpus.count)
        vec_resize(&load_stats->cpus, (size_t)cpu + 1);
    return &load_stats->cpus.items[cpu];
}

/* The rates over the time for which it was counting. Starts afresh. */
struct load load_stats_take(struct load_stats *load_stats, uint64_t duration_ns);
