#include "collect/tasks/tasks.h"

#include "base/file.h"
#include "base/hash.h"

#include <stdio.h>

void tasks_init(struct tasks *tasks, struct builder *builder, struct images *images,
                const struct target *target)
{
    *tasks = (struct tasks){.builder = builder, .images = images, .target = target};
}

void tasks_fini(struct tasks *tasks)
{
    map_each (entry, &tasks->by_tid)
        free(entry->pointer);
    map_each (entry, &tasks->by_pid) {
        space_fini(&((struct task_process *)entry->pointer)->space);
        free(entry->pointer);
    }
    map_fini(&tasks->by_tid);
    map_fini(&tasks->by_pid);
}

static struct task_process *process_of(struct tasks *tasks, int pid)
{
    struct map_entry *entry = map_insert(&tasks->by_pid, (uint32_t)pid);

    if (!entry->pointer) {
        struct task_process *process = xcalloc(1, sizeof *process);

        process->pid = pid;
        process->key = hash_pair((uint32_t)pid, 0);
        space_init(&process->space, tasks->images, pid, tasks->target != NULL);
        entry->pointer = process;
    }
    return entry->pointer;
}

static bool is_target(const struct target *target, int pid)
{
    if (!target || (!target->pids.ids.count && !target->launched_pid))
        return true;
    vec_each (wanted, &target->pids.ids)
        if (*wanted == pid)
            return true;
    return pid == target->launched_pid;
}

struct task *tasks_get(struct tasks *tasks, int pid, int tid, int cpu)
{
    uint64_t key = id_pair(tid ? 0 : (uint32_t)cpu, (uint32_t)tid);
    struct map_entry *entry = map_insert(&tasks->by_tid, key);

    if (!entry->pointer) {
        struct task *task = xcalloc(1, sizeof *task);

        task->tid = tid;
        task->key = hash_pair(key, 1);
        task->process = process_of(tasks, pid);
        task->is_target = is_target(tasks->target, pid);
        if (tasks->target)
            file_read(task->comm, sizeof task->comm, "/proc/%d/task/%d/comm", pid, tid);
        task->comm[strcspn(task->comm, "\n")] = '\0';
        entry->pointer = task;
    }
    return entry->pointer;
}

uint32_t task_id(struct tasks *tasks, struct task *task)
{
    struct builder *builder = tasks->builder;
    struct task_process *process = task->process;

    if (builder_is_current(builder, task->id))
        return task->id.id;
    if (!builder_is_current(builder, process->id))
        process->id =
            builder_keep(builder, builder_process(builder, &(struct process){.pid = process->pid,
                                                                             .key = process->key,
                                                                             .name = task->comm}));

    struct thread thread = {
        .tid = task->tid,
        .key = task->key,
        .process = process->id.id,
        .kind = task->tid ? THREAD_KIND_USER : THREAD_KIND_IDLE,
        .comm = task->comm,
    };

    task->id = builder_keep(builder, builder_thread(builder, &thread));
    return task->id.id;
}

void tasks_record(struct tasks *tasks, const struct record *record)
{
    struct task *task = tasks_get(tasks, record->pid, record->tid, record->cpu);

    if (record->type == PERF_RECORD_MMAP && record->mmap.is_executable) {
        space_map(&task->process->space, &record->mmap);
    } else if (record->type == PERF_RECORD_COMM) {
        snprintf(task->comm, sizeof task->comm, "%s", record->comm);
        task->id = (struct kept_id){0};
    } else if (record->type == PERF_RECORD_FORK) {
        task->is_target |=
            tasks_get(tasks, record->other.pid, record->other.tid, record->cpu)->is_target;
    }
}
