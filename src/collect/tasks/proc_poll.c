/* Polling of /proc for threads. */
#include "collect/tasks/proc_poll.h"

#include "collect/tasks/registry.h"
#include "collect/tasks/target.h"

#include <sys/param.h>

/* Threads in an interval: whose priority is asked, and shown asleep. */
#define PRIORITY_LIMIT 4096
#define SLEEPER_LIMIT 256

void proc_poll_init(struct proc_poll *proc_poll, struct task_accounting *accounting)
{
    *proc_poll = (struct proc_poll){
        .tasks = accounting->tasks, .sched = accounting->sched, .usages = &accounting->usages};
}

void proc_poll_request(struct proc_poll *proc_poll, const struct collect_request *request)
{
    if (request->details_pid != proc_poll->details_pid)
        proc_poll_begin_details(proc_poll, request->details_pid);
    if (request->pid_count)
        proc_poll->has_listed = false;
}

/* Sleepers give no records. Of a large target, only each process's first thread is looked up. */
static void meet_sleepers(struct proc_poll *proc_poll)
{
    struct tasks *tasks = proc_poll->tasks;
    struct thread_list list = {.crowd = SLEEPER_LIMIT};
    size_t met = 0;

    if ((tasks->filter.has_chosen || tasks->filter.cgroup) && !tasks->focus.ids.count)
        target_list_threads(tasks, &list);
    vec_each (pid, &tasks->focus.ids)
        target_add_threads(tasks, tasks_get_process(tasks, *pid), &list);
    vec_each (thread, &list.threads)
        if ((list.threads.count <= SLEEPER_LIMIT || thread->pid == thread->tid) &&
            met++ < SLEEPER_LIMIT)
            tasks_get(tasks, thread->pid, thread->tid, CPU_UNKNOWN);
    vec_free(&list.threads);
    proc_poll->has_listed = true;
}

/* A thread that did not run has a count of zero, for whatever was counted. */
static void add_zero_counts(struct builder *builder, uint32_t id, int cpu, const bool *is_counted)
{
    const struct interval *interval = builder_interval(builder);

    for (size_t i = 0; i < interval->counters.count; i++)
        if (is_counted[i])
            builder_count(builder, ENTITY_THREAD, id, cpu, interval->counters.items[i],
                          (struct reading){.coverage = 1});
}

static bool has_row(const struct proc_poll *proc_poll, struct task *task)
{
    return usages_have(proc_poll->usages, task) && usages_get(proc_poll->usages, task)->last_row;
}

static void add_sleepers(struct proc_poll *proc_poll)
{
    struct tasks *tasks = proc_poll->tasks;
    const struct interval *interval = builder_interval(tasks->builder);
    const struct table *table = &interval->tables[ENTITY_THREAD];
    bool is_counted[COUNTER_LIMIT + 1] = {false};
    size_t sleepers = 0;

    for (size_t i = 0; i < table->readings.count; i++)
        is_counted[i % interval->counters.count] |= table->readings.items[i].coverage > 0;
    vec_each (task, &tasks->all)
        sleepers += tasks_show_asleep(tasks, *task) && !has_row(proc_poll, *task);

    size_t room = SLEEPER_LIMIT;

    vec_each (slot, &tasks->all) {
        struct task *task = *slot;
        bool is_listed = usages_have(proc_poll->usages, task);
        const struct task_usage *known = is_listed ? usages_get(proc_poll->usages, task) : NULL;
        bool has_waited =
            task->is_target && (task->queued_ns || task->needs_row ||
                                (known && (known->queued_ns > 0 || known->unknown_ns)));
        bool fits = room && (sleepers <= SLEEPER_LIMIT || task->tid == task->process->pid);

        task->needs_row = false;
        if (known && known->last_row)
            continue;
        if (!has_waited && !(fits && tasks_show_asleep(tasks, task))) {
            task->queued_ns = task->user_weight = task->system_weight = 0;
            continue;
        }
        room -= !has_waited;

        struct task_usage *usage = usages_get(proc_poll->usages, task);

        usage->is_sleeper = true;
        /* No record told of its end, so it is not known what it did before. */
        if (task->exit_ns)
            usage->unknown_ns =
                (int64_t)(task->exit_ns - MIN(task->exit_ns, tasks->builder->start_ns));
        if (usage->queued_ns == MISSING && !usage->unknown_ns)
            usage->queued_ns = (int64_t)task->queued_ns;
        task_charge(tasks, task, usage->cpu, 0);
        add_zero_counts(tasks->builder, task_id(tasks, task), usage->cpu, is_counted);
    }
}

