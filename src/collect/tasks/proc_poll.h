/*
 * At each flush, adds to the rows what only /proc knows: priority, state, memory, I/O, throttling.
 * It reads about what ran, the busiest first and within limits, so sleepers cost next to nothing.
 */
#pragma once

#include "collect/tasks/accounting.h"

struct proc_poll {
    struct tasks *tasks;
    struct sched *sched;
    int details_pid;
    bool has_listed; /* the sleepers of the target and the focus */
    struct usages *usages;
};

void proc_poll_init(struct proc_poll *proc_poll, struct task_accounting *accounting);
void proc_poll_request(struct proc_poll *proc_poll, const struct collect_request *request);

/* After accounting_flush(). */
void proc_poll_flush(struct proc_poll *proc_poll, uint64_t end_ns, bool samples_follow_time);

/* Turns to the process under `i`, or to none for 0. Part of proc_poll_request(). */
void proc_poll_begin_details(struct proc_poll *proc_poll, int pid);

/* The rows of the runners' processes and cgroups. Part of proc_poll_flush(). */
void proc_poll_processes(struct proc_poll *proc_poll, uint64_t end_ns);
