#include "collect/tasks/accounting.h"

#include "base/clock.h"
#include "collect/tasks/reconcile.h"
#include "collect/tasks/target.h"

#include <sys/param.h>

/* Threads that are read in full at each flush, and at most: on a saturated CPU, or after gaps. */
#define READ_USUAL 128
#define READ_LIMIT 1024

#define CROWD 256 /* of a process with more threads, each is first read once it has run */
#define SATURATED_PERCENT 90

void accounting_init(struct task_accounting *accounting, struct sched *sched)
{
    *accounting = (struct task_accounting){
        .tasks = sched->tasks,
        .sched = sched,
        .usages.tasks = sched->tasks,
    };
}

void accounting_fini(struct task_accounting *accounting)
{
    usages_fini(&accounting->usages);
    vec_free(&accounting->counters);
    vec_free(&accounting->cpus);
}

void accounting_begin(struct task_accounting *accounting)
{
    struct tasks *tasks = accounting->tasks;
    bool is_uncharged = accounting->charged == CHARGED_NONE;
    struct thread_list list = {.crowd = CROWD};
    struct process_readings readings = {0};
    size_t count = 0;

    accounting->begun_ns = tasks->builder->start_ns;
    if (!tasks->proc->is_present || (target_is_everything(tasks) && !is_uncharged))
        return;
    target_list_threads(tasks, &list);
    vec_each (thread, &list.threads)
        if (count++ < READ_LIMIT)
            thread_read_base(accounting, tasks_get(tasks, thread->pid, thread->tid, CPU_UNKNOWN));
    processes_read(accounting, &readings);
    reconcile_processes(accounting, &readings);
    tasks->has_met_elders = true;
    vec_free(&readings.list);
    vec_free(&list.threads);
}

static void find_cpu_loads(struct task_accounting *accounting)
{
    accounting->cpus.count = 0;
    vec_each (row, &builder_interval(accounting->tasks->builder)->tables[ENTITY_CPU].rows) {
        const int64_t *value = row->value;

        if ((size_t)row->cpu >= accounting->cpus.count)
            vec_resize(&accounting->cpus, (size_t)row->cpu + 1);
        if (value[CPU_BUSY_NS] == MISSING)
            continue;
        accounting->cpus.items[row->cpu] = (struct cpu_load){
            .is_saturated = 100 * value[CPU_BUSY_NS] >= SATURATED_PERCENT * value[CPU_ONLINE_NS],
            .steal_ns = MAX(value[CPU_STEAL_NS], 0),
        };
    }
}

/* What the records gave is accounted for. */
static void book(const struct task_usage *usage)
{
    struct task *task = usage->task;

    for (enum resource i = 0; i < RESOURCE_COUNT; i++) {
        if (task->totals.accounted[i] != MISSING)
            task->totals.accounted[i] += usage->used[i];
        if (i < PROCESS_RESOURCES && task_is_real(task))
            task->process->account.own.used[i] += usage->used[i];
    }
    if (task->totals.queued_accounted_ns != MISSING)
        task->totals.queued_accounted_ns += (int64_t)task->queued_ns;
}

/* Without a row, a thread may still have waited for a CPU. Of a wake-up there is no record. */
static bool may_have_waited(const struct task_accounting *accounting, const struct task *task)
{
    if (!task->is_target || !task_is_real(task) || task->exit_ns)
        return false;
    return task->queued_ns || task->state == TASK_NEW || task->totals.was_runnable ||
           (task->totals.read_ns && tasks_show_asleep(accounting->tasks, task) &&
            cpu_load_of(accounting, task->cpu).is_saturated);
}

