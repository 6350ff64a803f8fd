/* Fills in what records do not say of a task, and defines it for the model. */
#include "collect/tasks/proc_status.h"
#include "collect/tasks/registry.h"
#include "os/file.h"
#include "os/process_memory.h"
#include "os/users.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>

/* For the caller to free. The number stands in until the name service answers. */
static char *user_name(struct tasks *tasks, int64_t uid)
{
    if (uid == MISSING)
        return NULL;

    struct map_entry *entry = map_insert(&tasks->user_names, (uint64_t)uid);
    char *name = xstrdup(entry->pointer);
    int error = name ? 0 : user_find_name((uid_t)uid, &name);

    if (error)
        name = xasprintf("%u", (uid_t)uid);
    if (!entry->pointer && (!error || error == -ENOENT))
        entry->pointer = xstrdup(name);
    return name;
}

static void define_process(struct tasks *tasks, struct task_process *process)
{
    struct process definition = {
        .pid = process->pid,
        .key = process->key,
        .parent_key = process->parent ? process->parent->key : 0,
        .name = process->name,
        .user = user_name(tasks, process->uid),
        .args = process->args,
        .args_size = process->args_size,
    };

    process->id = builder_keep(tasks->builder, builder_process(tasks->builder, &definition));
    free(definition.user);
}

void process_redefine(struct tasks *tasks, struct task_process *process)
{
    if (builder_is_current(tasks->builder, process->id))
        define_process(tasks, process);
}

/* The tree of a chosen process begins with it: what lies above is not being watched. */
static bool shows_parent(const struct tasks *tasks, const struct task_process *process)
{
    return process->parent && (process->parent->is_chosen || !tasks->filter.has_chosen);
}

uint32_t task_process_id(struct tasks *tasks, struct task_process *process)
{
    for (struct task_process *next = process; !builder_is_current(tasks->builder, next->id);
         next = next->parent) {
        if (!next->has_details)
            process_read_details(tasks, next);
        define_process(tasks, next);
        if (!shows_parent(tasks, next))
            break;
    }
    return process->id.id;
}

void task_take_stat(const struct tasks *tasks, struct task *task, const struct proc_stat *stat)
{
    task_read_scheduling(tasks, task);
    task->priority = stat->priority;
    task->state_letter = stat->state;
    task->has_times = true;
    task->user_total_ns = stat->user_ns;
    task->system_total_ns = stat->system_ns;
}

/* Looks at a thread that is older than the records. Its totals so far are not ours to count. */
static void meet(struct tasks *tasks, struct task *task)
{
    struct proc_stat stat;

    task->is_known = true;
    if (tasks->proc->read_stat(&stat, task->process->pid, task->tid)) {
        if (!task->comm[0])
            memcpy(task->comm, stat.comm, sizeof task->comm);
        task_take_stat(tasks, task, &stat);
    }
    if (!task->comm[0] && task->tid == task->process->pid)
        memcpy(task->comm, task->process->name, sizeof task->comm);
    if (!task->comm[0])
        snprintf(task->comm, sizeof task->comm, ":%d", task->tid);
    if (!task->process->name[0])
        snprintf(task->process->name, sizeof task->process->name, ":%d", task->process->pid);
}

uint32_t task_id(struct tasks *tasks, struct task *task)
{
    struct builder *builder = tasks->builder;

    if (builder_is_current(builder, task->id))
        return task->id.id;
    if (!task->is_known)
        meet(tasks, task);

    uint32_t process = task_process_id(tasks, task->process);
    struct thread thread = {
        .tid = task->tid,
        .key = task->key,
        .process = process,
        .cgroup = cgroup_id(builder, task->process->cgroup),
        .birth_ns = task->birth_ns ? task->birth_ns + builder->wall_offset_ns : 0,
        .kind = task->process->kind,
        .comm = task->comm,
    };

    task->id = builder_keep(builder, builder_thread(builder, &thread));
    vec_resize(&tasks->by_id, task->id.id + 1);
    tasks->by_id.items[task->id.id] = task;
    return task->id.id;
}

void task_rename(struct task *task, const char *comm)
{
    if (strncmp(task->comm, comm, sizeof task->comm - 1) == 0)
        return;
    snprintf(task->comm, sizeof task->comm, "%s", comm);
    task->id = (struct kept_id){0};
    if (task->tid == task->process->pid)
        memcpy(task->process->name, task->comm, sizeof task->comm);
}

