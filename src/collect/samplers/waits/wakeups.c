#include "base/clock.h"
#include "base/hash.h"
#include "collect/samplers/waits/state.h"
#include "collect/tasks/reconcile.h"

#include <sys/param.h>

/* Reads of schedstat: for one thread, and for all after the first few of an interval. */
#define THREAD_READ_PERIOD_NS (20 * NS_PER_MS)
#define READS_IN_A_LIFE 16
#define READ_PERIOD_NS NS_PER_MS
#define FREE_READS 256

#define WHOLE_SHARE 0.9 /* sampled waits that have so much of the time off a CPU are all of it */
#define WELL_READ_SHARE 0.75 /* of its arrivals */
#define LACKING_PARTS 20     /* one part in so many of the waits is worth a notice */

/* One thread's held waits. */
struct held_thread {
    struct task *task;
    struct held_wait *items;
    size_t count;
    uint64_t sampled_ns;
    uint64_t polled_ns;
    uint64_t ended_ns;
};

static struct task_queue *queue_of(struct waits *waits, struct task *task)
{
    return &((struct task_wait *)sampler_slot(&waits->sampler, task))->queue;
}

void wakeups_hold(struct waits *waits, struct task *task, const struct sample *sample,
                  bool has_ended)
{
    struct wakeups *wakeups = &waits->wakeups;
    const struct task_wait *wait = sampler_slot(&waits->sampler, task);
    bool is_polled = !waits_are_sampled(waits);
    struct map_entry *entry =
        map_insert(&wakeups->indices, hash_pair(id_pair(sample->thread, sample->stack),
                                                id_pair((uint16_t)sample->cpu, is_polled)));

    if (!entry->value) {
        vec_push(&wakeups->held,
                 (struct held_wait){task, *sample, wait->callers, .is_polled = is_polled});
        entry->value = wakeups->held.count;
    } else {
        wakeups->held.items[entry->value - 1].sample.weight += sample->weight;
        wakeups->held.items[entry->value - 1].sample.count++;
    }
    if (has_ended)
        wakeups->held.items[entry->value - 1].wakeups++;
    else
        wakeups->held.items[entry->value - 1].open_ns += sample->weight;
}

void wakeups_note_reading(struct waits *waits, struct task *task,
                          const struct proc_schedstat *reading)
{
    struct task_queue *queue = queue_of(waits, task);
    bool is_young =
        task->birth_ns >= MAX(waits->wakeups.since_ns, waits->sampler.builder->start_ns);

    if (queue->read_ns ? reading->queued_ns < queue->last.queued_ns : !is_young)
        queue->base = *reading;
    queue->last = *reading;
    queue->read_ns = waits->sampler.tasks->proc->now_ns();
    if (reading->arrivals > queue->base.arrivals) {
        queue->mean_of = reading->arrivals - queue->base.arrivals;
        queue->mean_ns = (reading->queued_ns - queue->base.queued_ns) / queue->mean_of;
    }
}

static void read_within_budget(struct waits *waits, struct task *task, uint64_t time_ns)
{
    const struct proc_ops *proc = waits->sampler.tasks->proc;
    uint64_t start_ns = MIN(waits->sampler.builder->start_ns, time_ns);
    struct proc_schedstat reading;

    if (!proc->is_present || task->exit_ns ||
        waits->wakeups.reads >= FREE_READS + (time_ns - start_ns) / READ_PERIOD_NS)
        return;
    waits->wakeups.reads++;
    if (proc->read_schedstat(&reading, task->process->pid, task->tid))
        wakeups_note_reading(waits, task, &reading);
    else
        queue_of(waits, task)->tried_ns = proc->now_ns();
}

void wakeups_note_state(struct waits *waits, struct task *task, uint64_t time_ns)
{
    struct task_queue *queue = queue_of(waits, task);
    bool has_arrived = queue->is_off_cpu && task->state == TASK_RUNNING;

    queue->is_off_cpu = task->state != TASK_RUNNING && task->state != TASK_UNKNOWN;
    if (!has_arrived)
        return;
    queue->arrivals++;
    /* The younger it is, the sooner it may be gone. */
    if (time_ns >= MAX(queue->read_ns, queue->tried_ns) +
                       MIN(THREAD_READ_PERIOD_NS, (time_ns - task->birth_ns) / READS_IN_A_LIFE))
        read_within_budget(waits, task, time_ns);
}

