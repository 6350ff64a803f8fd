/* What accounting.c and the files that it checks threads and processes with share. */
#pragma once

#include "collect/tasks/accounting.h"

/* So much of a figure may differ between two ways of measuring it. */
#define NOISE_PARTS 50

static inline struct cpu_load cpu_load_of(const struct task_accounting *accounting, int cpu)
{
    return cpu >= 0 && (size_t)cpu < accounting->cpus.count ? accounting->cpus.items[cpu]
                                                            : (struct cpu_load){0};
}

/* Its time in the interval, from birth to exit. */
int64_t thread_life_ns(const struct task_accounting *accounting, const struct task *task);

/* What it may have run beyond its records, if it has ended without a last reading; or 0. */
int64_t thread_exit_path_ns(const struct task_usage *usage);

/*
 * Divides an amount, which may be negative, between the threads that ended unread: those of one
 * process or, for NULL, of all that were reaped. Gives what they could not take.
 */
int64_t threads_share(struct task_accounting *accounting, const struct task_process *process,
                      enum resource resource, int64_t amount);

/* Takes its present totals as the base. */
void thread_read_base(struct task_accounting *accounting, struct task *task);

/* Corrects its rows. Without `reads_counts`, only its times. */
void reconcile_thread(struct task_accounting *accounting, struct task *task, bool reads_counts);

/* Likewise, but only if the kernel shows that it has run since it was last read. */
void reconcile_thread_if_run(struct task_accounting *accounting, struct task *task);

/* The kernel's totals of one process, at a flush. A figure that was not read is MISSING. */
struct process_reading {
    struct task_process *process;
    uint64_t read_ns;
    int64_t own[PROCESS_RESOURCES];
    int64_t children[PROCESS_RESOURCES];
};

struct process_readings {
    VEC(struct process_reading) list; /* parents before their children */
};

/* Before the threads are read, so that what they run meanwhile is never taken for a debt. */
void processes_read(struct task_accounting *accounting, struct process_readings *readings);

/* After them. Looks for the threads that a debt belongs to, and leaves the rest in `accounting`. */
void reconcile_processes(struct task_accounting *accounting,
                         const struct process_readings *readings);
