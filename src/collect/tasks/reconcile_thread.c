/* Checks a thread's rows against its own totals in /proc. */
#include "base/clock.h"
#include "collect/tasks/reconcile.h"
#include "collect/tasks/registry.h"

#include <sys/param.h>

/* The total of a thread that is running is brought up to date at the scheduler's ticks. */
#define STALE_NS ((int64_t)(10 * NS_PER_MS))

/* Bounds on what the kernel charges a thread and its own records do not show. */
#define THREAD_EXIT_PATH_NS 300000
#define PROCESS_EXIT_PATH_NS 2000000
#define UNMAP_NS 2000 /* for each page that it has faulted in */
#define SWITCH_PATH_NS 20000

/* Records miss the faults that the kernel takes for a thread, as in each exec. */
#define EXEC_FAULTS 32
#define FAULT_PARTS 16

struct thread_reading {
    uint64_t read_ns;
    int64_t totals[RESOURCE_COUNT]; /* like the next three, MISSING if not read */
    int64_t queued_ns;
    int64_t arrivals;
    int64_t sleeps;
    bool has_stat;
    struct proc_stat stat;
};

int64_t thread_life_ns(const struct task_accounting *accounting, const struct task *task)
{
    uint64_t from_ns = MAX(task->birth_ns, accounting->tasks->builder->start_ns);
    uint64_t to_ns = task->exit_ns ? MIN(task->exit_ns, accounting->end_ns) : accounting->end_ns;

    return to_ns > from_ns ? (int64_t)(to_ns - from_ns) : 0;
}

int64_t thread_exit_path_ns(const struct task_usage *usage)
{
    const struct task *task = usage->task;
    int64_t faults = MAX(task->process->account.own.accounted[RESOURCE_FAULTS], 0) +
                     usage->used[RESOURCE_FAULTS];

    if (!task_is_real(task) || usage->is_checked || !(task->exit_ns || task->is_ending))
        return 0;
    return usage->used[RESOURCE_RUN_NS] / NOISE_PARTS +
           usage->used[RESOURCE_SWITCHES] * SWITCH_PATH_NS +
           (task->tid == task->process->pid ? PROCESS_EXIT_PATH_NS + faults * UNMAP_NS
                                            : THREAD_EXIT_PATH_NS);
}

static int64_t weight_of(const struct task_usage *usage, const struct task_process *process,
                         enum resource resource, int64_t amount)
{
    const struct task_process *own = usage->task->process;
    int64_t path_ns = thread_exit_path_ns(usage);

    if (!path_ns || (process ? own != process : !own->account.is_reaped))
        return 0;
    if (amount < 0)
        return usage->used[resource];
    if (resource == RESOURCE_RUN_NS)
        return path_ns;
    return 1 + usage->used[resource] / FAULT_PARTS +
           (!process && own->has_execed ? EXEC_FAULTS : 0);
}

int64_t threads_share(struct task_accounting *accounting, const struct task_process *process,
                      enum resource resource, int64_t amount)
{
    struct usages *usages = &accounting->usages;
    int64_t weights = 0;
    int64_t left = amount;

    if (!amount)
        return 0;
    vec_each (usage, &usages->list)
        weights += weight_of(usage, process, resource, amount);
    vec_each (usage, &usages->list) {
        int64_t weight = weight_of(usage, process, resource, amount);

        if (!weight)
            continue;

        int64_t part = (int64_t)((double)left * ((double)weight / (double)weights));

        weights -= weight;
        left -= usage_adjust(usages, usage, resource, part);
        if (resource == RESOURCE_FAULTS && part > 1 + usage->used[resource] / NOISE_PARTS)
            usage_mark(usages, usage, resource, true);
    }
    return left;
}

/* A process's first thread can be read until it is reaped. */
static bool may_be_read(const struct tasks *tasks, const struct task *task)
{
    return task_is_real(task) && !task->process->account.is_reaped &&
           (!task->exit_ns ||
            (task->tid == task->process->pid && tasks_find(tasks, task->tid) == task));
}

/* False if it is gone, or its number is another's. */
static bool read_thread(const struct tasks *tasks, const struct task *task, bool reads_counts,
                        struct thread_reading *reading)
{
    const struct proc_ops *proc = tasks->proc;
    struct proc_schedstat schedstat;
    struct proc_status status;
    bool has_schedstat = proc->read_schedstat(&schedstat, task->process->pid, task->tid);

    *reading = (struct thread_reading){
        .read_ns = proc->now_ns(),
        .totals = {has_schedstat ? (int64_t)schedstat.run_ns : MISSING, MISSING, MISSING},
        .queued_ns = has_schedstat ? (int64_t)schedstat.queued_ns : MISSING,
        .arrivals = has_schedstat ? (int64_t)schedstat.arrivals : MISSING,
        .sleeps = MISSING,
    };
    if (has_schedstat && !reads_counts)
        return true;
    reading->has_stat = proc->read_stat(&reading->stat, task->process->pid, task->tid);
    if (!reading->has_stat || proc_started_after(&reading->stat, task->alive_ns))
        return false;
    if (!has_schedstat)
        reading->totals[RESOURCE_RUN_NS] =
            (int64_t)(reading->stat.user_ns + reading->stat.system_ns);
    reading->totals[RESOURCE_FAULTS] = (int64_t)reading->stat.faults;
    if (reads_counts && proc->read_status(&status, task->tid)) {
        reading->totals[RESOURCE_SWITCHES] = status.switches;
        reading->sleeps = status.sleeps;
    }
    return true;
}