static void reconcile_threads(struct task_accounting *accounting)
{
    struct usages *usages = &accounting->usages;
    size_t runners = usages->list.count;
    size_t read = 0;

    for (size_t i = 0; i < runners && read < READ_LIMIT; i++) {
        struct task *task = usages->list.items[i].task;
        bool reads_counts = read < READ_USUAL || accounting->has_gaps;

        if (reads_counts || cpu_load_of(accounting, usages->list.items[i].cpu).is_saturated)
            reconcile_thread(accounting, task,
                             reads_counts || task->totals.was_runnable ||
                                 task->state == TASK_UNKNOWN);
        read += task->totals.read_ns >= accounting->end_ns;
    }
    /* From another place each time, so that all get their turn. */
    for (size_t i = 0, count = accounting->tasks->all.count; i < count; i++) {
        struct task *task =
            accounting->tasks->all.items[(i + accounting->tasks->flushes * READ_LIMIT) % count];
        struct proc_stat stat;

        if (read >= READ_LIMIT || task->totals.read_ns >= accounting->end_ns ||
            !may_have_waited(accounting, task) ||
            (usages_have(usages, task) && usages_get(usages, task)->last_row))
            continue;
        if (task->totals.was_runnable || task->queued_ns ||
            (accounting->tasks->proc->read_stat(&stat, task->process->pid, task->tid) &&
             stat.state == 'R'))
            reconcile_thread(accounting, task, true);
        read++;
    }
    vec_each (usage, &usages->list)
        usage->task->process->account.own.exit_path_ns += thread_exit_path_ns(usage);
}

/* Where there are gaps, no record may tell of an exit. */
static void end_vanished_threads(struct task_accounting *accounting)
{
    struct tasks *tasks = accounting->tasks;

    vec_each (each, &tasks->all) {
        struct task *task = *each;
        const struct task_process *process = task->process;
        bool is_unlisted =
            process->listed_at_flush == tasks->flushes && task->listed_at_flush != tasks->flushes;

        if (task_is_real(task) && (process->account.is_reaped || is_unlisted))
            task_end(task, accounting->end_ns);
    }
}

/*
 * The CPUs' busy time that no thread has, give or take `noise_ns`. Where a CPU's records have gaps,
 * /proc/stat tells how much of those was not idle.
 */
static int64_t unclaimed_ns(const struct task_accounting *accounting, int64_t *noise_ns)
{
    const struct interval *interval = builder_interval(accounting->tasks->builder);
    int64_t busy_ns = 0;

    vec_each (row, &interval->tables[ENTITY_CPU].rows) {
        if (row->value[CPU_BUSY_NS] == MISSING)
            continue;
        busy_ns += row->value[CPU_BUSY_NS] - cpu_load_of(accounting, row->cpu).steal_ns;
        if (!sched_has_covered(accounting->sched, row->cpu))
            *noise_ns += (int64_t)proc_tick_ns();
    }
    vec_each (usage, &accounting->usages.list)
        if (usage->task->tid && usage->task != tasks_unattributed(accounting->tasks))
            busy_ns -= usage->used[RESOURCE_RUN_NS];
    return busy_ns;
}

static void charge_unattributed(struct task_accounting *accounting)
{
    struct tasks *tasks = accounting->tasks;
    struct usages *usages = &accounting->usages;
    struct task *task = tasks_unattributed(tasks);
    int64_t *amounts = accounting->unattributed;
    bool is_machine = target_is_everything(tasks) && accounting->charged != CHARGED_NONE;
    int64_t noise_ns = 0;
    int64_t busy_ns = unclaimed_ns(accounting, &noise_ns);
    /* A process that is found late brings a past that this interval cannot hold. */
    int64_t most_ns = (int64_t)(accounting->end_ns - tasks->builder->start_ns) *
                      (int64_t)MAX(accounting->cpus.count, 1);

    if (is_machine)
        amounts[RESOURCE_RUN_NS] = noise_ns && busy_ns > noise_ns ? busy_ns : 0;
    amounts[RESOURCE_RUN_NS] = MIN(amounts[RESOURCE_RUN_NS], most_ns);
    if (!amounts[RESOURCE_RUN_NS] && !amounts[RESOURCE_FAULTS] && !usages_have(usages, task))
        return;

    struct task_usage *usage = usages_get(usages, task);

    for (enum resource i = 0; i < PROCESS_RESOURCES; i++)
        if (i == RESOURCE_RUN_NS || amounts[i] > usage->used[i])
            usage_adjust(usages, usage, i, amounts[i] - usage->used[i]);
}

