/*
 * Counts on whole CPUs. Each group has a trigger whose samples carry its values, and each delta
 * goes to the thread that was running. Triggered at every switch, that is exact.
 */
#pragma once

#include "collect/counters/counts.h"
#include "collect/counters/load_stats.h"

/* With `timer_ns`, a timer is the trigger instead. A CPU that refuses a group goes without it. */
struct counts *cpu_counts_open(struct pipeline *pipeline, struct counts_table *counts_table,
                               struct evsels *evsels, struct load_stats *load_stats,
                               const struct cpu_set *cpus, uint64_t timer_ns);
