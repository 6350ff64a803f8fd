/*
 * The kernel's totals are the truth, and records only divide them. At each flush, what the records
 * gave each thread is checked against the thread's own totals, their sum against its process's and
 * those of the children that it waited for, and the whole machine against the CPUs' busy time.
 * What is found is put right, and what no thread can be found for goes to [unattributed].
 */
#pragma once

#include "collect/tasks/sched.h"
#include "collect/tasks/usage.h"

/* What the source has charged by itself in an interval. From most to least. */
enum charged {
    CHARGED_ALL,  /* from records of each switch */
    CHARGED_PART, /* some of the time without those */
    CHARGED_NONE,
};

/* A counter that counts the same as a resource, such as task-clock. */
struct resource_counter {
    uint32_t counter;
    enum resource resource;
};

struct task_accounting {
    struct tasks *tasks;
    struct sched *sched;
    struct usages usages;
    uint64_t begun_ns;

    /* For the source to set before each flush. */
    enum charged charged;
    VEC(struct resource_counter) counters;

    /* Of the flush that is under way, and then of the last. */
    uint64_t end_ns;                       /* 0 during accounting_begin() */
    bool has_gaps;                         /* the records are known to lack something */
    int64_t exit_paths[PROCESS_RESOURCES]; /* of the processes that were reaped */
    int64_t unattributed[PROCESS_RESOURCES];
    VEC(struct cpu_load {
        bool is_saturated;
        int64_t steal_ns;
    }) cpus;
};

void accounting_init(struct task_accounting *accounting, struct sched *sched);
void accounting_fini(struct task_accounting *accounting);

/* Reads the totals that the target has so far. Call when measuring has just begun. */
void accounting_begin(struct task_accounting *accounting);

/*
 * Once the source and the scheduler's view have charged the interval, and the CPUs have their
 * rows. Lowers HEALTH_ACCOUNTING if the check fails. For a file it only gathers the usages.
 */
void accounting_flush(struct task_accounting *accounting, uint64_t end_ns);

/* For a process that is gone: what it used is now part of its parent's totals for children. */
void process_pass_totals_on(struct task_process *process);
