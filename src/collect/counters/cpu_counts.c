#include "collect/counters/cpu_counts.h"

#include "collect/counters/group.h"

/* Some kernels switch now and then without a sample. So few leave most of a delta to its thread. */
#define TOLERATED_GAP 3

struct cpu_group {
    struct group group;
    uint64_t last_ns;
    struct task *first; /* who ran first since then, once that slice has ended */
    uint64_t first_ns;
};

struct counted_cpu {
    int cpu;
    uint64_t slice_start_ns;
    struct task *last; /* of the last trigger in this interval */
    struct cpu_group groups[];
};

struct cpu_counts {
    struct counts counts;
    struct evsels *evsels;
    struct load_stats *load_stats;
    bool is_timed;
    struct map cpus;
    VEC(struct evsel *) triggers; /* by group */
};

/* Faults and switches have nothing to do with who has the CPU when a timer fires. */
static bool comes_in_bursts(const struct cpu_counts *self, size_t native)
{
    return self->counts.counts_table->plan->natives.items[native].attr.type == PERF_TYPE_SOFTWARE;
}

static void add(struct cpu_counts *self, struct task *task, int cpu, const struct group *group,
                double share, bool is_doubtful)
{
    const struct group_values *delta = group->delta;
    struct account *account = counts_table_account(self->counts.counts_table, task, cpu);
    uint64_t enabled_ns = (uint64_t)((double)delta->enabled_ns * share);
    uint64_t running_ns = (uint64_t)((double)delta->running_ns * share);

    if (group->index == SOFTWARE_GROUP)
        counts_run(&self->counts, account, running_ns, is_doubtful);
    for (size_t i = 0; i < group->natives.count; i++)
        if (!task || !self->is_timed || !comes_in_bursts(self, group->natives.items[i]))
            count_cell_add(&account->cells[group->natives.items[i]],
                           (uint64_t)((double)delta->values[i] * share), enabled_ns, running_ns,
                           is_doubtful);
}

/* Notes the end of a slice, as the software group sees it. */
static void end_slice(struct cpu_counts *self, struct counted_cpu *on, struct task *task,
                      uint64_t time_ns)
{
    const struct group *software = &on->groups[SOFTWARE_GROUP].group;
    uint64_t length_ns = software->delta->running_ns;

    for (size_t i = 0; i < software->natives.count; i++) {
        if (self->counts.counts_table->plan->natives.items[software->natives.items[i]].kind ==
            NATIVE_SWITCHES) {
            load_stats_of(self->load_stats, on->cpu)->switches += software->delta->values[i];
            break;
        }
    }
    for (size_t index = SOFTWARE_GROUP + 1; index < self->triggers.count; index++) {
        struct cpu_group *other = &on->groups[index];

        if (!other->first_ns && time_ns > other->last_ns + length_ns / 2) {
            other->first = task;
            other->first_ns = length_ns;
        }
    }
    on->slice_start_ns = time_ns;
    on->last = task;
}

/* Charges the group's newest delta. `task` is NULL for one outside the target. */
static void charge(struct cpu_counts *self, struct counted_cpu *on, struct cpu_group *each,
                   struct task *task, bool is_doubtful, uint64_t time_ns)
{
    const struct group *group = &each->group;
    double share = 1;

    add(self, NULL, on->cpu, group, 1, false);
    /*
     * A group that is taken off the PMU takes its trigger along. Its next delta holds the start of
     * one slice and the end of another, and is shared by their lengths.
     */
    if (group->delta->running_ns < group->delta->enabled_ns && each->first_ns &&
        each->first != task && time_ns >= on->slice_start_ns) {
        double last_ns = (double)(time_ns - on->slice_start_ns);

        share = last_ns / (last_ns + (double)each->first_ns);
        is_doubtful = true;
        if (each->first)
            add(self, each->first, on->cpu, group, 1 - share, true);
    }
    if (task)
        add(self, task, on->cpu, group, share, is_doubtful);
    each->last_ns = time_ns;
    each->first_ns = 0;
    if (group->index == SOFTWARE_GROUP)
        end_slice(self, on, task, time_ns);
}

/* `expected` is how many switches the delta should hold. */
static void charge_task(struct cpu_counts *self, struct counted_cpu *on, struct cpu_group *each,
                        struct task *task, uint64_t expected, uint64_t time_ns)
{
    uint64_t switches = each->group.delta->values[each->group.width - 1];
    uint64_t gap = self->is_timed || switches < expected ? 0 : switches - expected;

    if (!task || gap > TOLERATED_GAP)
        task = tasks_unattributed(&self->counts.pipeline->tasks);
    /* A CPU's figures are over its busy time, and some CPUs count on while they idle. */
    if (task->tid == 0 && !self->is_timed && !gap && each->group.index != SOFTWARE_GROUP &&
        each->group.delta->running_ns == each->group.delta->enabled_ns)
        memset(each->group.delta->values, 0, each->group.natives.count * sizeof(uint64_t));
    charge(self, on, each, task->is_target ? task : NULL, self->is_timed || gap, time_ns);
}

static void see_record(struct counts *counts, const struct evsel *evsel,
                       const struct record *record)
{
    struct cpu_counts *self = (struct cpu_counts *)counts;

    if (!evsel || evsel->role != EVSEL_TRIGGER || record->type != PERF_RECORD_SAMPLE ||
        evsel->group >= self->triggers.count || evsel != self->triggers.items[evsel->group])
        return;

    struct counted_cpu *on = map_pointer(&self->cpus, (uint64_t)record->cpu);
    struct cpu_group *each = on ? &on->groups[evsel->group] : NULL;

    if (each && group_advance(&each->group, record->sample.read, record->sample.read_words))
        charge_task(self, on, each, sched_task_of(&counts->pipeline->sched, record), 1,
                    record->time_ns);
}

