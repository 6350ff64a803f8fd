/* Who has each CPU and who waits for one, from the kernel's switch records. */
#pragma once

#include "collect/tasks/slices.h"
#include "collect/tasks/tasks.h"

enum switches {
    SWITCHES_OFF,      /* the source charges THREAD_RUN_NS itself */
    SWITCHES_PER_TASK, /* PERF_RECORD_SWITCH, of the target's threads */
    SWITCHES_CPU_WIDE, /* PERF_RECORD_SWITCH_CPU_WIDE, of all */
};

struct sched_cpu {
    struct task *owner; /* NULL if unknown, or with SWITCHES_PER_TASK if not the target's */
    uint64_t since_ns;  /* up to here its time is charged */
    uint64_t heard_ns;  /* of its latest record, or 0 */
    uint64_t busy_ns;   /* in this interval */
    uint64_t covered_ns;
    bool was_covered;
    bool is_in_gap; /* no switch has been heard of since a loss */
};

struct sched {
    struct tasks *tasks;
    enum switches mode;
    uint64_t mode_ns; /* since when */
    uint64_t loss_ns; /* the end of the latest gap in the records, or 0 */
    VEC(struct sched_cpu) cpus;
    struct slices slices;
};

void sched_init(struct sched *sched, struct tasks *tasks);
void sched_fini(struct sched *sched);

/* Charges what is open under the old mode. */
void sched_set_mode(struct sched *sched, enum switches mode, uint64_t time_ns);

/* NULL if unknown. Valid until the next flush. */
struct task *sched_owner(const struct sched *sched, int cpu);

/*
 * The task that a sample was taken in, which is then known to have that CPU. Never NULL. It knows
 * an exiting thread, whose tid is -1, and tasks outside our pid namespace, whose tid is 0.
 */
struct task *sched_task_of(struct sched *sched, const struct record *record);

/* With SWITCHES_PER_TASK: this thread's records begin only now. */
void sched_watch(struct sched *sched, struct task *task, uint64_t now_ns);

/* /proc shows it asleep. If its records have stopped coming, it must not seem busy for ever. */
void sched_saw_asleep(struct sched *sched, struct task *task, uint64_t time_ns);

/* Whether the records told who had the CPU at each moment up to the last flush. */
bool sched_has_covered(const struct sched *sched, int cpu);

/* The CPU has gone offline. */
void sched_forget_cpu(struct sched *sched, int cpu);

/* A switch record of either kind. */
void sched_switch(struct sched *sched, const struct record *record);

/* A FORK, EXIT or COMM record, and the task that tasks_record() gave for it. */
void sched_follow(struct sched *sched, const struct record *record, struct task *task);

/* Records of that CPU were lost, up to this time. -1 stands for any. */
void sched_loss(struct sched *sched, int cpu, uint64_t time_ns);

/* Charges the slices and waits that are still open. */
void sched_flush(struct sched *sched, uint64_t end_ns);