/* Keeps the reading, and makes it the base of each figure that has none. */
static void keep(struct thread_totals *totals, const struct thread_reading *reading,
                 uint64_t since_ns)
{
    totals->base_lag_ns =
        totals->accounted[RESOURCE_RUN_NS] == MISSING ? reading->read_ns - since_ns : 0;
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        if (totals->accounted[i] == MISSING)
            totals->accounted[i] = reading->totals[i];
    if (totals->queued_accounted_ns == MISSING)
        totals->queued_accounted_ns = reading->queued_ns;
    totals->read_ns = reading->read_ns;
    totals->run_ns = reading->totals[RESOURCE_RUN_NS];
    totals->arrivals = reading->arrivals;
    if (reading->has_stat) {
        totals->sleeps = reading->sleeps;
        totals->was_runnable = reading->stat.state == 'R';
    }
}

void thread_read_base(struct task_accounting *accounting, struct task *task)
{
    struct thread_reading reading;

    if (!read_thread(accounting->tasks, task, true, &reading))
        return;
    task->totals = thread_totals_from(MISSING);
    keep(&task->totals, &reading, accounting->begun_ns);
    task->cpu = reading.stat.cpu;
}

static void pay(struct task_accounting *accounting, struct task_usage *usage,
                enum resource resource, int64_t amount)
{
    amount = usage_adjust(&accounting->usages, usage, resource, amount);
    usage->task->totals.accounted[resource] += amount;
    if (resource < PROCESS_RESOURCES)
        usage->task->process->account.own.used[resource] += amount;
}

static void reconcile_run(struct task_accounting *accounting, struct task_usage *usage,
                          const struct thread_reading *reading)
{
    struct task *task = usage->task;
    struct thread_totals *totals = &task->totals;
    int64_t *accounted_ns = &totals->accounted[RESOURCE_RUN_NS];
    int64_t total_ns = reading->totals[RESOURCE_RUN_NS];
    uint64_t since_ns = MAX(totals->read_ns, task->birth_ns);
    double share = (double)(total_ns - totals->run_ns) / (double)(reading->read_ns + 1 - since_ns);
    bool may_be_running = task->state != TASK_QUEUED && task->state != TASK_BLOCKED &&
                          (!reading->has_stat || reading->stat.state == 'R');

    /* The records have what it ran before the base was read. */
    *accounted_ns -= MAX(0, MIN(*accounted_ns - total_ns, (int64_t)totals->base_lag_ns));

    /* The reading is later than the flush, so part of it is the next interval's. */
    int64_t ahead_ns =
        task->exit_ns ? 0
                      : (int64_t)((double)(reading->read_ns - accounting->end_ns) * MIN(share, 1));
    int64_t debt_ns = total_ns - *accounted_ns;
    int64_t due_ns = debt_ns > 0 ? MAX(debt_ns - ahead_ns, 0)
                                 : MIN(debt_ns + (may_be_running ? STALE_NS : 0), 0);
    int64_t room_ns = thread_life_ns(accounting, task) - usage->used[RESOURCE_RUN_NS];

    /* A CPU without ticks leaves the total of a thread that never switches far behind. */
    if (!accounting->has_gaps && may_be_running && reading->arrivals == totals->arrivals)
        due_ns = MAX(due_ns, -cpu_load_of(accounting, usage->cpu).steal_ns);
    if (task->exit_ns)
        room_ns += thread_exit_path_ns(usage);

    int64_t before_ns = *accounted_ns;

    pay(accounting, usage, RESOURCE_RUN_NS, MIN(due_ns, MAX(room_ns, 0)));

    /* What this interval cannot hold is not put into later ones. */
    int64_t unpaid_ns = due_ns - (*accounted_ns - before_ns);

    *accounted_ns += unpaid_ns - MAX(MIN(unpaid_ns, STALE_NS), -STALE_NS);
    task->process->account.own.owed_by_threads[RESOURCE_RUN_NS] += total_ns - *accounted_ns;
}

/*
 * Switch records miss the wait for a CPU after a wake-up, which the kernel's total has. That total
 * in turn lacks a wait in progress, which is taken for an average one until it has ended. The rest
 * of the time is blocked only where nothing speaks against it.
 */
