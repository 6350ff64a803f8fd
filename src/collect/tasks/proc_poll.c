/* Polling of /proc for threads. */
#include "collect/tasks/proc_poll.h"

#include "collect/tasks/registry.h"
#include "collect/tasks/target.h"

#include <sys/param.h>

/* Threads in an interval: whose files are read, whose priority is asked, and shown asleep. */
#define READ_LIMIT 128
#define PRIORITY_LIMIT 4096
#define SLEEPER_LIMIT 256

void proc_poll_init(struct proc_poll *proc_poll, struct sched *sched)
{
    *proc_poll = (struct proc_poll){.tasks = sched->tasks, .sched = sched};
}

void proc_poll_fini(struct proc_poll *proc_poll)
{
    vec_free(&proc_poll->runners);
    map_fini(&proc_poll->runner_at);
}

void proc_poll_request(struct proc_poll *proc_poll, const struct collect_request *request)
{
    if (request->details_pid != proc_poll->details_pid)
        proc_poll_begin_details(proc_poll, request->details_pid);
    if (request->pid_count)
        proc_poll->has_listed = false;
}

static bool shows_all_sleepers(const struct tasks *tasks)
{
    return tasks->filter.has_chosen || tasks->filter.cgroup;
}

/* Sleepers give no records. Of a large target, only each process's first thread is looked up. */
static void meet_sleepers(struct proc_poll *proc_poll)
{
    struct tasks *tasks = proc_poll->tasks;
    struct thread_list list = {.crowd = SLEEPER_LIMIT};
    size_t met = 0;

    if (shows_all_sleepers(tasks) && !tasks->focus.ids.count)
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

static struct proc_poll_entry *runner_of(struct proc_poll *proc_poll, struct task *task)
{
    struct map_entry *entry = map_insert(&proc_poll->runner_at, task->key);

    if (!entry->value) {
        vec_push(&proc_poll->runners, (struct proc_poll_entry){.task = task, .longest_ns = -1});
        entry->value = proc_poll->runners.count;
    }
    return &proc_poll->runners.items[entry->value - 1];
}

static void find_runners(struct proc_poll *proc_poll)
{
    const struct tasks *tasks = proc_poll->tasks;
    const struct table *table = &builder_interval(tasks->builder)->tables[ENTITY_THREAD];

    proc_poll->runners.count = 0;
    map_clear(&proc_poll->runner_at);
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct row *row = &table->rows.items[i];
        struct task *task = row->id < tasks->by_id.count ? tasks->by_id.items[row->id] : NULL;
        int64_t run_ns = row->value[THREAD_RUN_NS] > 0 ? row->value[THREAD_RUN_NS] : 0;

        if (!task)
            continue;

        struct proc_poll_entry *runner = runner_of(proc_poll, task);

        task->was_active = true;
        runner->run_ns += run_ns;
        if (run_ns > runner->longest_ns) {
            runner->longest_ns = run_ns;
            runner->cpu = row->cpu;
        }
    }
}

static bool is_shown_asleep(const struct tasks *tasks, const struct task *task)
{
    return task->is_target && task_is_real(task) && !task->exit_ns &&
           (shows_all_sleepers(tasks) ||
            (tasks->focus.ids.count && tasks_focus_has(tasks, task->process)));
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
        sleepers += is_shown_asleep(tasks, *task) && !map_get(&proc_poll->runner_at, (*task)->key);

    size_t room = SLEEPER_LIMIT;

    vec_each (slot, &tasks->all) {
        struct task *task = *slot;
        bool has_waited = task->is_target && (task->queued_ns || task->needs_row);
        bool fits = room && (sleepers <= SLEEPER_LIMIT || task->tid == task->process->pid);

        task->needs_row = false;
        if (map_get(&proc_poll->runner_at, task->key))
            continue;
        if (!has_waited && !(fits && is_shown_asleep(tasks, task))) {
            task->queued_ns = task->user_weight = task->system_weight = 0;
            continue;
        }
        room -= !has_waited;

        int cpu = tasks_watch_cpu(tasks, task->cpu) ? task->cpu : CPU_UNKNOWN;
        uint32_t id = task_id(tasks, task);

        builder_values(tasks->builder, ENTITY_THREAD, id, cpu)[THREAD_RUN_NS] = 0;
        add_zero_counts(tasks->builder, id, cpu, is_counted);
        runner_of(proc_poll, task)->cpu = cpu;
    }
}

static int busiest_first(const void *first, const void *second)
{
    return COMPARE(((const struct proc_poll_entry *)second)->run_ns,
                   ((const struct proc_poll_entry *)first)->run_ns);
}

static void read_stat(struct tasks *tasks, struct task *task, int64_t *values)
{
    struct proc_stat stat;

    if (!proc_read_stat(&stat, task->process->pid, task->tid)) {
        task->has_times = false;
        task->state_letter = 0;
        return;
    }
    if (task->has_times && stat.user_ns >= task->user_total_ns &&
        stat.system_ns >= task->system_total_ns) {
        values[THREAD_USER_NS] = (int64_t)(stat.user_ns - task->user_total_ns);
        values[THREAD_SYSTEM_NS] = (int64_t)(stat.system_ns - task->system_total_ns);
    }
    task_take_stat(tasks, task, &stat);
}

