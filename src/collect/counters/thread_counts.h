/*
 * Counts on the target's threads, with groups that new threads inherit. A thread that lives on is
 * given groups of its own at the next reading, and is exact from then.
 */
#pragma once

#include "collect/counters/counts.h"

struct thread_counts_config {
    const struct cpu_set *cpus; /* NULL for any; otherwise it outlives the counts */
    bool inherits;
    size_t descriptor_limit;
};

struct counts *thread_counts_open(struct pipeline *pipeline, struct counts_table *counts_table,
                                  const struct thread_counts_config *config);

/* The rest take only what thread_counts_open() gave. */

/* Starts counting at enable(), or at once if that has been, or else at the thread's exec. */
void thread_counts_add(struct counts *counts, int32_t pid, int32_t tid, bool waits_for_exec);

/* It was added, or born to one that was, or has shown itself in a record. */
bool thread_counts_knows(const struct counts *counts, int32_t tid);

size_t thread_counts_alive(const struct counts *counts);

/* Says whether page faults are sampled from now on. */
void thread_counts_sample_faults(struct counts *counts, bool is_on);