/* What is known of the waits of a thread that the kernel's totals did not tell of. */
static void settle_waits(const struct task_accounting *accounting, struct task_usage *usage)
{
    const struct sched *sched = accounting->sched;
    struct task *task = usage->task;
    bool has_switches = sched->mode != SWITCHES_OFF && sched->mode_ns < accounting->end_ns;

    if (!task_is_real(task) || usage->queued_ns != MISSING)
        return;
    /* The waits of this interval must not turn up in the next one that is read. */
    if (task->totals.read_ns < accounting->end_ns)
        task->totals.queued_accounted_ns = MISSING;

    int64_t life_ns = thread_life_ns(accounting, task);
    int64_t recorded_ns = (int64_t)task->queued_ns;

    if (accounting->has_gaps || cpu_load_of(accounting, usage->cpu).is_saturated)
        usage->unknown_ns = MAX(0, life_ns - usage->used[RESOURCE_RUN_NS] - recorded_ns);
    /* The records give only a lower bound, which says little if more is unknown. */
    if ((has_switches || recorded_ns) &&
        usage->unknown_ns <= MAX(recorded_ns, life_ns / NOISE_PARTS))
        usage->queued_ns = recorded_ns;
}

static void judge(struct task_accounting *accounting)
{
    int64_t *verdict = &builder_interval(accounting->tasks->builder)->health[HEALTH_ACCOUNTING];
    int64_t run_ns = 0;

    vec_each (usage, &accounting->usages.list) {
        run_ns += usage->task->tid ? usage->used[RESOURCE_RUN_NS] : 0;
        for (enum resource i = RESOURCE_FAULTS; i < RESOURCE_COUNT; i++)
            if (accounting->has_gaps && !usage->is_checked)
                usage_mark(&accounting->usages, usage, i, true);
    }
    if (*verdict == ACCOUNTING_EXACT &&
        (accounting->has_gaps || accounting->unattributed[RESOURCE_RUN_NS] > run_ns / NOISE_PARTS))
        *verdict = ACCOUNTING_ESTIMATED;
}

static void reconcile(struct task_accounting *accounting)
{
    struct tasks *tasks = accounting->tasks;
    struct process_readings readings = {0};

    accounting->has_gaps = accounting->charged != CHARGED_ALL || tasks_have_detached(tasks) ||
                           accounting->sched->loss_ns >= tasks->builder->start_ns;
    memset(accounting->exit_paths, 0, sizeof accounting->exit_paths);
    memset(accounting->unattributed, 0, sizeof accounting->unattributed);
    find_cpu_loads(accounting);
    vec_each (usage, &accounting->usages.list)
        book(usage);
    if (accounting->has_gaps &&
        (!target_is_everything(tasks) || accounting->charged == CHARGED_NONE))
        target_find_processes(tasks);
    processes_read(accounting, &readings);
    reconcile_threads(accounting);
    reconcile_processes(accounting, &readings);
    vec_free(&readings.list);
    if (accounting->has_gaps)
        end_vanished_threads(accounting);
    for (enum resource i = 0; i < PROCESS_RESOURCES; i++)
        accounting->unattributed[i] +=
            threads_share(accounting, NULL, i, accounting->exit_paths[i]);
    charge_unattributed(accounting);
    judge(accounting);
    vec_each (each, &accounting->counters)
        usages_copy_to(&accounting->usages, each->resource, each->counter);
}

void accounting_flush(struct task_accounting *accounting, uint64_t end_ns)
{
    accounting->end_ns = end_ns;
    usages_gather(&accounting->usages);
    if (accounting->tasks->proc->is_present)
        reconcile(accounting);
    vec_each (usage, &accounting->usages.list)
        settle_waits(accounting, usage);
    accounting->counters.count = 0;
}
