/* Follows births, new programs and ends, and frees what has ended. */
#include "base/clock.h"
#include "collect/tasks/accounting.h"
#include "collect/tasks/registry.h"

/* A task's last samples and its last switch follow its EXIT record. */
#define EXIT_GRACE_NS (200 * NS_PER_MS)

/* How often we look for tasks that ended without a record. */
#define CHECK_PERIOD_NS (10 * NS_PER_S)

/* Reading every process's maps again is expensive, and would cause further losses. */
#define RESCAN_PERIOD_NS NS_PER_S

/* The exec record comes before the new program has its arguments: ask again so often, so long. */
#define EXEC_POLL_NS NS_PER_MS
#define EXEC_WATCH_NS NS_PER_S

static struct task_process *fork_process(struct tasks *tasks, const struct task *creator, int pid,
                                         bool copies_maps)
{
    struct task_process *parent = creator->process;
    struct task_process *process = registry_add_process(tasks, pid);

    process->account = process_account_from(0);
    if (!task_is_real(creator)) {
        maps_init(&process->maps, tasks->dsos, pid, tasks->proc->is_present);
        return process;
    }
    if (creator->is_target && !parent->has_details)
        process_read_details(tasks, parent);
    process->parent = parent;
    process->args = parent->args ? xmemdup(parent->args, parent->args_size) : NULL;
    process->args_size = parent->args_size;
    process->uid = parent->uid;
    process->cgroup = parent->cgroup;
    process->kind = parent->kind;
    process->is_chosen = parent->is_chosen;
    process->is_in_cgroup = parent->is_in_cgroup;
    process->passes_filters = parent->passes_filters;
    process->has_details = parent->has_details;
    process->io_read_ns = tasks->now_ns;
    if (copies_maps)
        maps_copy(&process->maps, &parent->maps, pid);
    else
        maps_init(&process->maps, tasks->dsos, pid, false);
    return process;
}

/* For a process that was met before the record that names its parent. */
static void adopt(struct task_process *process, struct task_process *parent)
{
    const struct task_process *ancestor = parent;

    if (process->parent || parent->pid <= 0)
        return;
    for (int depth = 0; ancestor && ancestor != process && depth < ANCESTOR_LIMIT; depth++)
        ancestor = ancestor->parent;
    if (!ancestor)
        process->parent = parent;
}

static struct task *follow_fork(struct tasks *tasks, const struct record *record)
{
    /* perf writes such a record for each task that was there before it began. */
    bool is_synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC || !record->time_ns;
    bool is_process = record->pid != record->other.pid;
    struct task *creator = tasks_get(tasks, record->other.pid, record->other.tid, record->cpu);
    struct task_process *process = tasks_find_process(tasks, record->pid);
    struct task *task = tasks_find(tasks, record->tid);

    /* /proc is read ahead of the records, so we may have met it already. */
    bool is_met = process && (is_synthesized || process->alive_ns > record->time_ns);

    if (!is_process)
        process = tasks_get_process(tasks, record->pid);
    else if (!is_met)
        process = fork_process(tasks, creator, record->pid, !is_synthesized);
    else
        adopt(process, creator->process);
    if (!task || task->process != process || task->exit_ns)
        task = registry_add_task(tasks, process, record->tid);
    if (task_is_real(creator)) {
        if (creator->is_target && tasks->proc->is_present)
            task_id(tasks, creator);
        if (!task->comm[0] && creator->comm[0])
            task_rename(task, creator->comm);
        if (!task->is_known && creator->is_known && !is_synthesized && tasks->proc->is_present) {
            task->is_known = task->has_times = true;
            task->priority = creator->priority;
            task->may_stray = creator->may_stray;
        }
    }
    if (!is_synthesized)
        task->birth_ns = record->time_ns;
    if (!is_synthesized && !task->totals.read_ns)
        task->totals = thread_totals_from(0);
    return task;
}

static struct task *follow_exec(struct tasks *tasks, struct task *task, const struct record *record)
{
    struct task_process *process = task->process;

