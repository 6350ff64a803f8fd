#include "collect/files/perf_data/usage.h"

#include "base/clock.h"

struct runner {
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    uint64_t since_ns; /* of its switch in; 0 while it is not known to run */
    uint64_t sampled_ns;
    bool has_exited;
};

void usage_init(struct usage *usage, struct pipeline *pipeline, const struct perf_header *header)
{
    *usage = (struct usage){
        .pipeline = pipeline,
        .is_whole_machine = header->is_whole_machine,
        .cpus = header->watched_cpus,
    };
    vec_each (event, &header->events)
        usage->has_switches |= event->attr.context_switch;
    usage->has_times = usage->has_switches;
}

void usage_fini(struct usage *usage)
{
    map_each (entry, &usage->runners)
        free(entry->pointer);
    map_fini(&usage->runners);
}

static struct runner *runner_of(struct usage *usage, const struct record *record)
{
    struct map_entry *entry = map_insert(&usage->runners, (uint64_t)record->tid);

    if (!entry->pointer)
        entry->pointer = xcalloc(1, sizeof(struct runner));

    struct runner *runner = entry->pointer;

    runner->pid = record->pid;
    runner->tid = record->tid;
    return runner;
}

static uint32_t thread_of(struct usage *usage, int pid, int tid, int cpu)
{
    struct tasks *tasks = &usage->pipeline->tasks;

    return task_id(tasks, tasks_get(tasks, pid, tid, cpu));
}

static void add_time(struct usage *usage, uint32_t thread, int cpu, enum thread_value which,
                     uint64_t ns)
{
    value_add(&builder_values(&usage->pipeline->builder, SUBJECT_THREAD, thread, cpu)[which],
              (int64_t)(ns & INT64_MAX));
}

static void charge(struct usage *usage, struct runner *runner, uint64_t until_ns)
{
    if (!runner->since_ns)
        return;
    add_time(usage, thread_of(usage, runner->pid, runner->tid, runner->cpu), runner->cpu,
             THREAD_RUN_NS, until_ns - runner->since_ns);
    runner->since_ns = until_ns;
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
        usage->has_timer = usage->has_times = true;
        usage->timer_type = attr->type;
        usage->timer_config = config;
        usage->timer_levels = levels;
    }
    return attr->type == usage->timer_type && config == usage->timer_config &&
           levels == usage->timer_levels;
}

static void add_sampled_time(struct usage *usage, const struct record *record, uint32_t thread,
                             struct runner *runner, uint64_t ns)
{
    bool is_user = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;

    /* The kernel samples too often until it has found the period for a frequency. */
    if (runner->sampled_ns && usage->timer_type == PERF_TYPE_HARDWARE &&
        ns > record->time_ns - runner->sampled_ns)
        ns = record->time_ns - runner->sampled_ns;
    runner->sampled_ns = record->time_ns;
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
    uint32_t thread = thread_of(usage, record->pid, record->tid, record->cpu);

    builder_count(&usage->pipeline->builder, SUBJECT_THREAD, thread, record->cpu, counter,
                  (struct reading){.value = record->sample.period, .coverage = 1});
    cpu_set_add(&usage->cpus, record->cpu);
    usage->is_whole_machine |= record->tid == 0;
    if (record->tid <= 0)
        return;

    struct runner *runner = runner_of(usage, record);

    /* A thread that ran when recording began has no switch in. */
    if (usage->has_switches && !runner->since_ns && !runner->has_exited) {
        runner->since_ns = record->time_ns;
        runner->cpu = record->cpu;
    }
    if (is_timer(usage, attr, is_clock))
        add_sampled_time(usage, record, thread, runner,
                         is_clock ? record->sample.period : NS_PER_S / attr->sample_freq);
}

void usage_record(struct usage *usage, const struct record *record)
{
    bool is_switch =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;

    if (record->type == PERF_RECORD_LOST)
        map_each (entry, &usage->runners) {
            struct runner *runner = entry->pointer;

            if (runner->cpu == record->cpu || runner->cpu == CPU_UNKNOWN)
                runner->since_ns = 0;
        }
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        cpu_set_add(&usage->cpus, record->cpu);
    if (!usage->has_switches || record->tid <= 0 ||
        !(is_switch || record->type == PERF_RECORD_EXIT))
        return;

    struct runner *runner = runner_of(usage, record);
    bool is_in = is_switch && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT);

    /* After a second switch in, the time since the first is not known to have been running. */
    if (!is_in)
        charge(usage, runner, record->time_ns);
    runner->has_exited |= !is_switch;
    runner->since_ns = is_in && !runner->has_exited ? record->time_ns : 0;
    runner->cpu = record->cpu;
}

static void charge_runners(struct usage *usage, uint64_t end_ns)
{
    VEC(struct runner *) idle = {0};

    map_each (entry, &usage->runners) {
        struct runner *runner = entry->pointer;

        charge(usage, runner, end_ns);
        if (!runner->since_ns)
            vec_push(&idle, runner);
    }
    vec_each (runner, &idle) {
        map_remove(&usage->runners, (uint64_t)(*runner)->tid);
        free(*runner);
    }
    vec_free(&idle);
}

static void limit(int64_t *value, int64_t most)
{
    if (*value > most)
        *value = most;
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
    const struct row *row = &interval->tables[SUBJECT_THREAD].rows.items[thread_row];
    int64_t *value = builder_values(builder, SUBJECT_CPU, 0, row->cpu);

    value_add(&value[CPU_BUSY_NS], row->value[THREAD_RUN_NS]);
    value_add(&value[CPU_USER_NS], row->value[THREAD_USER_NS]);
    value_add(&value[CPU_SYSTEM_NS], row->value[THREAD_SYSTEM_NS]);
    limit(&value[CPU_BUSY_NS], duration_ns);
    for (size_t i = 0; i < interval->counters.count; i++)
        builder_count(builder, SUBJECT_CPU, 0, row->cpu, interval->counters.items[i],
                      interval_readings(interval, SUBJECT_THREAD, thread_row)[i]);
}

void usage_cut(struct usage *usage, uint64_t end_ns)
{
    struct builder *builder = &usage->pipeline->builder;
    struct interval *interval = builder_interval(builder);
    struct table *threads = &interval->tables[SUBJECT_THREAD];
    int64_t duration_ns = (int64_t)(end_ns - builder->start_ns);

    charge_runners(usage, end_ns);
    interval->health[HEALTH_ACCOUNTING] = ACCOUNTING_ESTIMATED;
    mark_estimated(threads);
    cpu_set_each (cpu, &usage->cpus) {
        int64_t *value = builder_values(builder, SUBJECT_CPU, 0, cpu);

        value[CPU_ONLINE_NS] = duration_ns;
        if (usage->is_whole_machine && usage->has_times)
            value[CPU_BUSY_NS] = 0;
    }
    for (size_t at = 0; at < threads->rows.count; at++) {
        struct row *row = &threads->rows.items[at];

        limit(&row->value[THREAD_RUN_NS], duration_ns);
        if (usage->is_whole_machine && cpu_set_has(&usage->cpus, row->cpu))
            add_to_cpu(usage, at, duration_ns);
    }
    if (usage->is_whole_machine)
        mark_estimated(&interval->tables[SUBJECT_CPU]);
}
