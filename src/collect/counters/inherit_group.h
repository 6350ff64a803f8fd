/*
 * A family is the threads that share one set of counter groups: the thread that they were opened
 * on, and those that inherited them. The kernel gives only the family's totals. Switch records and
 * fault samples say exactly who ran and faulted; any other count is divided by running time.
 */
#pragma once

#include "collect/counters/counts.h"
#include "collect/counters/group.h"

/* What the records say of one thread on one CPU. */
struct stint {
    struct task *task;
    int cpu;
    uint64_t run_ns;
    uint64_t faults;
    uint64_t switches;
    uint64_t migrations;
};

/* Zeroed, it has no groups, and knows only what the records say. */
struct family {
    int32_t pid; /* of the thread that the groups were opened on */
    int32_t tid;
    uint64_t opened_ns;
    size_t members; /* alive */
    bool is_ending; /* its members have been given groups of their own */
    bool is_unreadable;
    VEC(struct group) groups; /* the plan's; with a choice of CPUs, each once for each CPU */
    VEC(struct stint) stints;
    struct map stint_places;
};

/* Which records there have been since the last settling. */
struct evidence {
    bool switches;
    bool faults;
    bool is_complete; /* none were lost */
};

/* Disabled. `cpus` is NULL for any. NULL if the kernel refuses the thread. */
struct family *family_open(const struct plan *plan, int32_t pid, struct group_place place,
                           const struct cpu_set *cpus);
void family_free(struct family *family);

size_t family_descriptors(const struct family *family);
void family_enable(const struct family *family);
void family_read(struct family *family);

/* Added if new. Valid until the next call. */
struct stint *family_stint(struct family *family, struct task *task, int cpu);

/* The last reading shows that some member has run. */
bool family_has_run(const struct family *family);

/* Divides the last reading between the stints, and forgets them. */
void family_settle(struct family *family, struct counts *counts, struct evidence evidence);