/* Its time on the run queue that no record shows, by our own readings; 0 without any. */
static uint64_t estimate_queued_ns(struct waits *waits, struct task *task, uint64_t end_ns)
{
    struct task_queue *queue = queue_of(waits, task);

    if (queue->arrivals)
        read_within_budget(waits, task, end_ns);

    uint64_t queued_ns = queue->arrivals ? queue->mean_ns * queue->arrivals
                                         : queue->last.queued_ns - queue->base.queued_ns;

    return queued_ns - MIN(queued_ns, queue->recorded_ns);
}

static uint64_t room_in(const struct held_wait *held)
{
    return held->sample.weight - held->open_ns - held->queued_ns;
}

/* The same for each wake-up, as far as its waits are long enough. Gives what is left. */
static uint64_t share_by_wakeups(const struct held_thread *thread, uint64_t left_ns)
{
    while (left_ns) {
        uint64_t wakeups = 0;

        for (size_t i = 0; i < thread->count; i++)
            wakeups += room_in(&thread->items[i]) ? thread->items[i].wakeups : 0;
        if (!wakeups)
            break;

        uint64_t each_ns = howmany(left_ns, wakeups);

        for (struct held_wait *held = thread->items; held < thread->items + thread->count; held++) {
            uint64_t part_ns = MIN(MIN(each_ns * held->wakeups, room_in(held)), left_ns);

            held->queued_ns += part_ns;
            left_ns -= part_ns;
        }
    }
    return left_ns;
}

static void add_marked(struct waits *waits, struct sample sample, struct kept_id callers,
                       enum wait_kind kind, uint64_t weight)
{
    if (!weight)
        return;
    sample.stack = wait_stack(waits->sampler.builder, callers, kind);
    sample.weight = weight;
    builder_sample(waits->sampler.builder, &sample, 0);
}

/* Gives the end of the wait in progress another mark. Gives what is left. */
static uint64_t mark_open_wait(struct waits *waits, const struct held_thread *thread,
                               enum wait_kind kind, uint64_t left_ns)
{
    for (struct held_wait *held = thread->items; held < thread->items + thread->count; held++) {
        uint64_t part_ns = held->is_polled ? 0 : MIN(held->open_ns, left_ns);

        add_marked(waits, held->sample, held->callers, kind, part_ns);
        held->sample.weight -= part_ns;
        held->open_ns -= part_ns;
        left_ns -= part_ns;
    }
    return left_ns;
}

static void add_without_stack(struct waits *waits, struct task *task, uint64_t queued_ns)
{
    if (!queued_ns)
        return;

    struct sample sample = wait_sample(waits, task, 0);

    add_marked(waits, sample, (struct kept_id){0}, WAIT_PREEMPTED, queued_ns);
    task->needs_row = true;
}

/* A thread that has long been asleep is not looked at, and so is not seen to wake. */
static void trim_polled(const struct held_thread *thread, uint64_t excess_ns)
{
    double share = MIN((double)excess_ns / (double)(thread->polled_ns + 1), 1);

    for (struct held_wait *held = thread->items; held < thread->items + thread->count; held++)
        if (held->is_polled)
            held->sample.weight -= (uint64_t)((double)held->sample.weight * share);
}

static void divide_by_accounting(struct waits *waits, const struct held_thread *thread,
                                 const struct task_usage *usage)
{
    const struct task_accounting *accounting = waits->sampler.accounting;
    struct task *task = thread->task;
    bool is_runnable = usage->has_stat && usage->stat.state == 'R';
    int64_t life_ns = thread_life_ns(accounting, task);
    int64_t off_ns = MAX(life_ns - usage->used[RESOURCE_RUN_NS] - (int64_t)task->queued_ns, 1);
    uint64_t queued_ns = (uint64_t)MAX(usage->queued_ns - (int64_t)task->queued_ns, 0);
    uint64_t unknown_ns = is_runnable ? (uint64_t)usage->unknown_ns : 0;
    double watched =
        (double)(accounting->end_ns - MIN(waits->wakeups.since_ns, accounting->end_ns)) /
        (double)(life_ns + 1);
    double sampled = (double)thread->sampled_ns / (double)off_ns;

    /* It is on the queue now, since a time that is not known. */
    mark_open_wait(waits, thread, WAIT_OTHER, unknown_ns);

    uint64_t within_ns =
        sampled >= WHOLE_SHARE ? queued_ns : (uint64_t)((double)queued_ns * sampled);
    uint64_t watched_ns =
        watched >= WHOLE_SHARE ? queued_ns : (uint64_t)((double)queued_ns * watched);
    uint64_t beside_ns = watched_ns - MIN(within_ns, watched_ns);
    uint64_t left_ns = share_by_wakeups(thread, within_ns);
    int64_t excess_ns = (int64_t)(thread->sampled_ns + thread->polled_ns + beside_ns) - off_ns;

    if (is_runnable)
        left_ns = mark_open_wait(waits, thread, WAIT_PREEMPTED, left_ns);
    trim_polled(thread, MIN((uint64_t)MAX(excess_ns, 0), beside_ns));
    add_without_stack(waits, task, beside_ns + left_ns);
}

