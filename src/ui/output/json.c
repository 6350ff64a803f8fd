/* One JSON object a line, one line an interval. docs/output.md describes the fields. */
#include "base/clock.h"
#include "model/query/chains.h"
#include "model/query/functions.h"
#include "model/query/stack_tree.h"
#include "ui/output/report.h"
#include "ui/output/writer.h"

#include <math.h>

#define CHAIN_LIMIT 10

struct report {
    const struct writer_run *run;
    const struct scope *scope;
    const struct catalog *catalog;
    const struct interval *interval;
    struct bound_metric metrics[SCREEN_METRIC_LIMIT];
    bool has_verdict;
    struct bound_verdict verdict;
    size_t metric_count;
};

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value ? value : json_null());
}

static json_t *rounded(double value, double steps)
{
    return json_real(round(value * steps) / steps); /* NULL for NAN */
}

static json_t *percent(double value)
{
    return rounded(value, 1e3);
}

static json_t *whole(int64_t value)
{
    return value == MISSING ? NULL : json_integer(value);
}

static json_t *in_units(int64_t ns, uint64_t unit_ns)
{
    return ns == MISSING ? NULL : rounded((double)ns / (double)unit_ns, 1e6);
}

static json_t *count_of(double value)
{
    return value < 0x1p63 ? json_integer(llround(value)) : json_real(value);
}

static const char *key_of(const struct field_spec *field)
{
    return field->json_key ? field->json_key : field->key;
}

static json_t *set_fields(json_t *object, enum entity entity, const struct row_values *row)
{
    vec_each (field, &entity_fields[entity]) {
        const char *key = key_of(field);
        bool is_whole = field->unit == UNIT_NUMBER || field->unit == UNIT_BYTES;

        if (key && *key)
            set(object, key,
                is_whole ? whole(row->of[entity][field->index])
                         : rounded(field_figure(field, row), 1e3));
    }
    return object;
}

/* Only where there are any, which is seldom. */
static void set_partial_fields(json_t *object, const struct row_values *row)
{
    json_t *list = json_array();

    for (enum entity entity = 0; entity < ENTITY_TABLE_COUNT; entity++)
        vec_each (field, &entity_fields[entity])
            if (field_is_estimated(field, row) && !isnan(field_figure(field, row)))
                json_array_append_new(list, json_string(key_of(field)));
    if (json_array_size(list))
        json_object_set(object, "partial", list);
    json_decref(list);
}

/* The counters, and the metrics that are made of them. */
static void set_counters(const struct report *report, json_t *object, const struct row_values *row)
{
    json_t *counters = json_object();
    json_t *scaled = json_object();
    json_t *estimated = json_array();
    json_t *metrics = json_object();

    vec_each (id, &report->interval->counters) {
        const char *name = report->catalog->counters.items[*id].name;
        const struct total *total = &row->totals[*id];

        set(counters, name, count_of(total->value));
        if (!isnan(total->value) && total->coverage < 0.9999F)
            set(scaled, name, rounded(total->coverage, 1e4));
        if (total->is_estimated)
            json_array_append_new(estimated, json_string(name));
    }
    for (size_t i = 0; i < report->metric_count; i++)
        set(metrics, report->metrics[i].metric->name,
            rounded(metric_evaluate(&report->metrics[i], row).value, 1e4));
    set(object, "counters", counters);
    set(object, "scaled", scaled);
    set(object, "estimated", estimated);
    set(object, "metrics", metrics);
    if (report->has_verdict) {
        const char *word = verdict_evaluate(&report->verdict, row, &(struct total){0});

        set(object, "verdict", word ? json_string(word) : NULL);
    }
}

static json_t *cpus_of(const struct report *report)
{
    json_t *list = json_array();
    struct cpu_table table;

    cpus_query(&table, report->scope, BY_CPU);
    vec_each (row, &table.rows) {
        json_t *cpu = json_object();
        struct row_values values = cpu_row_values(&table, row);

        set(cpu, "cpu", json_integer(row->group));
        set_fields(cpu, ENTITY_CPU, &values);
        set_counters(report, cpu, &values);
        set_partial_fields(cpu, &values);
        json_array_append_new(list, cpu);
    }
    cpu_table_fini(&table);
    return list;
}

static json_t *args_of(const struct process *process)
{
    json_t *list = process->args ? json_array() : NULL;

    for (size_t at = 0; list && at < process->args_size; at += strlen(process->args + at) + 1)
        json_array_append_new(list, json_string(process->args + at));
    return list;
}

static json_t *thread_of(const struct report *report, const struct task_table *table,
                         const struct task_row *row)
{
    static const char *const order[] = {"cpu_pct",   "user_pct",      "system_pct",  "priority",
                                        "nice",      "preempted_pct", "blocked_pct", "exited",
                                        "rss_bytes", "cgroup"};
    const struct catalog *catalog = report->catalog;
    const struct thread *entry = &catalog->threads.items[row->thread];
    const struct process *process = &catalog->processes.items[row->process];
    const struct process *parent = &catalog->processes.items[catalog_parent(catalog, row->process)];
    struct row_values values = task_row_values(table, row);
    json_t *thread = json_object();

    set(thread, "pid", json_integer(process->pid));
    set(thread, "tid", json_integer(entry->tid));
    set(thread, "ppid", parent->key ? json_integer(parent->pid) : NULL);
    set(thread, "comm", json_string(entry->comm));
    set(thread, "user", json_string(process->user));
    if (report->run->config->writes_args)
        set(thread, "args", args_of(process));
    set(thread, "cpu", row->cpu == CPU_UNKNOWN ? NULL : json_integer(row->cpu));
    /* Gives keys their places, which they keep when they are set. */
    for (size_t i = 0; i < LENGTH(order); i++)
        set(thread, order[i], NULL);
    set_fields(thread, ENTITY_THREAD, &values);
    set_fields(thread, ENTITY_PROCESS, &values);
    set_fields(thread, ENTITY_CGROUP, &values);
    set(thread, "exited", json_boolean(row->value[THREAD_EXIT_NS] != MISSING));
    set(thread, "cgroup", json_string(catalog->cgroups.items[entry->cgroup].path));
    set(thread, "hot_function",
        row->hot_function ? json_string(catalog->functions.items[row->hot_function].name) : NULL);
    set_counters(report, thread, &values);
    set_partial_fields(thread, &values);
    return thread;
}

