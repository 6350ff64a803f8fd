/*
 * The last interval as OpenMetrics. All are gauges, which read the same in that format and in
 * Prometheus's older one, the one that node_exporter's textfile collector parses.
 */
#include "base/clock.h"
#include "base/hash.h"
#include "model/query/functions.h"
#include "ui/output/report.h"
#include "ui/output/writer.h"

#include <math.h>

#define SERIES_LIMIT 20 /* of a family whose labels are other people's names */
#define LABEL_BYTES 200
#define LABELS_SIZE (2 * (2 * LABEL_BYTES + 32))
#define OTHER "[other]"

/* The labels of a series, as text. */
struct labels {
    char text[LABELS_SIZE];
};

static void add_label(struct labels *labels, const char *key, const char *value)
{
    char *at = labels->text + strlen(labels->text);
    size_t length = strnlen(value, LABEL_BYTES);

    while ((value[length] & 0xc0) == 0x80) /* not inside a character */
        length--;
    at = stpcpy(stpcpy(stpcpy(at, *labels->text ? "," : ""), key), "=\"");
    for (size_t i = 0; i < length; i++) {
        if (value[i] == '"' || value[i] == '\\')
            *at++ = '\\';
        *at++ = value[i];
    }
    stpcpy(at, "\"");
}

static struct labels label(const char *key, const char *value)
{
    struct labels labels = {""};

    add_label(&labels, key, value);
    return labels;
}

struct series {
    char *labels;
    double value;
};

/* A metric's series. Those with the same labels add up, since a repeat would void the file. */
struct metric_family {
    VEC(struct series) series;
    struct map index; /* + 1, by the labels' hash */
};

/* What was not measured has no series. */
static void family_add(struct metric_family *family, const struct labels *labels, double value)
{
    if (!isfinite(value))
        return;

    struct map_entry *entry = map_insert(&family->index, hash_text(labels->text));

    if (!entry->value) {
        vec_push(&family->series, (struct series){xstrdup(labels->text), 0});
        entry->value = family->series.count;
    }
    family->series.items[entry->value - 1].value += value;
}

/* Leaves the family empty. */
static void family_write(struct metric_family *family, FILE *out, const char *name,
                         const char *help)
{
    if (family->series.count)
        fprintf(out, "# HELP pmutop_%s %s\n# TYPE pmutop_%s gauge\n", name, help, name);
    vec_each (series, &family->series) {
        fprintf(out, *series->labels ? "pmutop_%s{%s}" : "pmutop_%s%s", name, series->labels);
        fprintf(out, " %.*g\n", series->value < 1e6 ? 6 : 13, series->value);
        free(series->labels);
    }
    vec_free(&family->series);
    map_fini(&family->index);
    family->index = (struct map){0};
}

static void write_one(FILE *out, const char *name, const char *help, double value)
{
    struct metric_family family = {0};

    family_add(&family, &(struct labels){""}, value);
    family_write(&family, out, name, help);
}

static double ratio(int64_t part, int64_t whole)
{
    return percent_of(part, whole) / 100;
}

static double per_second(double amount, uint64_t duration_ns)
{
    return amount * NS_PER_S / (double)duration_ns;
}

static void add_events(struct metric_family *family, const struct labels *entity,
                       const struct scope *scope, const struct total *totals)
{
    const struct catalog *catalog = &scope->model->catalog;

    for (size_t id = 1; id < catalog->counters.count; id++) {
        struct labels labels = *entity;

        add_label(&labels, "event", catalog->counters.items[id].name);
        family_add(family, &labels, per_second(totals[id].value, span_duration_ns(scope->span)));
    }
}

static void write_cpus(FILE *out, const struct scope *scope)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct metric_family busy = {0};
    struct metric_family events = {0};
    struct metric_family coverage = {0};
    struct cpu_table table;

    cpus_query(&table, scope, BY_CPU);
    vec_each (row, &table.rows) {
        char number[16];

        snprintf(number, sizeof number, "%d", row->group);

        struct labels labels = label("cpu", number);

        family_add(&busy, &labels, ratio(row->value[CPU_BUSY_NS], row->value[CPU_ONLINE_NS]));
        add_events(&events, &labels, scope, row->totals);
    }
    for (size_t id = 1; id < table.counter_count; id++) {
        struct labels labels = label("event", catalog->counters.items[id].name);
        double least = NAN;

        vec_each (row, &table.rows)
            if (!isnan(row->totals[id].value))
                least = fmin(least, row->totals[id].coverage);
        family_add(&coverage, &labels, least);
    }
    family_write(&busy, out, "cpu_busy_ratio", "Share of the interval that the CPU was busy.");
    family_write(&events, out, "cpu_events_per_second", "Events counted on the CPU.");
    family_write(&coverage, out, "event_coverage_ratio",
                 "Least share of the time that a CPU counted the event; below 1 it is scaled.");
    cpu_table_fini(&table);
}