static void reconcile_waits(struct task_accounting *accounting, struct task_usage *usage,
                            const struct thread_reading *reading)
{
    const struct task *task = usage->task;
    struct thread_totals *totals = &usage->task->totals;
    bool is_runnable = reading->has_stat && reading->stat.state == 'R';
    bool is_awake = task->state == TASK_RUNNING || task->state == TASK_QUEUED;
    int64_t recorded_ns = (int64_t)task->queued_ns;
    int64_t off_ns = MAX(thread_life_ns(accounting, task) - usage->used[RESOURCE_RUN_NS], 0);
    int64_t more_ns = reading->queued_ns - totals->queued_accounted_ns;
    int64_t queued_ns = MIN(recorded_ns + MAX(more_ns, 0), off_ns);
    int64_t arrivals = reading->arrivals - totals->arrivals;

    usage->unknown_ns = 0;
    if (is_runnable && totals->was_runnable && reading->sleeps == totals->sleeps)
        queued_ns = off_ns;
    else if (is_runnable && !is_awake && arrivals > 0)
        queued_ns = MIN(queued_ns + queued_ns / arrivals, off_ns);
    else if (is_runnable && !is_awake)
        usage->unknown_ns = off_ns - queued_ns;
    usage->queued_ns = queued_ns;
    totals->queued_accounted_ns += queued_ns - recorded_ns;
    if (totals->queued_accounted_ns < reading->queued_ns || !(is_runnable || is_awake))
        totals->queued_accounted_ns = reading->queued_ns;
}

/* One that no record told of may still be young enough to have all its totals in this interval. */
static void take_birth_as_base(const struct task_accounting *accounting,
                               const struct task_usage *usage, const struct thread_reading *reading)
{
    struct task *task = usage->task;
    uint64_t start_ns = accounting->tasks->builder->start_ns;

    if (task->totals.read_ns || task->totals.accounted[RESOURCE_RUN_NS] != MISSING ||
        task->birth_ns || !reading->has_stat ||
        !proc_started_after(&reading->stat, start_ns - proc_tick_ns()))
        return;
    task->totals = thread_totals_from(0);
    task->totals.read_ns = start_ns;
    task->totals.was_runnable = false;
    task->totals.queued_accounted_ns = (int64_t)task->queued_ns;
    memcpy(task->totals.accounted, usage->used, sizeof usage->used);
}

static void reconcile_with(struct task_accounting *accounting, struct task *task,
                           const struct thread_reading *reading)
{
    struct tasks *tasks = accounting->tasks;
    struct thread_totals *totals = &task->totals;
    bool is_uncharged = accounting->charged == CHARGED_NONE;

    if (reading->has_stat && accounting->has_gaps)
        task_update(tasks, task, &reading->stat);
    if (reading->has_stat && (is_uncharged || !usages_have(&accounting->usages, task)))
        task->cpu = reading->stat.cpu;
    if (tasks->filter.cpus)
        task_read_scheduling(tasks, task);

    /* Its totals are of all CPUs. Without records, all go to the one that it ran on last. */
    bool is_in_view = is_uncharged ? tasks_watch_cpu(tasks, task->cpu) : !task->may_stray;

    /* In an exec, another thread may take over its number. */
    if (!task->is_target || !is_in_view || reading->totals[RESOURCE_RUN_NS] < totals->run_ns) {
        *totals = thread_totals_from(MISSING);
        keep(totals, reading, accounting->end_ns);
    }
    if (!task->is_target || (!is_in_view && !usages_have(&accounting->usages, task)))
        return;

    struct task_usage *usage = usages_get(&accounting->usages, task);

    usage->has_stat = reading->has_stat;
    usage->stat = reading->stat;
    if (totals->read_ns == reading->read_ns)
        return;
    take_birth_as_base(accounting, usage, reading);
    if (totals->accounted[RESOURCE_RUN_NS] != MISSING) {
        reconcile_run(accounting, usage, reading);
        usage->is_checked = true;
    }
    for (enum resource i = RESOURCE_FAULTS; i < RESOURCE_COUNT; i++) {
        if (totals->accounted[i] == MISSING || reading->totals[i] == MISSING)
            continue;
        pay(accounting, usage, i, reading->totals[i] - totals->accounted[i]);
        usage_mark(&accounting->usages, usage, i, false);
        totals->accounted[i] = reading->totals[i];
    }
    if (usage->is_checked && totals->queued_accounted_ns != MISSING &&
        reading->queued_ns != MISSING)
        reconcile_waits(accounting, usage, reading);
    keep(totals, reading, accounting->end_ns);
}

void reconcile_thread(struct task_accounting *accounting, struct task *task, bool reads_counts)
{
    struct thread_reading reading;

    if (!may_be_read(accounting->tasks, task))
        return;
    if (read_thread(accounting->tasks, task, reads_counts, &reading))
        reconcile_with(accounting, task, &reading);
    else
        task->is_ending = true;
}

void reconcile_thread_if_run(struct task_accounting *accounting, struct task *task)
{
    struct thread_reading reading;

    if (task->totals.read_ns >= accounting->end_ns ||
        !read_thread(accounting->tasks, task, false, &reading))
        return;
    if (!task->totals.read_ns || reading.totals[RESOURCE_RUN_NS] != task->totals.run_ns)
        reconcile_thread(accounting, task, true);
}