static void take_times(struct task *task, const struct proc_stat *stat, int64_t *values)
{
    if (task->has_times && stat->user_ns >= task->user_total_ns &&
        stat->system_ns >= task->system_total_ns) {
        values[THREAD_USER_NS] = (int64_t)(stat->user_ns - task->user_total_ns);
        values[THREAD_SYSTEM_NS] = (int64_t)(stat->system_ns - task->system_total_ns);
    }
    task->state_letter = stat->state;
    task->has_times = true;
    task->user_total_ns = stat->user_ns;
    task->system_total_ns = stat->system_ns;
}

static int64_t state_letter(const struct task *task)
{
    if (task->exit_ns)
        return 'X';
    if (task->state == TASK_RUNNING || task->state == TASK_QUEUED)
        return 'R';
    /* Records do not say how a thread sleeps, and /proc was read a moment later. */
    if (task->state == TASK_BLOCKED && (!task->state_letter || task->state_letter == 'R'))
        return 'S';
    return task->state_letter ? task->state_letter : MISSING;
}

static void split_by_samples(const struct task_usage *usage, int64_t *values)
{
    const struct task *task = usage->task;
    double weight = (double)task->user_weight + (double)task->system_weight;
    int64_t run_ns = usage->used[RESOURCE_RUN_NS];

    if (weight > 0) {
        values[THREAD_USER_NS] = (int64_t)((double)run_ns * ((double)task->user_weight / weight));
        values[THREAD_SYSTEM_NS] = run_ns - values[THREAD_USER_NS];
    }
}

static void fill_row(struct proc_poll *proc_poll, const struct task_usage *usage, size_t rank,
                     uint64_t end_ns, bool samples_follow_time)
{
    struct tasks *tasks = proc_poll->tasks;
    struct task *task = usage->task;
    uint32_t id = task_id(tasks, task);
    int64_t values[ROW_VALUES];

    values_clear(values, ROW_VALUES);
    if (usage->has_stat) {
        take_times(task, &usage->stat, values);
    } else if (usage->used[RESOURCE_RUN_NS] || task->queued_ns) {
        task->has_times = false;
        task->state_letter = 0;
    }
    if (task_is_real(task) && !task->exit_ns && rank < PRIORITY_LIMIT)
        task_read_scheduling(tasks, task);
    if (usage->has_stat)
        task->priority = usage->stat.priority;
    if (!task->may_stray) {
        values[THREAD_PREEMPTED_NS] = usage->queued_ns;
        values[THREAD_UNKNOWN_NS] = usage->unknown_ns ? usage->unknown_ns : MISSING;
    }
    if (samples_follow_time)
        split_by_samples(usage, values);
    if (task->priority.is_known) {
        values[THREAD_PRIORITY] = task->priority.level;
        values[THREAD_NICE] = task->priority.nice;
    }
    values[THREAD_STATE] = task_is_real(task) ? state_letter(task) : MISSING;
    if (task->exit_ns)
        values[THREAD_EXIT_NS] = (int64_t)(task->exit_ns + tasks->builder->wall_offset_ns);
    task->queued_ns = task->user_weight = task->system_weight = 0;
    if (usage->has_stat && task->state_letter != 'R')
        sched_saw_asleep(proc_poll->sched, task, end_ns);

    /* Under its latest name, and last, as that is the one that the model shows. */
    values_merge(ENTITY_THREAD, builder_values(tasks->builder, ENTITY_THREAD, id, usage->cpu),
                 values);
}

/* A slice was given the priority of the flush before. Its row has that of this one. */
static void restamp_slices(const struct tasks *tasks)
{
    vec_each (slice, &builder_interval(tasks->builder)->slices) {
        const struct task *task = slice->thread ? tasks->by_id.items[slice->thread] : NULL;

        if (task && task->priority.is_known)
            slice->priority = (int8_t)task->priority.level;
    }
}

void proc_poll_flush(struct proc_poll *proc_poll, uint64_t end_ns, bool samples_follow_time)
{
    struct tasks *tasks = proc_poll->tasks;

    if (tasks->proc->is_present && !proc_poll->has_listed)
        meet_sleepers(proc_poll);
    add_sleepers(proc_poll);
    if (tasks->proc->is_present)
        proc_poll_processes(proc_poll, end_ns);
    for (size_t i = 0; i < proc_poll->usages->list.count; i++) {
        const struct task_usage *usage = &proc_poll->usages->list.items[i];

        if (usage->last_row || usage->is_sleeper)
            fill_row(proc_poll, usage, i, end_ns, samples_follow_time);
    }
    restamp_slices(tasks);
}