    /* Another thread made the call, and took the number of the first, which has ended. */
    if (task->exit_ns || process->task_count > 1) {
        bool is_chosen = false;

        vec_each (other, &tasks->all) {
            if ((*other)->process == process && *other != task) {
                is_chosen |= (*other)->is_chosen && !(*other)->exit_ns;
                task_end(*other, record->time_ns);
            }
        }
        if (task->exit_ns) {
            task = registry_add_task(tasks, process, record->tid);
            task->birth_ns = record->time_ns;
            task->is_chosen = is_chosen;
            task_select(tasks, task);
        }
    }
    if (process->is_held) {
        /* The time for which we held it back is no wait of the command's. */
        task->birth_ns = record->time_ns;
        tasks_release_command(tasks);
    }
    task_rename(task, record->comm);
    registry_end_program(tasks, process);
    maps_exec(&process->maps);
    free(process->args);
    process->args = NULL;
    process->args_size = 0;
    process->kind = THREAD_KIND_USER;
    process->has_exited = process->has_details = false;
    process->has_execed = true;
    if (!task->is_target && process->passes_filters)
        return task;

    struct kept_id id = process->id;

    /* The caller defines it again, once. */
    process->id = (struct kept_id){0};
    process_read_details(tasks, process);
    process->id = id;
    task_read_scheduling(tasks, task);
    if (tasks->reads_args && task->is_target && !process->args) {
        tasks->exec_ns = monotonic_ns();
        vec_push(&tasks->lack_args.ids, process->pid);
    }
    return task;
}

static struct task *follow_comm(struct tasks *tasks, const struct record *record)
{
    struct task *task = tasks_get(tasks, record->pid, record->tid, record->cpu);

    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        task = follow_exec(tasks, task, record);
    else
        task_rename(task, record->comm);
    if (task->tid == task->process->pid)
        process_redefine(tasks, task->process);
    return task;
}

struct task *tasks_record(struct tasks *tasks, const struct record *record)
{
    struct task *task;

    if (record->tid <= 0 || record->pid <= 0)
        return NULL;
    tasks->now_ns = record->time_ns;
    tasks->has_records = true;
    switch (record->type) {
    case PERF_RECORD_FORK:
        return follow_fork(tasks, record);
    case PERF_RECORD_COMM:
        return follow_comm(tasks, record);
    case PERF_RECORD_EXIT:
        task = tasks_get(tasks, record->pid, record->tid, record->cpu);
        task_end(task, record->time_ns);
        if (tasks->follows_threads && task->tid == task->process->pid)
            vec_push(&tasks->exited, task);
        return task;
    case PERF_RECORD_MMAP:
        task = tasks_get(tasks, record->pid, record->tid, record->cpu);
        maps_map_at(&task->process->maps, &record->mmap, record->time_ns);
        return task;
    default:
        return NULL;
    }
}

static void bring_back(struct tasks *tasks, struct task *task, const struct proc_stat *stat)
{
    struct task_process *process = task->process;

    /* An interval that has been sent says that it exited, so from here on it is another. */
    if (task->exit_ns <= tasks->builder->start_ns) {
        struct task *former = task;

        task = registry_add_task(tasks, process, former->tid);
        task->totals = former->totals;
        task->is_chosen = former->is_chosen;
        task_select(tasks, task);
    }
    task->exit_ns = 0;
    process->has_exited = false;
    process->is_detached = true;
    registry_end_program(tasks, process);
    maps_exec(&process->maps);
    maps_rescan(&process->maps);
    task_update(tasks, task, stat);
    tasks_release_command(tasks);
}

bool tasks_find_detached(struct tasks *tasks, uint64_t until_ns)
{
    bool has_found = false;
    size_t kept = 0;

    vec_each (each, &tasks->exited) {
        struct task *task = *each;
        struct proc_stat stat;

        if (task->exit_ns > until_ns) {
            tasks->exited.items[kept++] = task;
        } else if (task->exit_ns && tasks_find(tasks, task->tid) == task &&
                   tasks->proc->read_stat(&stat, task->tid, task->tid) && !stat.is_exiting &&
                   !proc_started_after(&stat, task->alive_ns)) {
            bring_back(tasks, task, &stat);
            has_found = true;
        }
    }
    tasks->exited.count = kept;
    return has_found;
}

bool tasks_have_detached(const struct tasks *tasks)
{
    vec_each (process, &tasks->processes)
        if (tasks->follows_threads && (*process)->is_detached && !(*process)->account.is_reaped)
            return true;
    return false;
}