/* Gives how much of its waits may well have time on the run queue left in them. */
static uint64_t divide(struct waits *waits, const struct held_thread *thread, uint64_t end_ns)
{
    struct task_accounting *accounting = waits->sampler.accounting;
    struct task *task = thread->task;
    const struct task_usage *usage =
        accounting->end_ns == end_ns && usages_have(&accounting->usages, task)
            ? usages_get(&accounting->usages, task)
            : NULL;

    if (usage && usage->is_checked && task->totals.queued_accounted_ns != MISSING &&
        usage->queued_ns != MISSING) {
        divide_by_accounting(waits, thread, usage);
        return 0;
    }

    uint64_t queued_ns = estimate_queued_ns(waits, task, end_ns);

    if (thread->sampled_ns)
        share_by_wakeups(thread, queued_ns);
    else if (!waits_are_sampled(waits))
        add_without_stack(waits, task, queued_ns);

    const struct task_queue *queue = queue_of(waits, task);
    bool is_well_read = (double)queue->mean_of >= WELL_READ_SHARE * (double)queue->arrivals;

    return !is_well_read && usage && cpu_load_of(accounting, usage->cpu).is_saturated
               ? thread->ended_ns
               : 0;
}

static int by_task(const void *first, const void *second)
{
    const struct held_wait *a = first;
    const struct held_wait *b = second;

    return a->task != b->task ? COMPARE(a->task->key, b->task->key)
                              : COMPARE(a->sample.stack, b->sample.stack);
}

/* Notes in each task's slot where its waits begin. */
static void sort_held(struct waits *waits)
{
    vec_sort(&waits->wakeups.held, by_task);
    for (size_t i = waits->wakeups.held.count; i-- > 0;)
        queue_of(waits, waits->wakeups.held.items[i].task)->first_held = i + 1;
}

static struct held_thread waits_of(struct waits *waits, struct task *task)
{
    size_t first = queue_of(waits, task)->first_held;
    struct held_thread thread = {task,
                                 .items = waits->wakeups.held.items + (first ? first - 1 : 0)};

    for (; first && first + thread.count <= waits->wakeups.held.count &&
           thread.items[thread.count].task == task;
         thread.count++) {
        const struct held_wait *held = &thread.items[thread.count];

        *(held->is_polled ? &thread.polled_ns : &thread.sampled_ns) += held->sample.weight;
        thread.ended_ns += room_in(held);
    }
    return thread;
}

void wakeups_release(struct waits *waits, uint64_t end_ns)
{
    struct wakeups *wakeups = &waits->wakeups;
    uint64_t lacking_ns = 0;
    uint64_t ended_ns = 0;

    vec_reserve(&wakeups->held, 1);
    sort_held(waits);
    vec_each (each, &waits->sampler.tasks->all) {
        struct task *task = *each;

        if (!waits_want(waits, task) && !sampler_find_slot(&waits->sampler, task))
            continue;

        struct task_queue *queue = queue_of(waits, task);
        struct held_thread thread = waits_of(waits, task);

        if (waits_want(waits, task) && waits->sampler.tasks->proc->is_present)
            lacking_ns += divide(waits, &thread, end_ns);
        ended_ns += thread.ended_ns;
        queue->base = queue->last;
        queue->recorded_ns = queue->arrivals = queue->first_held = 0;
    }
    vec_each (held, &wakeups->held) {
        add_marked(waits, held->sample, held->callers, WAIT_PREEMPTED, held->queued_ns);
        held->sample.weight -= held->queued_ns;
        if (held->sample.weight)
            builder_sample(waits->sampler.builder, &held->sample, 0);
    }
    wakeups->lacks_totals = lacking_ns * LACKING_PARTS > ended_ns;
    wakeups->held.count = wakeups->reads = 0;
    map_clear(&wakeups->indices);
}
