/*
 * Checks what a process's threads were charged against the process's totals, which keep those of
 * ended threads, and what its ended children were charged against its totals for children.
 */
#include "base/clock.h"
#include "collect/tasks/reconcile.h"
#include "collect/tasks/registry.h"
#include "collect/tasks/target.h"

#include <sys/param.h>

/* On the whole machine, the CPUs' busy time bounds what the other processes can lack. */
#define MACHINE_READ_LIMIT 256

static const struct {
    int64_t noise;   /* a smaller debt waits, unless the records have gaps */
    int64_t carried; /* a surplus up to this stays, to offset later debts */
} bounds[PROCESS_RESOURCES] = {
    [RESOURCE_RUN_NS] = {2 * NS_PER_MS, 40 * NS_PER_MS},
    [RESOURCE_FAULTS] = {200, 200},
};

static void rebase(struct process_totals *totals)
{
    for (enum resource i = 0; i < PROCESS_RESOURCES; i++)
        totals->accounted[i] = MISSING;
}

void process_pass_totals_on(struct task_process *process)
{
    struct process_account *account = &process->account;
    struct task_process *parent = process->parent;

    while (parent && parent->account.is_reaped)
        parent = parent->parent;
    if (parent) {
        struct process_totals *heir = &parent->account.children;

        heir->exit_path_ns += account->own.exit_path_ns + account->children.exit_path_ns;
        for (enum resource i = 0; i < PROCESS_RESOURCES; i++) {
            if (account->own.accounted[i] == MISSING || account->children.accounted[i] == MISSING ||
                !process->passes_filters)
                heir->accounted[i] = MISSING;
            else if (heir->accounted[i] != MISSING)
                heir->accounted[i] += account->own.accounted[i] + account->own.used[i] +
                                      account->children.accounted[i];
        }
    }
    *account = process_account_from(0);
    account->is_reaped = true;
}

static struct process_reading read_process(struct task_accounting *accounting,
                                           struct task_process *process, bool reads_stat)
{
    const struct proc_ops *proc = accounting->tasks->proc;
    struct process_account *account = &process->account;
    struct process_reading reading = {process, 0, {MISSING, MISSING}, {MISSING, MISSING}};
    struct proc_stat stat;
    uint64_t clock_ns;

    if (account->is_reaped || process->is_replaced || !proc->read_clock(&clock_ns, process->pid))
        return reading;
    reading.read_ns = proc->now_ns();
    /* It has to run to fault, or to wait for a child. */
    if ((int64_t)clock_ns == account->clock_ns || !reads_stat)
        return reading;
    if (!proc->read_process_stat(&stat, process->pid) ||
        proc_started_after(&stat, process->alive_ns)) {
        /* It has gone, and another may have its pid. */
        if (accounting->has_gaps && process_has_lost_pid(accounting->tasks, process))
            tasks_get_present_process(accounting->tasks, process->pid);
        reading.read_ns = 0;
        return reading;
    }
    account->clock_ns = reading.own[RESOURCE_RUN_NS] = (int64_t)clock_ns;
    reading.own[RESOURCE_FAULTS] = (int64_t)stat.faults;
    reading.children[RESOURCE_RUN_NS] = (int64_t)stat.children_run_ns;
    reading.children[RESOURCE_FAULTS] = (int64_t)stat.children_faults;
    return reading;
}

void processes_read(struct task_accounting *accounting, struct process_readings *readings)
{
    const struct tasks *tasks = accounting->tasks;
    bool reads_all = !target_is_everything(tasks) || accounting->charged == CHARGED_NONE;
    size_t count = 0;

    /* The list may grow meanwhile. */
    for (size_t i = 0; i < tasks->processes.count; i++) {
        struct task_process *process = tasks->processes.items[i];

        if (process->pid <= 0)
            continue;
        if (!process->passes_filters || (tasks->filter.has_chosen && !process->is_chosen)) {
            /* A child outside the target is in its parent's totals all the same. */
            if (process->has_exited && process->parent)
                rebase(&process->parent->account.children);
            continue;
        }
        if (!reads_all && !process->was_active && !process->has_exited)
            continue;
        vec_push(&readings->list,
                 read_process(accounting, process, reads_all || count < MACHINE_READ_LIMIT));
        count += vec_last(&readings->list)->own[RESOURCE_RUN_NS] != MISSING;
    }
}