void task_update(struct tasks *tasks, struct task *task, const struct proc_stat *stat)
{
    struct task_process *process = task->process;
    bool is_new_program = task->tid == process->pid && strcmp(process->name, stat->comm) != 0;

    task->priority = stat->priority;
    task_rename(task, stat->comm);
    if (is_new_program && process->has_details) {
        process_read_details(tasks, process);
        process_redefine(tasks, process);
    }
}

void task_read_scheduling(const struct tasks *tasks, struct task *task)
{
    const struct cpu_set *watched = tasks->filter.cpus;
    struct cpu_set allowed = {0};

    if (!tasks->proc->read_priority(&task->priority, task->tid) || !watched ||
        sched_getaffinity(task->tid, sizeof allowed, (cpu_set_t *)&allowed) < 0)
        return;
    task->may_stray = false;
    cpu_set_each (cpu, &allowed)
        task->may_stray |= !cpu_set_has(watched, cpu);
}

/* Its threads are in another cgroup now, or have entered or left the target. */
static void reselect_threads(struct tasks *tasks, const struct task_process *process)
{
    struct task *first = tasks_find(tasks, process->pid);
    bool is_alone = process->task_count == 1 && first && first->process == process;
    struct task **list = is_alone ? &first : tasks->all.items;
    size_t count = is_alone || !process->task_count ? process->task_count : tasks->all.count;

    for (size_t i = 0; i < count; i++) {
        if (list[i]->process == process) {
            list[i]->id = (struct kept_id){0};
            if (!process->passes_filters)
                list[i]->totals = thread_totals_from(MISSING);
            task_select(tasks, list[i]);
        }
    }
}

static void apply_filters(struct tasks *tasks, struct task_process *process, bool has_moved)
{
    const struct target_filter *filter = &tasks->filter;
    bool passes = (!filter->has_uid || process->uid == filter->uid) &&
                  (!filter->cgroup || process->is_in_cgroup);

    if (passes == process->passes_filters && !has_moved)
        return;
    /* What an old process used outside the target is not ours to count. */
    if (passes != process->passes_filters && process->alive_ns < tasks->builder->start_ns)
        process->account = process_account_from(MISSING);
    process->passes_filters = passes;
    reselect_threads(tasks, process);
}

void tasks_release_command(struct tasks *tasks)
{
    struct task_process *command = tasks_find_process(tasks, tasks->target->launched_pid);

    if (command && command->is_held) {
        command->is_held = false;
        reselect_threads(tasks, command);
    }
}

void process_set_user(struct tasks *tasks, struct task_process *process, int64_t uid)
{
    if (uid == process->uid || uid == MISSING)
        return;
    process->uid = uid;
    process_redefine(tasks, process);
    apply_filters(tasks, process, false);
}

void process_read_cgroup(struct tasks *tasks, struct task_process *process)
{
    char membership[8192];

    /* An ending process is moved to the top of each v1 hierarchy. */
    if (process->has_exited ||
        file_read(membership, sizeof membership, "/proc/%d/cgroup", process->pid) <= 0)
        return;

    struct control_group *former = process->cgroup;

    process->cgroup = cgroups_get(&tasks->cgroups, membership);
    process->is_in_cgroup =
        tasks->filter.cgroup && cgroup_contains(tasks->filter.cgroup, membership);
    apply_filters(tasks, process, process->cgroup != former);
}

void process_read_args(struct tasks *tasks, struct task_process *process)
{
    uint32_t size;
    char *args = process_read_cmdline(process->pid, &size);

    if (!args || (size == process->args_size && memcmp(args, process->args, size) == 0)) {
        free(args);
        return;
    }
    free(process->args);
    process->args = args;
    process->args_size = size;
    process_redefine(tasks, process);
}

void process_read_details(struct tasks *tasks, struct task_process *process)
{
    struct proc_status status;

    process->has_details = true;
    if (process->is_replaced)
        return;
    if (tasks->reads_args && process->kind == THREAD_KIND_USER)
        process_read_args(tasks, process);
    if (!tasks->proc->read_status(&status, process->pid))
        return;
    process_set_user(tasks, process, status.uid);
    /* One that has no memory is ending, unless it is the kernel's. */
    if (status.memory[PROCESS_RSS_BYTES] != MISSING || process->kind == THREAD_KIND_KERNEL)
        process_read_cgroup(tasks, process);
}
