#include "collect/tasks/target.h"

#include "base/clock.h"
#include "collect/tasks/proc_status.h"
#include "collect/tasks/registry.h"

#define JUST_NOW_NS (50 * NS_PER_MS)
#define REVIEW_LIMIT 256

/* The process that a thread's number belongs to, or NULL. */
static struct task_process *process_with(struct tasks *tasks, int tid)
{
    struct proc_status status = {.pid = tid};
    bool is_there =
        tasks->proc->is_present ? tasks->proc->read_status(&status, tid) : proc_exists(tid, tid);

    return is_there && status.pid > 0 ? tasks_get_process(tasks, (int)status.pid) : NULL;
}

static int choose_processes(struct tasks *tasks, bool has_command, struct error *error)
{
    vec_each (pid, &tasks->target->pids.ids) {
        struct task_process *process = process_with(tasks, *pid);

        if (!process)
            return error_set(error, "there is no process %d; check the pid with ps", *pid);
        process->is_chosen = true;
    }
    if (has_command) {
        struct task_process *command = tasks_get_process(tasks, tasks->target->launched_pid);

        command->is_chosen = command->is_held = true;
    }
    /* Parents are before their children. */
    vec_each (process, &tasks->processes)
        (*process)->is_chosen |= (*process)->parent && (*process)->parent->is_chosen;
    return 0;
}

static int choose_threads(struct tasks *tasks, struct error *error)
{
    vec_each (tid, &tasks->target->tids.ids) {
        struct task_process *process = process_with(tasks, *tid);

        if (!process)
            return error_set(error, "there is no thread %d; check the tid with ps -L", *tid);

        struct task *task = tasks_get(tasks, process->pid, *tid, CPU_UNKNOWN);

        task->is_chosen = true;
        task_select(tasks, task);
    }
    return 0;
}

int target_resolve(struct tasks *tasks, struct error *error)
{
    const struct target *target = tasks->target;
    struct target_filter *filter = &tasks->filter;

    /* Beside a target that takes in any process, a command only sets how long to watch. */
    bool has_command =
        target->launched_pid && !target->is_all && !target->has_uid && !target->cgroup;

    filter->has_chosen = target->pids.ids.count || target->tids.ids.count || has_command;
    filter->has_uid = target->has_uid;
    filter->uid = target->uid;
    filter->cpus = target->has_cpus ? &target->cpus : NULL;
    if (target->cgroup &&
        !(filter->cgroup = cgroups_resolve(&tasks->cgroups, target->cgroup, error)))
        return -1;
    return choose_processes(tasks, has_command, error) < 0 ? -1 : choose_threads(tasks, error);
}

void target_narrow_to_user(struct tasks *tasks, uid_t uid)
{
    tasks->filter.has_uid = true;
    tasks->filter.uid = uid;
    vec_each (process, &tasks->processes) {
        (*process)->passes_filters = false;
        (*process)->uid = MISSING;
        process_read_details(tasks, *process);
    }
    vec_each (task, &tasks->all)
        task_select(tasks, *task);
}

void target_add_threads(struct tasks *tasks, const struct task_process *process,
                        struct thread_list *list)
{
    struct id_list threads = {0};

    if (!process->passes_filters)
        return;
    if (process->is_chosen || !tasks->filter.has_chosen) {
        if (list->crowd && proc_count_threads(process->pid) > list->crowd)
            vec_push(&threads.ids, process->pid);
        else
            tasks->proc->list_threads(&threads, process->pid);
    } else if (process->task_count && tasks->target->tids.ids.count) {
        vec_each (task, &tasks->all)
            if ((*task)->process == process && (*task)->is_chosen && !(*task)->exit_ns)
                vec_push(&threads.ids, (*task)->tid);
    }
    vec_each (tid, &threads.ids)
        vec_push(&list->threads, (struct thread_number){process->pid, *tid});
    vec_free(&threads.ids);
}

