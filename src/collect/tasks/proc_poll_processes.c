/* Polling of /proc for processes and their cgroups. */
#include "base/clock.h"
#include "collect/tasks/proc_poll.h"
#include "collect/tasks/proc_status.h"
#include "collect/tasks/registry.h"

/* Processes in an interval: whose memory is read, and whose I/O. */
#define MEMORY_LIMIT 256
#define IO_LIMIT 8

/*
 * No record tells of a rewritten command line. That mostly happens early, so an older process is
 * asked only now and then.
 */
#define YOUTH_NS (3 * NS_PER_S)
#define REVIEW_FLUSHES 4

static int64_t *row_of(struct tasks *tasks, struct task_process *process)
{
    return builder_values(tasks->builder, ENTITY_PROCESS, task_process_id(tasks, process),
                          CPU_UNKNOWN);
}

static void read_io(struct tasks *tasks, struct task_process *process, uint64_t end_ns)
{
    int64_t totals[PROCESS_VALUE_COUNT];

    if (!proc_read_io(totals, process->pid))
        return;
    /* An older reading would put earlier intervals' calls into this one. */
    if (process->io_read_ns >= tasks->builder->start_ns && process->io_read_ns < end_ns) {
        int64_t *values = row_of(tasks, process);

        values[PROCESS_IO_NS] = (int64_t)(end_ns - process->io_read_ns);
        for (int i = PROCESS_READ_CALLS; i <= PROCESS_WRITE_BYTES; i++)
            if (totals[i] >= process->io[i] && process->io[i] != MISSING)
                values[i] = totals[i] - process->io[i];
    }
    for (int i = PROCESS_READ_CALLS; i <= PROCESS_WRITE_BYTES; i++)
        process->io[i] = totals[i];
    process->io_read_ns = end_ns;
}

static void read_process(struct tasks *tasks, struct task_process *process, int tid,
                         uint64_t end_ns)
{
    struct proc_status status;

    if (!proc_read_status(&status, tid) || status.pid != process->pid ||
        status.memory[PROCESS_RSS_BYTES] == MISSING)
        return;
    values_merge(ENTITY_PROCESS, row_of(tasks, process), status.memory);
    if (tid == process->pid)
        process_set_user(tasks, process, status.uid);
    process_read_cgroup(tasks, process);
    if (tasks->reads_args && (end_ns < process->alive_ns + YOUTH_NS ||
                              (tasks->flushes + (uint64_t)process->pid) % REVIEW_FLUSHES == 0))
        process_read_args(tasks, process);
}

void proc_poll_begin_details(struct proc_poll *proc_poll, int pid)
{
    struct tasks *tasks = proc_poll->tasks;
    struct task_process *process = tasks_find_process(tasks, pid);

    proc_poll->details_pid = pid;
    if (process && tasks->proc->is_present && process->io_read_ns < tasks->builder->start_ns)
        read_io(tasks, process, monotonic_ns());
}

void proc_poll_processes(struct proc_poll *proc_poll, uint64_t end_ns)
{
    struct tasks *tasks = proc_poll->tasks;
    struct task_process *detailed = tasks_find_process(tasks, proc_poll->details_pid);
    size_t count = 0;

    if (detailed && detailed->kind == THREAD_KIND_USER) {
        detailed->counted_at_flush = tasks->flushes;
        read_process(tasks, detailed, detailed->pid, end_ns);
        read_io(tasks, detailed, end_ns);
    }
    vec_each (usage, &proc_poll->usages->list) {
        struct task_process *process = usage->task->process;

        if (!usage->last_row && !usage->is_sleeper)
            continue;
        if (process->kind == THREAD_KIND_USER && !usage->task->exit_ns &&
            process->counted_at_flush != tasks->flushes && count < MEMORY_LIMIT) {
            process->counted_at_flush = tasks->flushes;
            read_process(tasks, process, usage->task->tid, end_ns);
            if (count++ < IO_LIMIT)
                read_io(tasks, process, end_ns);
        }
        cgroup_charge(tasks->builder, process->cgroup, tasks->flushes);
    }
}