/* Runs whose records were lost would count as blocked time. The kernel's own total has them. */
static void restore_run(struct proc_poll *proc_poll, struct proc_poll_entry *runner,
                        int64_t total_ns, int64_t *values)
{
    struct tasks *tasks = proc_poll->tasks;
    struct task *unknown = tasks_unattributed(tasks);
    int64_t lost_ns = total_ns - runner->run_ns;

    if (lost_ns > 0 && proc_poll->sched->mode == SWITCHES_CPU_WIDE && unknown->is_target) {
        int64_t *gap_ns = &builder_values(tasks->builder, ENTITY_THREAD, task_id(tasks, unknown),
                                          runner->cpu)[THREAD_RUN_NS];

        value_add(gap_ns, 0);
        lost_ns = MIN(lost_ns, *gap_ns);
        *gap_ns -= lost_ns;
    }
    if (lost_ns > 0) {
        values[THREAD_RUN_NS] = lost_ns;
        runner->run_ns += lost_ns;
    }
}

/*
 * Switch records miss the wait for a CPU after a wake-up, which the kernel's own total has. That
 * total in turn lacks a wait in progress, so only what it has beyond ours is added.
 */
static void read_schedstat(struct proc_poll *proc_poll, struct proc_poll_entry *runner,
                           uint64_t end_ns, int64_t *values)
{
    struct task *task = runner->task;
    uint64_t start_ns = proc_poll->tasks->builder->start_ns;
    int64_t life_ns = (int64_t)(end_ns - MAX(task->birth_ns, start_ns));
    struct proc_schedstat stat;
    bool had_totals = task->has_sched_totals;

    task->has_sched_totals = proc_read_schedstat(&stat, task->process->pid, task->tid);
    if (!task->has_sched_totals)
        return;
    if (had_totals && proc_poll->sched->loss_ns > start_ns && !task->may_stray)
        restore_run(proc_poll, runner, MIN((int64_t)(stat.run_ns - task->run_total_ns), life_ns),
                    values);
    task->run_total_ns = stat.run_ns;

    int64_t more_ns = (int64_t)(stat.queued_ns - task->queued_total_ns);
    int64_t room_ns = life_ns - (int64_t)task->queued_ns - runner->run_ns;

    if (had_totals)
        value_add(&values[THREAD_PREEMPTED_NS], MAX(0, MIN(more_ns, room_ns)));
    if (!had_totals || more_ns > 0)
        task->queued_total_ns = stat.queued_ns;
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

static void split_by_samples(const struct proc_poll_entry *runner, int64_t *values)
{
    const struct task *task = runner->task;
    double weight = (double)task->user_weight + (double)task->system_weight;

    if (weight > 0) {
        values[THREAD_USER_NS] =
            (int64_t)((double)runner->run_ns * ((double)task->user_weight / weight));
        values[THREAD_SYSTEM_NS] = runner->run_ns - values[THREAD_USER_NS];
    }
}

static void fill_row(struct proc_poll *proc_poll, struct proc_poll_entry *runner, size_t rank,
                     uint64_t end_ns, bool samples_follow_time)
{
    struct tasks *tasks = proc_poll->tasks;
    struct task *task = runner->task;
    bool has_switches =
        proc_poll->sched->mode != SWITCHES_OFF && proc_poll->sched->mode_ns < end_ns;
    bool can_ask = tasks->proc->is_present && task_is_real(task) && !task->exit_ns;
    bool has_moved = runner->run_ns || task->queued_ns;
    bool is_read = can_ask && rank < READ_LIMIT && (has_moved || task->state_letter == 'R');
    int64_t values[ROW_VALUES];

    values_clear(values, ROW_VALUES);
    if (task_is_real(task) && (has_switches || task->queued_ns || !has_moved))
        values[THREAD_PREEMPTED_NS] = (int64_t)task->queued_ns;
    task->queued_total_ns += task->queued_ns;
    if (is_read) {
        read_stat(tasks, task, values);
        read_schedstat(proc_poll, runner, end_ns, values);
    } else if (has_moved) {
        task->has_times = task->has_sched_totals = false;
        task->state_letter = 0;
    }
    if (can_ask && rank < PRIORITY_LIMIT && (rank >= READ_LIMIT || !has_moved))
        task_read_scheduling(tasks, task);
    if (task->may_stray)
        values[THREAD_PREEMPTED_NS] = MISSING;
    if (samples_follow_time)
        split_by_samples(runner, values);
    if (task->priority.is_known) {
        values[THREAD_PRIORITY] = task->priority.level;
        values[THREAD_NICE] = task->priority.nice;
    }
    values[THREAD_STATE] = task_is_real(task) ? state_letter(task) : MISSING;
    if (task->exit_ns)
        values[THREAD_EXIT_NS] = (int64_t)(task->exit_ns + tasks->builder->wall_offset_ns);
    task->queued_ns = task->user_weight = task->system_weight = 0;
    if (is_read && task->state_letter && task->state_letter != 'R')
        sched_saw_asleep(proc_poll->sched, task, end_ns);

    /* Under its latest name, and last, as that is the one that the model shows. */
    values_merge(ENTITY_THREAD,
                 builder_values(tasks->builder, ENTITY_THREAD, task_id(tasks, task), runner->cpu),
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
    find_runners(proc_poll);
    add_sleepers(proc_poll);
    vec_sort(&proc_poll->runners, busiest_first);
    if (tasks->proc->is_present)
        proc_poll_processes(proc_poll, end_ns);
    for (size_t i = 0; i < proc_poll->runners.count; i++)
        fill_row(proc_poll, &proc_poll->runners.items[i], i, end_ns, samples_follow_time);
    restamp_slices(tasks);
}