/* Whether the target may have processes that we do not hold. */
static bool needs_search(const struct tasks *tasks)
{
    const struct task_process *command = tasks_find_process(tasks, tasks->target->launched_pid);

    if (!command || !command->is_chosen || tasks->target->pids.ids.count)
        return true;
    return !command->is_held &&
           (!tasks->has_records || tasks->losses || tasks_have_detached(tasks));
}

void target_list_threads(struct tasks *tasks, struct thread_list *list)
{
    struct id_list pids = {0};

    list->threads.count = 0;
    if (tasks->proc->is_present && needs_search(tasks))
        tasks->proc->list_processes(&pids);
    else
        map_each (entry, &tasks->by_pid)
            vec_push(&pids.ids, (int)entry->key);
    vec_each (pid, &pids.ids) {
        const struct task_process *process = tasks_get_process(tasks, *pid);

        if (process->is_chosen || process->has_exited)
            process = tasks_get_present_process(tasks, *pid);
        if (tasks->proc->is_present)
            target_add_threads(tasks, process, list);
        else if (process->is_chosen)
            vec_push(&list->threads, (struct thread_number){*pid, *pid});
    }
    vec_free(&pids.ids);
}

void target_find_processes(struct tasks *tasks)
{
    struct id_list pids = {0};

    tasks->proc->list_processes(&pids);
    vec_each (pid, &pids.ids) {
        const struct task_process *process = tasks_get_process(tasks, *pid);

        if (process->has_exited || process->account.is_reaped)
            tasks_get_present_process(tasks, *pid);
    }
    vec_free(&pids.ids);
}

static bool is_alive(const struct tasks *tasks, int pid, int tid, uint64_t alive_ns)
{
    struct proc_stat stat;

    if (!tasks->proc->is_present)
        return proc_exists(pid, tid);
    return proc_read_stat(&stat, pid, tid) && stat.state != 'Z' && stat.state != 'X' &&
           !proc_started_after(&stat, alive_ns);
}

static bool has_living_thread(const struct tasks *tasks, const struct task_process *process)
{
    struct id_list threads = {0};
    struct proc_stat stat;

    if ((!process->has_exited && monotonic_ns() < process->sampled_ns + JUST_NOW_NS) ||
        is_alive(tasks, process->pid, process->pid, process->alive_ns))
        return true;
    /* The first thread stays as a zombie until the last has ended. */
    if (proc_read_stat(&stat, process->pid, process->pid) &&
        !proc_started_after(&stat, process->alive_ns))
        proc_list_threads(&threads, process->pid);

    bool has_more = threads.ids.count > 1;

    vec_free(&threads.ids);
    return has_more;
}

static bool seems_ended(const struct tasks *tasks)
{
    if (!tasks->filter.has_chosen)
        return false;
    vec_each (process, &tasks->processes)
        if ((*process)->is_chosen && has_living_thread(tasks, *process))
            return false;
    vec_each (slot, &tasks->all) {
        const struct task *task = *slot;

        if (task->is_chosen && !task->exit_ns &&
            is_alive(tasks, task->process->pid, task->tid, task->alive_ns))
            return false;
    }
    return true;
}

bool target_has_ended(struct tasks *tasks)
{
    bool did_seem = tasks->seemed_ended;

    tasks->seemed_ended = seems_ended(tasks);
    return did_seem && tasks->seemed_ended;
}

void target_review(struct tasks *tasks)
{
    size_t count = tasks->processes.count;
    size_t reviewed = 0;

    if (!tasks->filter.has_uid && !tasks->filter.cgroup)
        return;
    /* From another place each time, so that all get their turn. */
    for (size_t i = 0; i < count && reviewed < REVIEW_LIMIT; i++) {
        struct task_process *process =
            tasks->processes.items[(i + tasks->flushes * REVIEW_LIMIT) % count];

        if (process->was_active && !process->passes_filters && !process->has_exited &&
            process->kind == THREAD_KIND_USER) {
            process_read_details(tasks, process);
            reviewed++;
        }
    }
}
