/*
 * At each cut, adds to the rows what only /proc knows: priority, state, memory, I/O, throttling.
 * It reads about what ran, the busiest first and within limits, so sleepers cost next to nothing.
 */
#pragma once

#include "collect/tasks/sched.h"

struct census {
    struct tasks *tasks;
    struct sched *sched;
    int details_pid;
    bool has_listed; /* the sleepers of the target and the focus */
    VEC(struct census_entry {
        struct task *task;
        int cpu; /* where it ran longest */
        int64_t longest_ns;
        int64_t run_ns;
    }) runners;
    struct map runner_at; /* by the task's key: 1 + its index */
};

void census_init(struct census *census, struct sched *sched);
void census_fini(struct census *census);
void census_wish(struct census *census, const struct wishes *wishes);

/* After all running time has been charged. */
void census_cut(struct census *census, uint64_t end_ns, bool samples_follow_time);

/* Turns to the process under `i`, or to none for 0. Part of census_wish(). */
void census_begin_details(struct census *census, int pid);

/* The rows of the runners' processes and cgroups. Part of census_cut(). */
void census_processes(struct census *census, uint64_t end_ns);