/* The busiest rows under their names, and the rest as one. */
static void write_tasks(FILE *out, const struct scope *scope, enum task_grouping grouping)
{
    static const struct {
        const char *label, *cpu, *preempted, *events, *throttled;
    } names[TASK_GROUPING_COUNT] = {
        [BY_NAME] = {"comm", "comm_cpu_ratio", "comm_preempted_ratio", "comm_events_per_second",
                     NULL},
        [BY_CGROUP] = {"cgroup", "cgroup_cpu_ratio", "cgroup_preempted_ratio",
                       "cgroup_events_per_second", "cgroup_throttled_ratio"},
    };
    const struct catalog *catalog = &scope->model->catalog;
    struct metric_family cpu = {0}, preempted = {0}, events = {0}, throttled = {0};
    struct task_table table;

    tasks_query(&table, scope, grouping);
    vec_each (row, &table.rows) {
        const struct thread *thread = &catalog->threads.items[row->thread];
        const char *name =
            grouping == BY_NAME ? thread->comm : catalog->cgroups.items[thread->cgroup].path;
        bool is_named = row - table.rows.items < SERIES_LIMIT && name && *name;
        struct labels labels = label(names[grouping].label, is_named ? name : OTHER);
        int64_t duration_ns = (int64_t)table.duration_ns;

        family_add(&cpu, &labels, ratio(row->value[THREAD_RUN_NS], duration_ns));
        family_add(&preempted, &labels, ratio(row->value[THREAD_PREEMPTED_NS], duration_ns));
        add_events(&events, &labels, scope, row->totals);
        if (names[grouping].throttled)
            family_add(&throttled, &labels, ratio(row->throttled_ns, duration_ns));
    }
    family_write(&cpu, out, names[grouping].cpu, "Time on a CPU; 1 is one CPU.");
    family_write(&preempted, out, names[grouping].preempted,
                 "Time spent waiting for a CPU; 1 is one thread all the time.");
    family_write(&events, out, names[grouping].events, "Events counted in the threads.");
    family_write(&throttled, out, names[grouping].throttled, "Time held back by a CPU quota.");
    task_table_fini(&table);
}

static void write_functions(FILE *out, const struct scope *scope)
{
    struct metric_family self = {0};
    struct function_table table;
    struct profile profile;

    profile_query(&profile, scope);
    functions_query(&table, scope, &profile, BY_FUNCTION);
    vec_each (row, &table.rows) {
        const struct function *function = &profile.catalog->functions.items[row->function];
        bool is_named = row - table.rows.items < SERIES_LIMIT;
        struct labels labels = label("function", is_named ? function->name : OTHER);

        add_label(&labels, "dso", is_named ? function->library : OTHER);
        if (row->self.weight)
            family_add(&self, &labels, profile_percent(&profile, row->self.weight) / 100);
    }
    family_write(&self, out, "function_self_ratio", "Share of the samples in the function itself.");
    vec_free(&table.rows);
    profile_fini(&profile);
}

static void write_health(FILE *out, const struct scope *scope)
{
    int64_t duration_ns = (int64_t)span_duration_ns(scope->span);
    int64_t health[HEALTH_VALUE_COUNT];

    span_health(scope->span, health);
    write_one(out, "interval_end_timestamp_seconds", "When the interval ended.",
              (double)span_end_ns(scope->span) / NS_PER_S);
    write_one(out, "interval_duration_seconds", "The time that these figures cover.",
              (double)duration_ns / NS_PER_S);
    write_one(out, "interval_samples", "Samples taken.", ratio(health[HEALTH_SAMPLES], 1));
    write_one(out, "interval_lost_records", "Records that the kernel dropped.",
              ratio(health[HEALTH_LOST], 1));
    write_one(out, "stacks_whole_ratio", "Share of the stacks that reach their outermost frame.",
              stacks_percent(health, HEALTH_STACKS_WHOLE) / 100);
    write_one(out, "accounting_exact", "1 if the threads' figures are exact, 0 if estimated.",
              health[HEALTH_ACCOUNTING] == ACCOUNTING_EXACT);
    write_one(out, "own_cpu_ratio", "pmutop's own time on a CPU; 1 is one CPU.",
              ratio(health[HEALTH_OWN_CPU_NS], duration_ns));
}

static int write_snapshot(struct writer_run *run, const struct scope *scope, struct error *error)
{
    (void)error;
    write_cpus(run->out, scope);
    write_tasks(run->out, scope, BY_NAME);
    write_tasks(run->out, scope, BY_CGROUP);
    write_functions(run->out, scope);
    write_health(run->out, scope);
    fputs("# EOF\n", run->out);
    return 0;
}

const struct writer openmetrics_writer = {
    .name = "openmetrics",
    .extensions = ".prom",
    .delivery = DELIVER_SNAPSHOT,
    .interval = write_snapshot,
};
