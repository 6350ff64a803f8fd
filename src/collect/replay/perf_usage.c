#include "collect/replay/perf_usage.h"

#include "base/clock.h"

#include <sys/param.h>

bool attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool attr_tells_counts(const struct perf_event_attr *attr)
{
    return !attr->freq || (attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)) ||
           attr_is_clock(attr);
}

/* Without the samples' times, there is nothing that the time which they tell is a share of. */
static bool tells_time(const struct perf_event_attr *attr)
{
    bool is_cycles =
        attr->type == PERF_TYPE_HARDWARE && (attr->config & UINT32_MAX) == PERF_COUNT_HW_CPU_CYCLES;

    return (attr->sample_type & PERF_SAMPLE_TIME) &&
           (attr_is_clock(attr) || (is_cycles && attr->freq && attr->sample_freq));
}

/* The first event that covers both sides, or else the first for each. */
static void choose_timers(struct usage *usage, const struct perf_header *header)
{
    vec_each (event, &header->events) {
        const struct perf_event_attr *attr = &event->attr;
        bool covers_both = !attr->exclude_user && !attr->exclude_kernel;

        if (!tells_time(attr))
            continue;
        if (covers_both || (!attr->exclude_user && !usage->user_timer.exists))
            usage->user_timer = (struct side_timer){true, *attr};
        if (covers_both || (!attr->exclude_kernel && !usage->kernel_timer.exists))
            usage->kernel_timer = (struct side_timer){true, *attr};
        if (covers_both)
            return;
    }
}

static bool times_both_sides(const struct usage *usage)
{
    return usage->user_timer.exists && usage->kernel_timer.exists;
}

void usage_init(struct usage *usage, struct pipeline *pipeline, const struct perf_header *header)
{
    *usage = (struct usage){
        .pipeline = pipeline,
        .is_whole_machine = header->is_whole_machine,
        .cpus = header->watched_cpus,
    };
    choose_timers(usage, header);
    vec_each (event, &header->events)
        usage->has_switches |= event->attr.context_switch;
    if (usage->has_switches)
        pipeline_switches(pipeline, usage->is_whole_machine ? SWITCHES_CPU_WIDE : SWITCHES_PER_TASK,
                          pipeline->builder.start_ns);
}

void usage_fini(struct usage *usage)
{
    map_fini(&usage->sampled_ns);
}

static void add_time(struct usage *usage, uint32_t thread, int cpu, enum thread_value which,
                     uint64_t ns)
{
    value_add(&builder_values(&usage->pipeline->builder, ENTITY_THREAD, thread, cpu)[which],
              (int64_t)(ns & INT64_MAX));
}

/* A hybrid machine's kinds of core each have their own cycles, so the PMU is not compared. */
static bool is_timer(const struct side_timer *timer, const struct perf_event_attr *attr)
{
    return timer->exists && attr->type == timer->attr.type &&
           (attr->config & UINT32_MAX) == (timer->attr.config & UINT32_MAX) &&
           attr->exclude_user == timer->attr.exclude_user &&
           attr->exclude_kernel == timer->attr.exclude_kernel && tells_time(attr);
}

static void add_sampled_time(struct usage *usage, const struct record *record, uint32_t thread,
                             const struct perf_event_attr *attr)
{
    /* A sample may skid into the side that its event leaves out. */
    bool is_user = attr->exclude_kernel ||
                   (!attr->exclude_user &&
                    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER);

    if (!is_timer(is_user ? &usage->user_timer : &usage->kernel_timer, attr))
        return;

    uint64_t ns = attr_is_clock(attr) ? record->sample.period : NS_PER_S / attr->sample_freq;

    /* The kernel samples too often until it has found the period for a frequency. */
    if (attr->type == PERF_TYPE_HARDWARE) {
        struct map_entry *last = map_insert(&usage->sampled_ns, (uint64_t)record->tid);

        if (last->value && ns > record->time_ns - last->value)
            ns = record->time_ns - last->value;
        last->value = record->time_ns;
    }
    if (!usage->has_switches && times_both_sides(usage))
        add_time(usage, thread, record->cpu, THREAD_RUN_NS, ns);
    if (usage->user_timer.exists)
        add_time(usage, thread, record->cpu, THREAD_USER_NS, is_user ? ns : 0);
    if (usage->kernel_timer.exists)
        add_time(usage, thread, record->cpu, THREAD_SYSTEM_NS, is_user ? 0 : ns);
}

