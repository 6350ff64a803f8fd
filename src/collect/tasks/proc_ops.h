/* What may be asked of the running system about a task. Each is false if there is no answer. */
#pragma once

#include "collect/tasks/proc_status.h"
#include "os/procfs.h"

struct proc_ops {
    bool is_present; /* tasks can be listed, polled and checked again */
    bool (*read_stat)(struct proc_stat *stat, int pid, int tid);
    bool (*read_status)(struct proc_status *status, int tid);
    bool (*read_priority)(struct priority *priority, int tid);

    /* Only where it is present. */
    uint64_t (*now_ns)(void);
    bool (*read_schedstat)(struct proc_schedstat *stat, int pid, int tid);
    bool (*read_process_stat)(struct proc_stat *stat, int pid);
    bool (*read_clock)(uint64_t *run_ns, int pid);
    void (*list_processes)(struct id_list *list);
    void (*list_threads)(struct id_list *list, int pid);
};

extern const struct proc_ops live_proc;

/* For a file, and where /proc is missing or is that of another pid namespace. */
extern const struct proc_ops absent_proc;
