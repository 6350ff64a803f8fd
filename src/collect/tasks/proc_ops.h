/* What may be asked of the running system about a task. Each is false if there is no answer. */
#pragma once

#include "collect/tasks/proc_status.h"
#include "os/procfs.h"

struct proc_ops {
    bool is_present; /* tasks can be listed, polled and checked again */
    bool (*read_stat)(struct proc_stat *stat, int pid, int tid);
    bool (*read_status)(struct proc_status *status, int tid);
    bool (*read_priority)(struct priority *priority, int tid);
};

extern const struct proc_ops live_proc;

/* For a file, and where /proc is missing or is that of another pid namespace. */
extern const struct proc_ops absent_proc;
