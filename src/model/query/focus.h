/* What a query looks at. Drilling down narrows a focus; going back restores the one before. */
#pragma once

#include "base/cpu_set.h"
#include "model/model.h"

enum weighting {
    WEIGH_ON_CPU,
    WEIGH_OFF_CPU,
    WEIGH_WALL, /* both, in nanoseconds */
    WEIGH_BRANCHES,
    WEIGH_MISPREDICTS,
};

enum frames {
    FRAMES_NATIVE,
    FRAMES_PYTHON,
    FRAMES_BY_PROCESS, /* Python frames for each process that has them; native for the rest */
};

/* A plain value that holds no ids or pointers. Zeroed, it takes in everything. */
struct focus {
    bool has_cpus;
    struct cpu_set cpus;
    uint64_t thread_key;
    uint64_t process_key;
    uint64_t tree_key; /* a process and its descendants */
    uint64_t cgroup_key;
    char comm[COMM_SIZE];
    char filter[128]; /* part of a thread's name, id, user, cgroup or command line; any case */
    bool shows_idle;  /* the CPUs' idle threads too */

    /* These narrow samples only. */
    uint64_t function_key; /* on the stack */
    uint64_t library_key;  /* of the innermost frame */
    char event[128];       /* "" for the one sampled at the span's end */
    enum weighting weighting;
    enum frames frames;
    bool folds_kernel;
    bool folds_idle_waits; /* all waits of FILE_IDLE_WAIT become the one chain "[idle waits]" */
};

#define MARK_IDLE_WAITS "[idle waits]"

/* Every query takes one. Results hold catalog ids, so they last until the model's next update. */
struct scope {
    struct model *model;
    struct span span;
    const struct focus *focus;
};

/* Whether a thread of the catalog is in focus, CPUs aside. */
bool focus_has_thread(const struct focus *focus, const struct catalog *catalog, uint32_t id);

static inline bool focus_has_cpu(const struct focus *focus, int cpu)
{
    return !focus->has_cpus || cpu_set_has(&focus->cpus, cpu);
}

/* focus_has_thread() with a memory, for a query that asks many times. */
struct thread_filter {
    const struct focus *focus;
    const struct catalog *catalog;
    uint8_t *verdicts; /* by thread: 0 not asked yet, 1 out, 2 in */
};

void thread_filter_init(struct thread_filter *filter, const struct scope *scope);
void thread_filter_fini(struct thread_filter *filter);

static inline bool thread_filter_has(struct thread_filter *filter, uint32_t thread)
{
    if (!filter->verdicts[thread])
        filter->verdicts[thread] = focus_has_thread(filter->focus, filter->catalog, thread) ? 2 : 1;
    return filter->verdicts[thread] == 2;
}

static inline bool thread_filter_passes(struct thread_filter *filter, uint32_t thread, int cpu)
{
    return thread_filter_has(filter, thread) && focus_has_cpu(filter->focus, cpu);
}

/*
 * A copy of the scope's one interval with only the threads and CPUs in focus, for the caller to
 * free. NULL if the focus leaves none out.
 */
struct interval *excerpt_of(const struct scope *scope);
