/* The threads and processes that records speak of. */
#pragma once

#include "collect/builder.h"
#include "collect/config.h"
#include "collect/symbols/space.h"

struct task_process {
    int pid;
    uint64_t key;
    struct space space;
    struct kept_id id;
};

struct task {
    int tid;
    uint64_t key;
    struct task_process *process;
    char comm[COMM_SIZE];
    bool is_target;
    struct kept_id id;
};

struct tasks {
    struct builder *builder;
    struct images *images;
    const struct target *target; /* NULL for a file: all are in it, and /proc is never read */
    struct map by_tid;
    struct map by_pid;
};

void tasks_init(struct tasks *tasks, struct builder *builder, struct images *images,
                const struct target *target);
void tasks_fini(struct tasks *tasks);

/* Never NULL. tid 0 is that CPU's idle thread. Valid until the next cut. */
struct task *tasks_get(struct tasks *tasks, int pid, int tid, int cpu);

/* Its id in the builder, defined if need be. */
uint32_t task_id(struct tasks *tasks, struct task *task);

/* Follows FORK, EXIT, COMM and MMAP. */
void tasks_record(struct tasks *tasks, const struct record *record);
