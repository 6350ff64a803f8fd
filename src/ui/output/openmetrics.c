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

/* A metric's series. Those with the same labels merge, since a repeat would void the file. */
struct metric_family {
    VEC(struct series) series;
    struct map index;     /* + 1, by the labels' hash */
    enum merge_rule rule; /* for series with the same labels */
};

/* What was not measured has no series. */
static void family_add(struct metric_family *family, const struct labels *labels, double value)
{
    if (!isfinite(value))
        return;

    struct map_entry *entry = map_insert(&family->index, hash_text(labels->text));

    if (!entry->value) {
        vec_push(&family->series, (struct series){xstrdup(labels->text), value});
        entry->value = family->series.count;
        return;
    }

    double *known = &family->series.items[entry->value - 1].value;

    if (family->rule == MERGE_SUM || family->rule == MERGE_SUM_LIVING)
        *known += value;
    else
        *known = family->rule == MERGE_MAX ? fmax(*known, value) : value;
}

/* Frees the family. */
static void family_write(struct metric_family *family, FILE *out, const char *prefix,
                         const char *name, const char *help)
{
    if (family->series.count)
        fprintf(out, "# HELP pmutop_%s%s %s\n# TYPE pmutop_%s%s gauge\n", prefix, name, help,
                prefix, name);
    vec_each (series, &family->series) {
        fprintf(out, *series->labels ? "pmutop_%s%s{%s}" : "pmutop_%s%s%s", prefix, name,
                series->labels);
        fprintf(out, " %.*g\n", series->value < 1e6 ? 6 : 13, series->value);
        free(series->labels);
    }
    vec_free(&family->series);
    map_fini(&family->index);
}

static void write_one(FILE *out, const char *name, const char *help, double value)
{
    struct metric_family family = {0};

    family_add(&family, &(struct labels){""}, value);
    family_write(&family, out, "", name, help);
}

struct labelled_row {
    struct labels labels;
    struct row_values values;
};

/* The rows of a table, and what the names of its families start with. */
struct gauge_table {
    const char *prefix;
    VEC(struct labelled_row) rows;
};

static void write_field(FILE *out, const struct gauge_table *table, const struct field_spec *field)
{
    struct metric_family family = {.rule = field->over_group};

    if (!field->gauge)
        return;
    vec_each (row, &table->rows)
        family_add(&family, &row->labels,
                   field_figure(field, &row->values) / (field->unit == UNIT_TIME_SHARE ? 100 : 1));
    family_write(&family, out, table->prefix, field->gauge, field->gauge_help);
}

static void write_fields(FILE *out, const struct gauge_table *table, enum entity entity)
{
    vec_each (field, &entity_fields[entity])
        write_field(out, table, field);
}

static void write_events(FILE *out, const struct gauge_table *table, const struct catalog *catalog,
                         const char *help)
{
    struct metric_family family = {0};

    vec_each (row, &table->rows) {
        for (size_t id = 1; id < row->values.counter_count; id++) {
            struct labels labels = row->labels;

            add_label(&labels, "event", catalog->counters.items[id].name);
            family_add(&family, &labels,
                       row->values.totals[id].value * NS_PER_S / (double)row->values.duration_ns);
        }
    }
    family_write(&family, out, table->prefix, "events_per_second", help);
}

static void write_cpus(FILE *out, const struct scope *scope)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct gauge_table gauges = {.prefix = "cpu_"};
    struct metric_family coverage = {0};
    struct cpu_table table;

    cpus_query(&table, scope, BY_CPU);
    vec_each (row, &table.rows)
        vec_push(&gauges.rows, (struct labelled_row){label("cpu", format_integer(row->group).text),
                                                     cpu_row_values(&table, row)});
    for (size_t id = 1; id < table.counter_count; id++) {
        struct labels labels = label("event", catalog->counters.items[id].name);
        double least = NAN;

        vec_each (row, &table.rows)
            if (!isnan(row->totals[id].value))
                least = fmin(least, row->totals[id].coverage);
        family_add(&coverage, &labels, least);
    }
    write_fields(out, &gauges, ENTITY_CPU);
    write_events(out, &gauges, catalog, "Events counted on the CPU.");
    family_write(&coverage, out, "", "event_coverage_ratio",
                 "Least share of the time that a CPU counted the event; below 1 it is scaled.");
    vec_free(&gauges.rows);
    cpu_table_fini(&table);
}