void usage_sample(struct usage *usage, const struct record *record, uint32_t counter,
                  const struct perf_event_attr *attr)
{
    struct pipeline *pipeline = usage->pipeline;
    struct task *task = sched_task_of(&pipeline->sched, record);
    uint32_t thread = task_id(&pipeline->tasks, task);

    if (attr_tells_counts(attr))
        builder_count(&pipeline->builder, ENTITY_THREAD, thread, record->cpu, counter,
                      (struct reading){.value = record->sample.period, .coverage = 1});
    else /* the thread still has a row */
        builder_values(&pipeline->builder, ENTITY_THREAD, thread, record->cpu);
    cpu_set_add(&usage->cpus, record->cpu);
    usage->is_whole_machine |= record->tid == 0;
    if (task->process->kind != THREAD_KIND_IDLE)
        add_sampled_time(usage, record, thread, attr);
}

void usage_record(struct usage *usage, const struct record *record)
{
    if (record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return;
    /* Only the records tell that switches were taken of whole CPUs beside one process's samples. */
    pipeline_switches(usage->pipeline, SWITCHES_CPU_WIDE, record->time_ns);
    usage->has_switches = true;
    cpu_set_add(&usage->cpus, record->cpu);
}

/* An event without a sample in a row is estimated at zero there, not unmeasured. */
static void mark_estimated(struct table *table)
{
    vec_each (reading, &table->readings) {
        reading->coverage = 1;
        reading->is_estimated = true;
    }
}

static void add_to_cpu(struct usage *usage, size_t thread_row, int64_t duration_ns)
{
    struct builder *builder = &usage->pipeline->builder;
    struct interval *interval = builder_interval(builder);
    const struct row *row = &interval->tables[ENTITY_THREAD].rows.items[thread_row];
    int64_t *value = builder_values(builder, ENTITY_CPU, 0, row->cpu);

    if (!usage->has_switches)
        value_add(&value[CPU_BUSY_NS], row->value[THREAD_RUN_NS]);
    value_add(&value[CPU_USER_NS], row->value[THREAD_USER_NS]);
    value_add(&value[CPU_SYSTEM_NS], row->value[THREAD_SYSTEM_NS]);
    value[CPU_BUSY_NS] = MIN(value[CPU_BUSY_NS], duration_ns);
    for (size_t i = 0; i < interval->counters.count; i++)
        builder_count(builder, ENTITY_CPU, 0, row->cpu, interval->counters.items[i],
                      interval_readings(interval, ENTITY_THREAD, thread_row)[i]);
}

/* Where switches tell the whole and samples one side, the other side is the rest. */
static void complete_sides(int64_t whole_ns, int64_t *user_ns, int64_t *system_ns)
{
    if (whole_ns == MISSING || (*user_ns == MISSING) == (*system_ns == MISSING))
        return;
    if (*system_ns == MISSING)
        *system_ns = whole_ns - MIN(whole_ns, *user_ns);
    else
        *user_ns = whole_ns - MIN(whole_ns, *system_ns);
}

struct update *usage_flush(struct usage *usage, uint64_t end_ns)
{
    struct builder *builder = &usage->pipeline->builder;
    struct interval *interval = builder_interval(builder);
    struct table *threads = &interval->tables[ENTITY_THREAD];
    int64_t duration_ns = (int64_t)(end_ns - builder->start_ns);

    map_clear(&usage->sampled_ns);
    interval->health[HEALTH_ACCOUNTING] = ACCOUNTING_ESTIMATED;
    mark_estimated(threads);
    cpu_set_each (cpu, &usage->cpus) {
        int64_t *value = builder_values(builder, ENTITY_CPU, 0, cpu);

        value[CPU_ONLINE_NS] = duration_ns;
        if (usage->is_whole_machine && times_both_sides(usage) && !usage->has_switches)
            value[CPU_BUSY_NS] = 0;
    }
    for (size_t at = 0; at < threads->rows.count; at++) {
        struct row *row = &threads->rows.items[at];

        row->value[THREAD_RUN_NS] = MIN(row->value[THREAD_RUN_NS], duration_ns);
        if (usage->is_whole_machine && cpu_set_has(&usage->cpus, row->cpu))
            add_to_cpu(usage, at, duration_ns);
    }
    if (usage->is_whole_machine)
        mark_estimated(&interval->tables[ENTITY_CPU]);

    struct update *update = pipeline_flush(usage->pipeline, end_ns);

    vec_each (row, &threads->rows) {
        if (!usage->has_switches)
            row->value[THREAD_PREEMPTED_NS] = MISSING;
        complete_sides(row->value[THREAD_RUN_NS], &row->value[THREAD_USER_NS],
                       &row->value[THREAD_SYSTEM_NS]);
    }
    vec_each (row, &interval->tables[ENTITY_CPU].rows)
        complete_sides(row->value[CPU_BUSY_NS], &row->value[CPU_USER_NS],
                       &row->value[CPU_SYSTEM_NS]);
    return update;
}
