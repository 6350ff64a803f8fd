/*
 * A sampler adds a layer of samples beside the native stacks: waits, branches, an interpreter's
 * frames. It is one `struct sampler_ops`, and one row in the pipeline's table.
 */
#pragma once

#include "collect/tasks/accounting.h"
#include "collect/unwind/unwind.h"

/* The first member of a sampler's own state, which starts zeroed. */
struct sampler {
    const struct sampler_ops *ops;
    struct builder *builder;
    struct tasks *tasks;
    struct sched *sched;
    struct task_accounting *accounting; /* in flush(), it has the interval that ends */
    struct unwinder *unwinder;
    size_t slot_offset;

    /* For the sampler to set. */
    bool is_on;           /* only in request() and set_event() */
    uint64_t deadline_ns; /* of timer(), on the monotonic clock; or UINT64_MAX */
};

/* Each hook may be NULL. */
struct sampler_ops {
    size_t size;      /* of its state */
    size_t slot_size; /* of what it keeps in each task */

    /* These three are called even while it is off. tasks->focus is already the request's. */
    void (*request)(struct sampler *sampler, const struct collect_request *request,
                    uint64_t now_ns);
    /* Whether the source has an event open that gives what it needs, from then on. */
    void (*set_event)(struct sampler *sampler, bool is_open, uint64_t time_ns);
    void (*fini)(struct sampler *sampler);

    /* A record of its own event. Gives the bytes of user stack that it needed, or 0. */
    size_t (*record)(struct sampler *sampler, struct task *task, const struct record *record);
    /* A sample of the main event, in the target. */
    void (*sample)(struct sampler *sampler, struct task *task, const struct record *record);
    /* After the first drain at or past the deadline. */
    void (*timer)(struct sampler *sampler, uint64_t now_ns);
    void (*flush)(struct sampler *sampler, uint64_t end_ns);

    /* sched->mode is about to change. */
    void (*mode_change)(struct sampler *sampler, uint64_t time_ns);
    /* As in struct task_observer. */
    void (*state_change)(struct sampler *sampler, struct task *task, uint64_t time_ns);
    void (*task_exit)(struct sampler *sampler, struct task *task);
    void (*program_exit)(struct sampler *sampler, struct task_process *process);
};

/* Its slot in the task. NULL, which stands for zeros, until some sampler has needed one. */
static inline void *sampler_find_slot(const struct sampler *sampler, const struct task *task)
{
    return task->slots ? task->slots + sampler->slot_offset : NULL;
}

/* Never NULL. It starts zeroed, and is freed with the task. */
static inline void *sampler_slot(const struct sampler *sampler, struct task *task)
{
    if (!task->slots)
        task->slots = xcalloc(1, sampler->tasks->slots_size);
    return task->slots + sampler->slot_offset;
}