/* The busiest rows under their names, and the rest as one. */
static void write_tasks(FILE *out, const struct scope *scope, enum task_grouping grouping)
{
    const struct catalog *catalog = &scope->model->catalog;
    bool by_name = grouping == BY_NAME;
    struct gauge_table gauges = {.prefix = by_name ? "comm_" : "cgroup_"};
    struct task_table table;

    tasks_query(&table, scope, grouping);
    vec_each (row, &table.rows) {
        const struct thread *thread = &catalog->threads.items[row->thread];
        const char *name = by_name ? thread->comm : catalog->cgroups.items[thread->cgroup].path;
        bool is_named = row - table.rows.items < SERIES_LIMIT && name && *name;

        vec_push(&gauges.rows,
                 (struct labelled_row){label(by_name ? "comm" : "cgroup", is_named ? name : OTHER),
                                       task_row_values(&table, row)});
    }
    write_fields(out, &gauges, ENTITY_THREAD);
    write_fields(out, &gauges, ENTITY_PROCESS);
    write_events(out, &gauges, catalog, "Events counted in the threads.");
    if (!by_name)
        write_fields(out, &gauges, ENTITY_CGROUP);
    vec_free(&gauges.rows);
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
    family_write(&self, out, "", "function_self_ratio",
                 "Share of the samples in the function itself.");
    vec_free(&table.rows);
    profile_fini(&profile);
}

static void write_machine_and_health(FILE *out, const struct scope *scope)
{
    int64_t machine[MACHINE_VALUE_COUNT];
    int64_t health[HEALTH_VALUE_COUNT];
    struct labelled_row row = {
        .values = {.of = {[ENTITY_MACHINE] = machine, [ENTITY_HEALTH] = health},
                   .duration_ns = span_duration_ns(scope->span)}};
    struct gauge_table gauges = {"machine_", {&row, 1, 1}};

    span_machine(scope->span, machine);
    span_health(scope->span, health);
    write_fields(out, &gauges, ENTITY_MACHINE);
    write_one(out, "interval_end_timestamp_seconds", "When the interval ended.",
              (double)span_wall_end_ns(scope->span) / NS_PER_S);
    write_one(out, "interval_duration_seconds", "The time that these figures cover.",
              (double)row.values.duration_ns / NS_PER_S);
    gauges.prefix = "";
    vec_each (field, &entity_fields[ENTITY_HEALTH]) {
        write_field(out, &gauges, field);
        if (field->index != HEALTH_STACKS_WHOLE)
            continue;
        write_one(out, "stacks_whole_ratio",
                  "Share of the stacks that reach their outermost frame.",
                  stacks_percent(health, HEALTH_STACKS_WHOLE) / 100);
        write_one(out, "accounting_exact", "1 if the threads' figures are exact, 0 if estimated.",
                  accounting_name(health) ? (double)(health[HEALTH_ACCOUNTING] == ACCOUNTING_EXACT)
                                          : NAN);
    }
}

static int write_snapshot(struct writer_run *run, const struct scope *scope, struct error *error)
{
    (void)error;
    write_cpus(run->out, scope);
    write_tasks(run->out, scope, BY_NAME);
    write_tasks(run->out, scope, BY_CGROUP);
    write_functions(run->out, scope);
    write_machine_and_health(run->out, scope);
    fputs("# EOF\n", run->out);
    return 0;
}

const struct writer openmetrics_writer = {
    .name = "openmetrics",
    .extensions = ".prom",
    .delivery = DELIVER_SNAPSHOT,
    .interval = write_snapshot,
};
