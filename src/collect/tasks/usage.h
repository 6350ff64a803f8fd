/* What each thread used in the interval: the one place that charges it, and sums and corrects it.
 */
#pragma once

#include "collect/tasks/tasks.h"

struct task_usage {
    struct task *task;
    int64_t used[RESOURCE_COUNT]; /* in all its rows */
    int cpu;                      /* where it ran longest */
    int64_t longest_ns;
    size_t last_row; /* 1 + the index of the last of its rows, or 0 */
    bool is_sleeper; /* it has a row only to show that it is there */

    /* What the check against the kernel's totals has found. */
    bool is_checked;
    bool has_stat;
    struct proc_stat stat;
    int64_t queued_ns;  /* or MISSING */
    int64_t unknown_ns; /* neither running nor queued as far as is known, nor known to be blocked */
};

/* Zeroed but for `tasks`, it is empty. */
struct usages {
    struct tasks *tasks;
    VEC(struct task_usage) list;
    struct map indices;                /* by the task's key: 1 + its index */
    VEC(size_t) earlier_rows;          /* by row: the same task's row before it, as in last_row */
    uint32_t counters[RESOURCE_COUNT]; /* by id in the builder; 0 for the run time */
};

void task_charge(struct tasks *tasks, struct task *task, int cpu, int64_t run_ns);

/* Sums up the interval's rows. The list then has the busiest first. */
void usages_gather(struct usages *usages);
void usages_fini(struct usages *usages);

/* Added if new, without a row. Valid until the next one is added. */
struct task_usage *usages_get(struct usages *usages, struct task *task);

static inline bool usages_have(const struct usages *usages, const struct task *task)
{
    return map_get(&usages->indices, task->key);
}

/* Adds to its rows, or takes from them as far as they go. Gives the change. */
int64_t usage_adjust(struct usages *usages, struct task_usage *usage, enum resource resource,
                     int64_t amount);

/* Says whether its figure is an estimate. One that is not then counts as measured, even if 0. */
void usage_mark(struct usages *usages, struct task_usage *usage, enum resource resource,
                bool is_estimated);

/* Makes a counter of the interval read what each thread's rows have of the resource. */
void usages_copy_to(struct usages *usages, enum resource resource, uint32_t counter);
