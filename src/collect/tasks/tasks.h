/*
 * The threads and processes that records speak of. Each is looked up in /proc when it is first
 * needed, so that those that sleep cost nothing, and is freed some time after its end.
 */
#pragma once

#include "collect/config.h"
#include "collect/dso/maps.h"
#include "collect/tasks/cgroups.h"
#include "collect/tasks/kernel_totals.h"
#include "collect/tasks/proc_ops.h"

struct task_process {
    int pid;
    uint64_t key;
    struct task_process *parent; /* the nearest ancestor that we hold, or NULL */
    struct maps maps;
    char name[COMM_SIZE];
    char *args; /* as in struct process */
    uint32_t args_size;
    int64_t uid;                  /* or MISSING */
    struct control_group *cgroup; /* or NULL */
    enum thread_kind kind;
    struct kept_id id;

    bool is_chosen;      /* named by -p or launched, or descended from such a one */
    bool is_held;        /* a command before its exec, and so still a copy of us */
    bool is_in_cgroup;   /* that of -G */
    bool passes_filters; /* -u and -G */
    bool has_details;    /* user, cgroup and arguments have been read since its exec */
    bool was_active;     /* in this interval */
    bool has_exited;     /* its first thread has, at least */
    bool has_execed;
    bool is_detached;     /* the kernel took its events off it, at the exec of a set-uid program */
    bool is_replaced;     /* another has its pid */
    bool is_gone;         /* about to be freed */
    uint32_t task_count;  /* that we hold */
    uint64_t alive_ns;    /* a time at which it had its pid */
    uint64_t sampled_ns;  /* the time of its latest sample */
    uint64_t losses_seen; /* tasks->losses, when it was last checked against /proc */

    struct process_account account;
    uint64_t listed_at_flush;
    struct map sleepers; /* the run time of the listed threads that we do not hold, by tid */

    /* proc_poll's. */
    uint64_t counted_at_flush;
    uint64_t io_read_ns; /* 0 if never */
    int64_t io[PROCESS_VALUE_COUNT];
};

enum task_state {
    TASK_UNKNOWN,
    TASK_NEW, /* born, and not yet seen to run */
    TASK_RUNNING,
    TASK_QUEUED, /* waiting for a CPU */
    TASK_BLOCKED,
};

struct task {
    int tid;
    uint64_t key;
    struct task_process *process;
    char comm[COMM_SIZE];
    bool is_target;
    struct kept_id id;

    bool is_chosen;    /* by itself: named by -t */
    bool is_known;     /* its name and priority came from its birth, or /proc has been asked */
    bool was_active;   /* in this interval, which keeps it from being freed */
    bool may_stray;    /* it can run on a CPU that is not watched */
    uint64_t birth_ns; /* 0 if it is older than the records */
    uint64_t alive_ns; /* a time at which it had its tid */
    uint64_t exit_ns;  /* 0 while it lives */
    uint64_t losses_seen;
    struct priority priority;

    /* The scheduler's view, in sched.c. */
    enum task_state state;
    int cpu;            /* where it runs, or last ran */
    uint64_t since_ns;  /* in that state, or the last flush if that is later */
    uint64_t queued_ns; /* in this interval */

    char *slots;    /* the samplers' own, or NULL */
    bool needs_row; /* it has samples or has ended in this interval, though it may not have run */

    /* This interval's samples, by their weight. */
    uint64_t user_weight;
    uint64_t system_weight;

    struct thread_totals totals;
    bool is_ending; /* it is gone from /proc, whatever the records say so far */
    uint64_t listed_at_flush;

    /* proc_poll's: the kernel's totals, as far as they have been put into rows. */
    bool has_times;
    char state_letter; /* 0 if unknown */
    uint64_t user_total_ns;
    uint64_t system_total_ns;
};

/* Which tasks are wanted: those chosen, or all if none are, that pass the filters. */
struct target_filter {
    bool has_chosen;
    bool has_uid;
    uid_t uid;
    char *cgroup;
    const struct cpu_set *cpus; /* NULL for all */
};

/* Each may be NULL. */
struct task_observer {
    void *context;
    /* A thread of the target has a new `state`. */
    void (*state_change)(void *context, struct task *task, uint64_t time_ns);
    /* It has ended, its last records have come, and it is about to be freed. */
    void (*task_exit)(void *context, struct task *task);
    /* It runs a new program, or its pid is given up. */
    void (*program_exit)(void *context, struct task_process *process);
};

