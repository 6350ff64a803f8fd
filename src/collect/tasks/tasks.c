/* Finds tasks by their numbers, and meets those that are older than the records. */
#include "base/clock.h"
#include "base/hash.h"
#include "collect/tasks/registry.h"

#include <stdio.h>

/* Keys of by_tid that are no thread's number. */
#define IDLE_KEY(cpu) id_pair(1, (uint32_t)(cpu))
#define STAND_IN_KEY(name) (hash_text(name) | id_pair(2, 0))

void tasks_init(struct tasks *tasks, struct builder *builder, struct dsos *dsos,
                const struct collect_config *config, const struct proc_ops *proc)
{
    *tasks = (struct tasks){
        .builder = builder,
        .dsos = dsos,
        .target = &config->target,
        .proc = proc,
        .reads_args = config->reads_args && proc->is_present,
        .now_ns = builder->start_ns,
        .checked_ns = builder->start_ns,
        .deadline_ns = UINT64_MAX,
        .flushes = 1,
    };
}

void registry_end_program(struct tasks *tasks, struct task_process *process)
{
    if (tasks->observer.program_exit && !process->is_replaced)
        tasks->observer.program_exit(tasks->observer.context, process);
}

void registry_free_process(struct tasks *tasks, struct task_process *process)
{
    registry_end_program(tasks, process);
    maps_fini(&process->maps);
    map_fini(&process->sleepers);
    free(process->args);
    free(process);
}

void registry_free_task(struct tasks *tasks, struct task *task)
{
    if (tasks->observer.task_exit)
        tasks->observer.task_exit(tasks->observer.context, task);
    task->process->task_count--;
    free(task->slots);
    free(task);
}

void tasks_fini(struct tasks *tasks)
{
    vec_each (task, &tasks->all)
        registry_free_task(tasks, *task);
    vec_each (process, &tasks->processes)
        registry_free_process(tasks, *process);
    map_each (entry, &tasks->user_names)
        free(entry->pointer);
    vec_free(&tasks->all);
    vec_free(&tasks->processes);
    vec_free(&tasks->by_id);
    vec_free(&tasks->exited);
    vec_free(&tasks->focus.ids);
    vec_free(&tasks->lack_args.ids);
    map_fini(&tasks->by_tid);
    map_fini(&tasks->by_pid);
    map_fini(&tasks->user_names);
    cgroups_fini(&tasks->cgroups);
    free(tasks->filter.cgroup);
}

void tasks_request(struct tasks *tasks, const struct collect_request *request)
{
    tasks->focus.ids.count = 0;
    for (uint32_t i = 0; i < request->pid_count; i++)
        if (request->pids[i] > 0)
            vec_push(&tasks->focus.ids, request->pids[i]);
}

bool tasks_focus_has(const struct tasks *tasks, const struct task_process *process)
{
    vec_each (pid, &tasks->focus.ids)
        if (*pid == process->pid)
            return true;
    return !tasks->focus.ids.count;
}

bool tasks_show_asleep(const struct tasks *tasks, const struct task *task)
{
    return task->is_target && task_is_real(task) && !task->exit_ns &&
           (tasks->filter.has_chosen || tasks->filter.cgroup ||
            (tasks->focus.ids.count && tasks_focus_has(tasks, task->process)));
}

static uint64_t new_key(struct tasks *tasks)
{
    return hash_pair(tasks->now_ns, ++tasks->serial) | 1;
}

static struct task_process *new_process(struct tasks *tasks, int pid)
{
    struct task_process *process = xcalloc(1, sizeof *process);

    process->pid = pid;
    process->key = new_key(tasks);
    process->uid = MISSING;
    process->account = process_account_from(tasks->has_met_elders ? 0 : MISSING);
    process->alive_ns = tasks->now_ns;
    process->losses_seen = tasks->losses;
    process->passes_filters = !tasks->filter.has_uid && !tasks->filter.cgroup;
    vec_push(&tasks->processes, process);
    return process;
}

static void give_up_pid(struct tasks *tasks, struct task_process *process)
{
    registry_end_program(tasks, process);
    process->has_exited = process->is_replaced = true;
    map_remove(&tasks->by_pid, (uint32_t)process->pid);
}

struct task_process *registry_add_process(struct tasks *tasks, int pid)
{
    struct task_process *former = tasks_find_process(tasks, pid);

    if (former)
        give_up_pid(tasks, former);
    return map_insert(&tasks->by_pid, (uint32_t)pid)->pointer = new_process(tasks, pid);
}

static struct task *new_task(struct tasks *tasks, struct task_process *process, int tid,
                             uint64_t number)
{
    struct task *task = xcalloc(1, sizeof *task);
    struct map_entry *entry = map_insert(&tasks->by_tid, number);

    if (entry->pointer)
        task_end(entry->pointer, tasks->now_ns);
    entry->pointer = task;
    task->tid = tid;
    task->key = new_key(tasks);
    task->process = process;
    task->cpu = CPU_UNKNOWN;
    task->totals = thread_totals_from(MISSING);
    task->alive_ns = tasks->now_ns;
    task->losses_seen = tasks->losses;
    task->was_active = true;
    process->task_count++;
    task_select(tasks, task);
    vec_push(&tasks->all, task);
    return task;
}

struct task *registry_add_task(struct tasks *tasks, struct task_process *process, int tid)
{
    return new_task(tasks, process, tid, (uint32_t)tid);
}

void task_select(const struct tasks *tasks, struct task *task)
{
    const struct task_process *process = task->process;

    task->is_target = process->passes_filters && !process->is_held &&
                      (!tasks->filter.has_chosen || process->is_chosen || task->is_chosen);
}