/* What the kernel has beyond the rows; 0 if that is not known. */
static int64_t debt_of(const struct task_accounting *accounting,
                       const struct process_reading *reading, bool is_children,
                       enum resource resource)
{
    const struct process_account *account = &reading->process->account;
    const struct process_totals *totals = is_children ? &account->children : &account->own;
    int64_t total = (is_children ? reading->children : reading->own)[resource];

    if (total == MISSING || totals->accounted[resource] == MISSING)
        return 0;

    int64_t debt = total - totals->accounted[resource] - totals->used[resource] -
                   totals->owed_by_threads[resource];

    /* The reading is later than the flush, so part of it is the next interval's. */
    if (resource == RESOURCE_RUN_NS && debt > 0) {
        double late_ns = (double)(reading->read_ns - accounting->end_ns);
        double length_ns = (double)(reading->read_ns - accounting->tasks->builder->start_ns);

        debt -=
            MIN(debt, (int64_t)(MAX((double)debt / length_ns, !accounting->has_gaps) * late_ns));
    }
    return debt;
}

static int64_t noise_of(const struct task_accounting *accounting,
                        const struct process_totals *totals, enum resource resource)
{
    return accounting->has_gaps ? 0 : bounds[resource].noise + totals->used[resource] / NOISE_PARTS;
}

/* Records miss the faults that the kernel takes for a thread, and those are without bound. */
static int64_t exit_path_of(const struct task_accounting *accounting,
                            const struct process_totals *totals, enum resource resource)
{
    if (accounting->has_gaps || !totals->exit_path_ns)
        return 0;
    return resource == RESOURCE_RUN_NS ? totals->exit_path_ns + 2 * (int64_t)proc_tick_ns()
                                       : INT64_MAX / 2;
}

/* Takes in a thread that we do not hold only if it has run. Otherwise gives NULL, and notes it. */
static struct task *take_in_if_run(struct task_accounting *accounting, struct task_process *process,
                                   int tid, struct map *sleepers)
{
    struct tasks *tasks = accounting->tasks;
    const struct map_entry *before = map_find(&process->sleepers, (uint32_t)tid);
    uint64_t start_ns = tasks->builder->start_ns;
    struct proc_schedstat now;
    struct proc_stat stat;

    if (tasks->proc->read_schedstat(&now, process->pid, tid) &&
        (before ? now.run_ns <= before->value
                : !accounting->end_ns || (tasks->proc->read_stat(&stat, process->pid, tid) &&
                                          !proc_started_after(&stat, start_ns - proc_tick_ns())))) {
        map_insert(sleepers, (uint32_t)tid)->value = now.run_ns;
        return NULL;
    }

    struct task *task = tasks_get_present(tasks, process, tid);

    if (before) {
        task->totals.accounted[RESOURCE_RUN_NS] = task->totals.run_ns = (int64_t)before->value;
        task->totals.read_ns = start_ns;
    }
    return task;
}

/* Reads the threads that have not been, and marks those that are still there. */
static void search_threads(struct task_accounting *accounting, struct task_process *process)
{
    struct tasks *tasks = accounting->tasks;
    struct id_list tids = {0};
    struct map sleepers = {0};

    tasks->proc->list_threads(&tids, process->pid);
    process->listed_at_flush = tids.ids.count && accounting->end_ns ? tasks->flushes : 0;
    vec_each (tid, &tids.ids) {
        struct task *task = tasks_find(tasks, *tid)
                                ? tasks_get_present(tasks, process, *tid)
                                : take_in_if_run(accounting, process, *tid, &sleepers);

        if (task && accounting->end_ns) {
            task->listed_at_flush = tasks->flushes;
            reconcile_thread_if_run(accounting, task);
        }
    }
    map_fini(&process->sleepers);
    process->sleepers = sleepers;
    vec_free(&tids.ids);
}