struct tasks {
    struct builder *builder;
    struct dsos *dsos;
    const struct target *target; /* a file's is empty: all are in it */
    struct target_filter filter;
    struct id_list focus; /* the processes that the user looks at; none for the whole target */
    const struct proc_ops *proc;
    bool has_records;    /* births are reported, and need not be searched for */
    bool has_met_elders; /* all processes of the target that are older than the measurement */
    bool seemed_ended;   /* the target, when last asked */
    bool reads_args;
    bool in_pid_namespace;
    struct cgroups cgroups;

    struct map by_tid; /* the latest holder of each number */
    struct map by_pid;
    VEC(struct task *) all;
    VEC(struct task_process *) processes;
    VEC(struct task *) by_id; /* good for the ids that this interval uses */
    struct map user_names;
    uint64_t serial;
    uint64_t now_ns;  /* of the latest record or flush */
    uint64_t flushes; /* the number of the interval that is being built, from 1 */
    uint64_t checked_ns;

    uint64_t losses; /* rises when what we hold has to be checked against /proc again */
    uint64_t loss_ns;
    bool has_new_loss;

    uint64_t deadline_ns;     /* for tasks_timer(), or UINT64_MAX */
    uint64_t exec_ns;         /* when the latest of lack_args was added */
    struct id_list lack_args; /* processes that were asked in mid-exec */

    VEC(struct task *) exited; /* first threads, for tasks_find_detached() */
    bool follows_threads;      /* with events of their own */

    struct task_observer observer;
    size_t slots_size; /* of each task's */
};

void tasks_init(struct tasks *tasks, struct builder *builder, struct dsos *dsos,
                const struct collect_config *config, const struct proc_ops *proc);
void tasks_fini(struct tasks *tasks);

/*
 * Never NULL. tid 0 is that CPU's idle thread, and -1 gives tasks_unattributed(). Valid until the
 * next flush.
 */
struct task *tasks_get(struct tasks *tasks, int pid, int tid, int cpu);
struct task_process *tasks_get_process(struct tasks *tasks, int pid);

/* For a pid from /proc and not from a record: makes sure that it is still the one that we hold. */
struct task_process *tasks_get_present_process(struct tasks *tasks, int pid);

/* Likewise for one of its threads. */
struct task *tasks_get_present(struct tasks *tasks, struct task_process *process, int tid);

/* NULL if we hold none. */
struct task *tasks_find(const struct tasks *tasks, int tid);
struct task_process *tasks_find_process(const struct tasks *tasks, int pid);

/* Stand-ins: for time of unknown owner, for tasks outside the target, and outside our namespace. */
struct task *tasks_unattributed(struct tasks *tasks);
struct task *tasks_others(struct tasks *tasks);
struct task *tasks_outsiders(struct tasks *tasks);

static inline bool task_is_real(const struct task *task)
{
    return task->tid > 0;
}

static inline bool tasks_watch_cpu(const struct tasks *tasks, int cpu)
{
    return !tasks->filter.cpus || cpu < 0 || cpu_set_has(tasks->filter.cpus, cpu);
}

/* Its id in the builder, defined if need be. */
uint32_t task_id(struct tasks *tasks, struct task *task);
uint32_t task_process_id(struct tasks *tasks, struct task_process *process);

/* Follows FORK, EXIT, COMM and MMAP. Gives the task that was born, ended or acted; or NULL. */
struct task *tasks_record(struct tasks *tasks, const struct record *record);

/* Records were lost: names, maps and owners of ids are checked again as tasks next turn up. */
void tasks_note_loss(struct tasks *tasks, uint64_t time_ns);

/* The launched command counts from now on, though its exec has not been seen. */
void tasks_release_command(struct tasks *tasks);

/* For a source without records: takes the name and priority from /proc. */
void task_update(struct tasks *tasks, struct task *task, const struct proc_stat *stat);
void task_end(struct task *task, uint64_t time_ns);

void tasks_request(struct tasks *tasks, const struct collect_request *request);

/* True for all if the focus names no process. */
bool tasks_focus_has(const struct tasks *tasks, const struct task_process *process);

/* Whether it has a row in each interval, even if it only sleeps. */
bool tasks_show_asleep(const struct tasks *tasks, const struct task *task);

/*
 * With events on threads, an EXIT record also comes when the kernel takes them off a process. This
 * brings back those that turn out to live, if they seemed to end by that time. True if any did.
 */
bool tasks_find_detached(struct tasks *tasks, uint64_t until_ns);
bool tasks_have_detached(const struct tasks *tasks);

/* Asks again for the command lines that were not there yet, and sets the deadline. */
void tasks_timer(struct tasks *tasks, uint64_t now_ns);

/* Before a flush, frees what has ended and has not been heard of in this interval. */
void tasks_retire(struct tasks *tasks, uint64_t end_ns);