void task_end(struct task *task, uint64_t time_ns)
{
    if (!task->exit_ns) {
        task->exit_ns = time_ns ? time_ns : 1;
        task->needs_row = true;
    }
    if (task->tid == task->process->pid)
        task->process->has_exited = true;
}

struct task *tasks_find(const struct tasks *tasks, int tid)
{
    return map_pointer(&tasks->by_tid, (uint32_t)tid);
}

struct task_process *tasks_find_process(const struct tasks *tasks, int pid)
{
    return map_pointer(&tasks->by_pid, (uint32_t)pid);
}

bool process_has_lost_pid(const struct tasks *tasks, const struct task_process *process)
{
    struct proc_stat stat;

    return tasks->proc->read_stat(&stat, process->pid, process->pid) &&
           proc_started_after(&stat, process->alive_ns);
}

/* After a loss: false if its pid has passed to another. Otherwise it may have run a new program. */
static bool recheck_process(struct tasks *tasks, struct task_process *process)
{
    process->losses_seen = tasks->losses;
    if (process_has_lost_pid(tasks, process))
        return false;
    if (process->kind == THREAD_KIND_USER && proc_exists(process->pid, process->pid))
        maps_rescan(&process->maps);
    if (process->has_details)
        process_read_details(tasks, process);
    return true;
}

static struct task_process *get_process(struct tasks *tasks, int pid, int depth)
{
    struct task_process *process = tasks_find_process(tasks, pid);
    struct proc_stat stat = {0};

    if (process && (process->losses_seen == tasks->losses || recheck_process(tasks, process)))
        return process;

    bool is_there = tasks->proc->read_stat(&stat, pid, pid);
    struct task_process *parent = NULL;

    /* Ancestors come first, so that no loop can form. */
    if (stat.parent_pid > 0 && depth < ANCESTOR_LIMIT)
        parent = get_process(tasks, stat.parent_pid, depth + 1);
    process = registry_add_process(tasks, pid);
    process->parent = parent;
    process->is_chosen = parent && parent->is_chosen;
    process->kind = stat.is_kernel ? THREAD_KIND_KERNEL : THREAD_KIND_USER;
    memcpy(process->name, stat.comm, sizeof process->name);
    maps_init(&process->maps, tasks->dsos, pid, is_there && !stat.is_kernel);
    if (is_there)
        process->alive_ns = tasks->proc->now_ns();
    if (is_there && !process->passes_filters)
        process_read_details(tasks, process);
    return process;
}

struct task_process *tasks_get_process(struct tasks *tasks, int pid)
{
    return get_process(tasks, pid, 0);
}

struct task_process *tasks_get_present_process(struct tasks *tasks, int pid)
{
    struct task_process *process = tasks_find_process(tasks, pid);

    if (process && process_has_lost_pid(tasks, process))
        give_up_pid(tasks, process);
    return tasks_get_process(tasks, pid);
}

struct task *tasks_get_present(struct tasks *tasks, struct task_process *process, int tid)
{
    struct task *task = tasks_find(tasks, tid);

    tasks->now_ns = tasks->proc->now_ns();
    if (task && task->process == process && (!task->is_ending || task->exit_ns))
        return task;
    return registry_add_task(tasks, process, tid);
}

static struct task *stand_in(struct tasks *tasks, uint64_t number, enum thread_kind kind,
                             const char *name)
{
    struct task *task = map_pointer(&tasks->by_tid, number);

    if (task)
        return task;

    struct task_process *process = new_process(tasks, kind == THREAD_KIND_IDLE ? 0 : -1);

    process->kind = kind;
    process->has_details = true;
    snprintf(process->name, sizeof process->name, "%s", name);
    maps_init(&process->maps, tasks->dsos, process->pid, false);
    task = new_task(tasks, process, process->pid, number);
    task->is_known = true;
    memcpy(task->comm, process->name, sizeof task->comm);
    return task;
}

struct task *tasks_unattributed(struct tasks *tasks)
{
    return stand_in(tasks, STAND_IN_KEY("unattributed"), THREAD_KIND_OTHER, "[unattributed]");
}

struct task *tasks_others(struct tasks *tasks)
{
    return stand_in(tasks, STAND_IN_KEY("others"), THREAD_KIND_OTHER, "[not in target]");
}

struct task *tasks_outsiders(struct tasks *tasks)
{
    return stand_in(tasks, STAND_IN_KEY("outsiders"), THREAD_KIND_OTHER, "[outside namespace]");
}

/* After a loss: false if its tid has passed to another. */
static bool recheck_task(struct tasks *tasks, struct task *task)
{
    struct proc_stat stat;

    task->losses_seen = tasks->losses;
    if (tasks_get_process(tasks, task->process->pid) != task->process)
        return false;
    if (!task->is_target || !tasks->proc->read_stat(&stat, task->process->pid, task->tid))
        return true;
    if (proc_started_after(&stat, task->alive_ns))
        return false;
    task_update(tasks, task, &stat);
    return true;
}

struct task *tasks_get(struct tasks *tasks, int pid, int tid, int cpu)
{
    if (tid == 0)
        return stand_in(tasks, IDLE_KEY(cpu), THREAD_KIND_IDLE, "idle");
    if (tid < 0)
        return tasks_unattributed(tasks);

    struct task *task = tasks_find(tasks, tid);

    if (task && ((pid > 0 && pid != task->process->pid) || task->process->is_replaced ||
                 (task->losses_seen != tasks->losses && !recheck_task(tasks, task))))
        task = NULL;
    if (!task)
        task = registry_add_task(tasks, tasks_get_process(tasks, pid > 0 ? pid : tid), tid);
    task->was_active = task->process->was_active = true;
    return task;
}