/* Threads that ended unread have only an estimate of their last stretch, which may be too long. */
static void take_back_surplus(struct task_accounting *accounting,
                              const struct process_reading *reading, bool is_children)
{
    struct process_account *account = &reading->process->account;
    struct process_totals *totals = is_children ? &account->children : &account->own;
    int64_t surplus_ns = -debt_of(accounting, reading, is_children, RESOURCE_RUN_NS) -
                         (is_children ? (int64_t)proc_tick_ns() : bounds[RESOURCE_RUN_NS].noise);

    /* A large one among the children is more likely an orphan's time. */
    if (surplus_ns <= 0 || !totals->exit_path_ns || accounting->tasks->filter.cpus ||
        (is_children && surplus_ns > 2 * bounds[RESOURCE_RUN_NS].carried))
        return;
    totals->used[RESOURCE_RUN_NS] -=
        surplus_ns + threads_share(accounting, is_children ? NULL : reading->process,
                                   RESOURCE_RUN_NS, -surplus_ns);
}

static bool needs_search(const struct task_accounting *accounting,
                         const struct process_reading *reading)
{
    const struct process_totals *own = &reading->process->account.own;

    if (reading->own[RESOURCE_RUN_NS] == MISSING)
        return false;
    if (accounting->charged == CHARGED_NONE)
        return true;
    for (enum resource i = 0; i < PROCESS_RESOURCES && !accounting->tasks->filter.cpus; i++)
        if (debt_of(accounting, reading, false, i) >
            exit_path_of(accounting, own, i) + bounds[i].noise + noise_of(accounting, own, i))
            return true;
    return false;
}

static void settle(struct task_accounting *accounting, const struct process_reading *reading,
                   bool is_children, enum resource resource)
{
    struct process_account *account = &reading->process->account;
    struct process_totals *totals = is_children ? &account->children : &account->own;
    int64_t total = (is_children ? reading->children : reading->own)[resource];
    int64_t *accounted = &totals->accounted[resource];
    int64_t debt = debt_of(accounting, reading, is_children, resource);
    int64_t exit_path = MAX(MIN(debt, exit_path_of(accounting, totals, resource)), 0);
    int64_t noise = noise_of(accounting, totals, resource);

    /* The children's time is in ticks, for user and system each. */
    if (is_children && resource == RESOURCE_RUN_NS && noise)
        noise += 2 * (int64_t)proc_tick_ns();

    int64_t unattributed = debt - exit_path > noise ? debt - exit_path : 0;

    /* Its totals are of all CPUs. */
    if (*accounted == MISSING || accounting->tasks->filter.cpus) {
        *accounted = total;
        return;
    }
    *accounted += totals->used[resource] + exit_path + unattributed;
    if (is_children)
        accounting->exit_paths[resource] += exit_path;
    else
        unattributed += threads_share(accounting, reading->process, resource, exit_path);
    accounting->unattributed[resource] += unattributed;
    if (total == MISSING)
        return;

    /*
     * An orphan's totals never reach the parent that we credited. Those of a child that is reaped
     * while we read do, by the next reading.
     */
    int64_t surplus = MAX(*accounted - total - bounds[resource].carried, 0);
    int64_t forgiven = MIN(surplus, totals->surplus[resource]);

    *accounted -= forgiven;
    totals->surplus[resource] = surplus - forgiven;
}

static void begin_interval(struct process_totals *totals)
{
    memset(totals->used, 0, sizeof totals->used);
    memset(totals->owed_by_threads, 0, sizeof totals->owed_by_threads);
    totals->exit_path_ns = 0;
}

void reconcile_processes(struct task_accounting *accounting,
                         const struct process_readings *readings)
{
    for (size_t i = readings->list.count; i-- > 0;)
        if (!readings->list.items[i].read_ns)
            process_pass_totals_on(readings->list.items[i].process);
    vec_each (reading, &readings->list) {
        struct process_account *account = &reading->process->account;

        if (needs_search(accounting, reading))
            search_threads(accounting, reading->process);
        if (accounting->has_gaps) {
            take_back_surplus(accounting, reading, false);
            take_back_surplus(accounting, reading, true);
        }
        for (enum resource i = 0; i < PROCESS_RESOURCES; i++) {
            settle(accounting, reading, false, i);
            if (reading->children[i] != MISSING)
                settle(accounting, reading, true, i);
        }
        begin_interval(&account->own);
        begin_interval(&account->children);
    }
}
