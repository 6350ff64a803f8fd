#include "collect/samplers/branches.h"

/* A stream is so many taken branches in a row, each as its source and then its target. */
#define BRANCH_STREAM_LENGTH 8

/* On every 64-bit architecture that has branch records, the kernel has the upper half. */
static struct place place_at(struct tasks *tasks, struct task *task, uint64_t address)
{
    return address >> 63 ? dsos_kernel_place(tasks->dsos, address)
                         : maps_place(&task->process->maps, address);
}

/* `branches` are newest first, and so are the places: the stack reads from the oldest inwards. */
static void add(struct tasks *tasks, struct task *task, int cpu, enum layer layer,
                const struct perf_branch_entry *branches, size_t count)
{
    struct place places[2 * BRANCH_STREAM_LENGTH];

    for (size_t i = 0; i < count; i++) {
        places[2 * i] = place_at(tasks, task, branches[i].to);
        places[2 * i + 1] = place_at(tasks, task, branches[i].from);
    }

    struct sample sample = {
        .thread = task_id(tasks, task),
        .stack = builder_stack(tasks->builder, places, 2 * count),
        .cpu = (int16_t)cpu,
        .layer = (uint8_t)layer,
        .count = 1,
        .weight = 1,
    };

    builder_sample(tasks->builder, &sample, 0);
}

static void take_sample(struct sampler *sampler, struct task *task, const struct record *record)
{
    struct tasks *tasks = sampler->tasks;
    const struct perf_branch_entry *branches = record->sample.branches;
    size_t count = 0;

    /* The hardware's slots that were never filled come last, as zeros. */
    while (count < record->sample.branch_count && (branches[count].from || branches[count].to))
        count++;
    if (count && count < BRANCH_STREAM_LENGTH)
        add(tasks, task, record->cpu, LAYER_BRANCH, branches, count);
    for (size_t at = 0; at + BRANCH_STREAM_LENGTH <= count; at += BRANCH_STREAM_LENGTH)
        add(tasks, task, record->cpu, LAYER_BRANCH, branches + at, BRANCH_STREAM_LENGTH);
    for (size_t at = 0; at < count; at++)
        if (branches[at].mispred)
            add(tasks, task, record->cpu, LAYER_MISPREDICT, branches + at, 1);
}

static void set_event(struct sampler *sampler, bool is_open, uint64_t time_ns)
{
    (void)time_ns;
    sampler->is_on = is_open;
}

const struct sampler_ops branches_sampler = {
    .size = sizeof(struct sampler),
    .set_event = set_event,
    .sample = take_sample,
};