static void enable(struct counts *counts, uint64_t now_ns)
{
    struct cpu_counts *self = (struct cpu_counts *)counts;

    map_each (entry, &self->cpus) {
        struct counted_cpu *on = entry->pointer;

        on->slice_start_ns = now_ns;
        for (size_t index = 0; index < self->triggers.count; index++)
            group_enable(&on->groups[index].group);
    }
}

static void stop(struct counts *counts)
{
    struct cpu_counts *self = (struct cpu_counts *)counts;

    map_each (entry, &self->cpus) {
        struct counted_cpu *on = entry->pointer;

        for (size_t index = 0; index < self->triggers.count; index++)
            group_stop(&on->groups[index].group);
    }
}

static void read_all(struct counts *counts)
{
    struct cpu_counts *self = (struct cpu_counts *)counts;

    map_each (entry, &self->cpus) {
        struct counted_cpu *on = entry->pointer;

        for (size_t index = 0; index < self->triggers.count; index++)
            counts->is_broken |= !group_read(&on->groups[index].group);
    }
}

/* The thread that has the CPU, or NULL. */
static struct task *owner_of(struct pipeline *pipeline, int cpu)
{
    struct task *owner = sched_owner(&pipeline->sched, cpu);

    /* Neither a switch nor a sample has come from it, and anything but idle would be sampled. */
    if (!owner && pipeline->samples_follow_time)
        return tasks_get(&pipeline->tasks, 0, 0, cpu);
    return owner;
}

static void settle(struct counts *counts, uint64_t now_ns)
{
    struct cpu_counts *self = (struct cpu_counts *)counts;

    map_each (entry, &self->cpus) {
        struct counted_cpu *on = entry->pointer;

        for (size_t index = self->triggers.count; index-- > 0;) {
            struct cpu_group *each = &on->groups[index];

            if (!group_take_snapshot(&each->group))
                continue;
            if (self->is_timed)
                charge(self, on, each, on->last, true, now_ns);
            else
                charge_task(self, on, each, owner_of(counts->pipeline, on->cpu), 0, now_ns);
        }
        /* Tasks may not outlast the interval. */
        on->last = NULL;
        for (size_t index = 0; index < self->triggers.count; index++)
            on->groups[index].first_ns = 0;
    }
    counts->has_guessed |= self->is_timed;
}

static void close_all(struct counts *counts, uint64_t now_ns)
{
    struct cpu_counts *self = (struct cpu_counts *)counts;

    vec_each (trigger, &self->triggers)
        evsel_retire(self->evsels, *trigger, now_ns);
    map_each (entry, &self->cpus) {
        struct counted_cpu *on = entry->pointer;

        for (size_t index = 0; index < self->triggers.count; index++)
            group_close(&on->groups[index].group);
        free(on);
    }
    map_fini(&self->cpus);
    vec_free(&self->triggers);
    free(self);
}

static void open_cpu(struct cpu_counts *self, int cpu, const struct perf_event_attr *trigger)
{
    const struct plan *plan = self->counts.counts_table->plan;
    struct counted_cpu *on = xcalloc(1, sizeof *on + plan->groups.count * sizeof *on->groups);

    on->cpu = cpu;
    map_insert(&self->cpus, (uint64_t)cpu)->pointer = on;
    for (size_t index = 0; index < plan->groups.count; index++) {
        struct group *group = &on->groups[index].group;

        if (!plan_group_is_on(plan, &plan->groups.items[index], cpu) ||
            group_open(group, plan, index, &(struct group_place){.tid = -1, .cpu = cpu}) < 0)
            continue;

        int fd = group_add_trigger(group, trigger, cpu);

        if (fd < 0 || evsel_adopt(self->evsels, self->triggers.items[index], fd, cpu) < 0)
            group_close(group);
    }
}

struct counts *cpu_counts_open(struct pipeline *pipeline, struct counts_table *counts_table,
                               struct evsels *evsels, struct load_stats *load_stats,
                               const struct cpu_set *cpus, uint64_t timer_ns)
{
    struct cpu_counts *self = xcalloc(1, sizeof *self);
    struct perf_event_attr trigger = rings_attr(
        PERF_TYPE_SOFTWARE, timer_ns ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_CONTEXT_SWITCHES);

    trigger.sample_period = timer_ns ? timer_ns : 1;
    trigger.sample_type |= PERF_SAMPLE_READ;
    trigger.read_format = GROUP_READ_FORMAT;
    *self = (struct cpu_counts){
        .counts = {.pipeline = pipeline,
                   .counts_table = counts_table,
                   .enable = enable,
                   .stop = stop,
                   .record = see_record,
                   .read = read_all,
                   .settle = settle,
                   .close = close_all},
        .evsels = evsels,
        .load_stats = load_stats,
        .is_timed = timer_ns > 0,
    };
    for (size_t index = 0; index < counts_table->plan->groups.count; index++) {
        struct evsel *evsel = evsel_new(EVSEL_TRIGGER);

        evsel->group = index;
        evsel_define(evsel, &trigger, cpus);
        vec_push(&self->triggers, evsel);
    }
    cpu_set_each (cpu, cpus)
        open_cpu(self, cpu, &trigger);
    return &self->counts;
}
