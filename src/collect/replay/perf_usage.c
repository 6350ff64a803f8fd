#include "collect/replay/perf_usage.h"

#include "base/clock.h"

#include <sys/param.h>

void usage_init(struct usage *usage, struct pipeline *pipeline, const struct perf_header *header)
{
    *usage = (struct usage){
        .pipeline = pipeline,
        .is_whole_machine = header->is_whole_machine,
        .cpus = header->watched_cpus,
    };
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

/* One kind of event tells the time. A hybrid machine's kinds of core each have their own cycles. */
static bool is_timer(struct usage *usage, const struct perf_event_attr *attr, bool is_clock)
{
    uint64_t config = attr->config & UINT32_MAX;
    uint32_t levels = (uint32_t)attr->exclude_user << 1 | attr->exclude_kernel;

    if (!is_clock && !(attr->type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_CPU_CYCLES &&
                       attr->freq && attr->sample_freq))
        return false;
    if (!usage->has_timer) {
        usage->has_timer = true;
        usage->timer_type = attr->type;
        usage->timer_config = config;
        usage->timer_levels = levels;
    }
    return attr->type == usage->timer_type && config == usage->timer_config &&
           levels == usage->timer_levels;
}

static void add_sampled_time(struct usage *usage, const struct record *record, uint32_t thread,
                             uint64_t ns)
{
    bool is_user = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;

    /* The kernel samples too often until it has found the period for a frequency. */
    if (usage->timer_type == PERF_TYPE_HARDWARE) {
        struct map_entry *last = map_insert(&usage->sampled_ns, (uint64_t)record->tid);

        if (last->value && ns > record->time_ns - last->value)
            ns = record->time_ns - last->value;
        last->value = record->time_ns;
    }
    if (!usage->has_switches)
        add_time(usage, thread, record->cpu, THREAD_RUN_NS, ns);
    if (!usage->timer_levels) {
        add_time(usage, thread, record->cpu, THREAD_USER_NS, is_user ? ns : 0);
        add_time(usage, thread, record->cpu, THREAD_SYSTEM_NS, is_user ? 0 : ns);
    }
}

void usage_sample(struct usage *usage, const struct record *record, uint32_t counter,
                  const struct perf_event_attr *attr, bool is_clock)
{
    struct pipeline *pipeline = usage->pipeline;
    struct task *task = sched_task_of(&pipeline->sched, record);
    uint32_t thread = task_id(&pipeline->tasks, task);

    builder_count(&pipeline->builder, ENTITY_THREAD, thread, record->cpu, counter,
                  (struct reading){.value = record->sample.period, .coverage = 1});
    cpu_set_add(&usage->cpus, record->cpu);
    usage->is_whole_machine |= record->tid == 0;
    if (task->process->kind != THREAD_KIND_IDLE && is_timer(usage, attr, is_clock))
        add_sampled_time(usage, record, thread,
                         is_clock ? record->sample.period : NS_PER_S / attr->sample_freq);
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
        if (usage->is_whole_machine && usage->has_timer && !usage->has_switches)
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

    if (!usage->has_switches)
        vec_each (row, &threads->rows)
            row->value[THREAD_PREEMPTED_NS] = MISSING;
    return update;
}
