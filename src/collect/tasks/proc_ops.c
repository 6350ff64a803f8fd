#include "collect/tasks/proc_ops.h"

const struct proc_ops live_proc = {true, proc_read_stat, proc_read_status, proc_read_priority};

static bool no_stat(struct proc_stat *stat, int pid, int tid)
{
    (void)stat, (void)pid, (void)tid;
    return false;
}

static bool no_status(struct proc_status *status, int tid)
{
    (void)status, (void)tid;
    return false;
}

static bool no_priority(struct priority *priority, int tid)
{
    (void)priority, (void)tid;
    return false;
}

const struct proc_ops absent_proc = {false, no_stat, no_status, no_priority};