static json_t *threads_of(const struct report *report)
{
    json_t *list = json_array();
    struct thread_report threads;

    thread_report_query(&threads, report->scope, report->run->config);
    vec_each (row, &threads.table.rows)
        json_array_append_new(list, thread_of(report, &threads.table, row));
    thread_report_fini(&threads);
    return list;
}

static json_t *functions_of(const struct report *report, const struct profile *profile)
{
    json_t *list = json_array();
    struct function_table table;

    functions_query(&table, report->scope, profile, BY_FUNCTION);
    functions_find_runs(&table, report->scope);
    vec_each (row, &table.rows) {
        const struct function *entry = &report->catalog->functions.items[row->function];
        json_t *function = json_object();

        set(function, "name", json_string(entry->name));
        set(function, "dso", json_string(entry->library));
        set(function, "self_pct", percent(profile_percent(profile, row->self.weight)));
        set(function, "total_pct", percent(profile_percent(profile, row->total.weight)));
        set(function, "self_samples", count_of((double)row->self.count));
        set(function, "longest_run_ms", in_units(row->longest_run_ns, NS_PER_MS));
        set(function, "stall", json_boolean(row->is_stall));
        json_array_append_new(list, function);
    }
    vec_free(&table.rows);
    return list;
}

json_t *json_name(const struct profile *profile, uint32_t node)
{
    char *name = exported_name(profile_function(profile, node));
    json_t *text = must(json_string(name));

    free(name);
    return text;
}

json_t *json_chain(const struct profile *profile, uint32_t node)
{
    json_t *chain = must(json_array());

    for (; node; node = profile->nodes.items[node].parent)
        json_array_insert_new(chain, 0, json_name(profile, node));
    return chain;
}

static json_t *hot_chains_of(const struct profile *profile)
{
    json_t *list = json_array();
    struct chain_pairs lists[MATCH_COUNT];

    chains_query(lists,
                 &(struct chains_request){profile, .limit = CHAIN_LIMIT, .keeps_ties = true});
    vec_each (leaf, &lists[MATCH_BOTH].rows) {
        json_t *chain = json_object();

        set(chain, "pct", percent(profile_percent(profile, leaf->new_sum.weight)));
        set(chain, "chain", json_chain(profile, leaf->new_node));
        json_array_append_new(list, chain);
    }
    vec_free(&lists[MATCH_BOTH].rows);
    return list;
}

static json_t *health_of(const struct row_values *values)
{
    const int64_t *value = values->of[ENTITY_HEALTH];
    json_t *health = set_fields(json_object(), ENTITY_HEALTH, values);
    const char *own_cpu = health_fields[HEALTH_OWN_CPU_NS].key;

    json_object_del(health, own_cpu); /* its place is further down */
    set(health, "stacks_whole_pct", percent(stacks_percent(value, HEALTH_STACKS_WHOLE)));
    set(health, "stacks_joined_pct", percent(stacks_percent(value, HEALTH_STACKS_JOINED)));
    set(health, own_cpu, percent(field_figure(&health_fields[HEALTH_OWN_CPU_NS], values)));
    set(health, "accounting", json_string(accounting_name(value)));
    return health;
}

static int write_interval(struct writer_run *run, const struct scope *scope, struct error *error)
{
    struct report report = {run, scope, &scope->model->catalog, .interval = scope->span.items[0]};
    const struct counter_screen *screen = counter_choice_of(run->config).screen;
    struct row_values values = interval_values(report.interval);
    json_t *line = json_object();
    struct profile profile;

    (void)error;
    for (size_t i = 0; screen && i < screen->metrics.count; i++)
        report.metrics[report.metric_count++] =
            metric_bind(screen->metrics.items[i], report.catalog);
    report.has_verdict = verdict_bind(&report.verdict, screen, report.catalog);
    profile_query(&profile, scope);
    set(line, "time", rounded((double)span_wall_end_ns(scope->span) / NS_PER_S, 1e3));
    set(line, "duration_s", in_units((int64_t)profile.duration_ns, NS_PER_S));
    set(line, "event", *profile.unit.name ? json_string(profile.unit.name) : NULL);
    if (!values_are_missing(report.interval->machine, MACHINE_VALUE_COUNT))
        set(line, "machine", set_fields(json_object(), ENTITY_MACHINE, &values));
    set(line, "cpus", cpus_of(&report));
    set(line, "threads", threads_of(&report));
    set(line, "functions", functions_of(&report, &profile));
    set(line, "chains", hot_chains_of(&profile));
    set(line, "health", health_of(&values));

    char *text = must(json_dumps(line, JSON_REAL_PRECISION(15)));

    fprintf(run->out, "%s\n", text);
    free(text);
    json_decref(line);
    profile_fini(&profile);
    return 0;
}

const struct writer json_writer = {
    .name = "json",
    .extensions = ".json .jsonl",
    .delivery = DELIVER_STREAM,
    .interval = write_interval,
};