void tasks_note_loss(struct tasks *tasks, uint64_t time_ns)
{
    tasks_release_command(tasks);
    tasks->has_new_loss = tasks->proc->is_present;
    if (tasks->has_new_loss && (!tasks->losses || time_ns >= tasks->loss_ns + RESCAN_PERIOD_NS)) {
        tasks->losses++;
        tasks->loss_ns = time_ns;
        tasks->has_new_loss = false;
    }
}

void tasks_timer(struct tasks *tasks, uint64_t now_ns)
{
    bool may_come = now_ns < tasks->exec_ns + EXEC_WATCH_NS;
    size_t kept = 0;

    vec_each (pid, &tasks->lack_args.ids) {
        struct task_process *process = tasks_find_process(tasks, *pid);

        if (!process || process->has_exited || process->args)
            continue;
        process_read_args(tasks, process);
        if (!process->args && may_come && proc_exists(*pid, *pid))
            tasks->lack_args.ids.items[kept++] = *pid;
    }
    tasks->lack_args.ids.count = kept;
    tasks->deadline_ns = kept ? now_ns + EXEC_POLL_NS : UINT64_MAX;
}

static void forget_number(struct map *holders, int number, const void *holder)
{
    if (map_pointer(holders, (uint32_t)number) == holder)
        map_remove(holders, (uint32_t)number);
}

static void retire_threads(struct tasks *tasks, uint64_t end_ns, bool checks)
{
    size_t kept = 0;

    vec_each (slot, &tasks->all) {
        struct task *task = *slot;

        if (checks && task_is_real(task) && !task->exit_ns && !task->was_active &&
            !proc_exists(task->process->pid, task->tid))
            task_end(task, tasks->builder->start_ns);
        if (!task->exit_ns || task->was_active || task->exit_ns + EXIT_GRACE_NS > end_ns) {
            task->was_active = false;
            tasks->all.items[kept++] = task;
            continue;
        }
        forget_number(&tasks->by_tid, task->tid, task);
        registry_free_task(tasks, task);
    }
    tasks->all.count = kept;
}

/* Its first thread may end long before those that we have not met. */
static bool is_gone(const struct tasks *tasks, const struct task_process *process, bool checks)
{
    if (process->task_count || process->pid <= 0)
        return false;
    if (!tasks->proc->is_present || process->is_replaced)
        return process->has_exited;
    if (!process->has_exited && !checks)
        return false;
    return !proc_exists(process->pid, process->pid) ||
           (process->has_exited && process_has_lost_pid(tasks, process));
}

static void retire_processes(struct tasks *tasks, bool checks)
{
    size_t kept = 0;

    /* Children first. */
    for (size_t i = tasks->processes.count; i-- > 0;) {
        struct task_process *process = tasks->processes.items[i];

        process->is_gone = is_gone(tasks, process, checks);
        if (process->is_gone)
            process_pass_totals_on(process);
    }
    vec_each (slot, &tasks->processes) {
        struct task_process *process = *slot;

        while (process->parent && process->parent->is_gone)
            process->parent = process->parent->parent;
        process->was_active = false;
    }
    vec_each (slot, &tasks->processes) {
        struct task_process *process = *slot;

        if (process->is_gone) {
            forget_number(&tasks->by_pid, process->pid, process);
            registry_free_process(tasks, process);
            continue;
        }
        if (checks && process->cgroup)
            process->cgroup->is_used = true;
        tasks->processes.items[kept++] = process;
    }
    tasks->processes.count = kept;
    if (checks)
        cgroups_sweep(&tasks->cgroups);
}

void tasks_retire(struct tasks *tasks, uint64_t end_ns)
{
    bool checks = tasks->proc->is_present && end_ns >= tasks->checked_ns + CHECK_PERIOD_NS;

    if (checks)
        tasks->checked_ns = end_ns;
    if (tasks->has_new_loss)
        tasks_note_loss(tasks, end_ns);
    tasks_find_detached(tasks, end_ns - EXIT_GRACE_NS);
    retire_threads(tasks, end_ns, checks);
    retire_processes(tasks, checks);
    tasks->now_ns = end_ns;
    tasks->flushes++;
}
