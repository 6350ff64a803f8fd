#include "collect/tasks/proc_ops.h"

#include "base/clock.h"

const struct proc_ops live_proc = {
    .is_present = true,
    .read_stat = proc_read_stat,
    .read_status = proc_read_status,
    .read_priority = proc_read_priority,
    .now_ns = monotonic_ns,
    .read_schedstat = proc_read_schedstat,
    .read_process_stat = proc_read_process_stat,
    .read_clock = proc_read_clock,
    .list_processes = proc_list_processes,
    .list_threads = proc_list_threads,
};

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

const struct proc_ops absent_proc = {
    .read_stat = no_stat, .read_status = no_status, .read_priority = no_priority};
