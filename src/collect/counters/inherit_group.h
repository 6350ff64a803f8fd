/*
 * An inherit group is the threads that share one set of counter groups: the thread that they were
 * opened on, and those that inherited them. The kernel gives only their totals. Switch records and
 * fault samples say exactly who ran and faulted; any other count is divided by running time.
 */
#pragma once

#include "collect/counters/counts.h"
#include "collect/counters/group.h"

/* What the records say of one thread on one CPU. */
struct run_slice {
    struct task *task;
    int cpu;
    uint64_t run_ns;
    uint64_t faults;
    uint64_t switches;
    uint64_t migrations;
};

/* Zeroed, it has no groups, and knows only what the records say. */
struct inherit_group {
    int32_t pid; /* of the thread that the groups were opened on */
    int32_t tid;
    uint64_t opened_ns;
    size_t members; /* alive */
    bool is_ending; /* its members have been given groups of their own */
    bool is_unreadable;
    VEC(struct group) groups; /* the plan's; with a choice of CPUs, each once for each CPU */
    VEC(struct run_slice) run_slices;
    struct map run_slice_indices;
};

/* Which records there have been since the last settling. */
struct evidence {
    bool switches;
    bool faults;
    bool is_complete; /* none were lost */
};

/* Disabled. `cpus` is NULL for any. NULL if the kernel refuses the thread. */
struct inherit_group *inherit_group_open(const struct plan *plan, int32_t pid,
                                         struct group_place place, const struct cpu_set *cpus);
void inherit_group_free(struct inherit_group *shared);

size_t inherit_group_descriptors(const struct inherit_group *shared);
void inherit_group_enable(const struct inherit_group *shared);
void inherit_group_stop(const struct inherit_group *shared);
void inherit_group_read(struct inherit_group *shared);

/* Added if new. Valid until the next call. */
struct run_slice *inherit_group_run_slice(struct inherit_group *shared, struct task *task, int cpu);

/* The last reading shows that some member has run. */
bool inherit_group_has_run(const struct inherit_group *shared);

/* Divides the last reading between the run slices, and forgets them. */
void inherit_group_settle(struct inherit_group *shared, struct counts *counts,
                          struct evidence evidence);
