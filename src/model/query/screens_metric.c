/* Works out a metric for a row of the thread or CPU table. */
#include "model/query/screens_file.h"

#include "base/clock.h"

#include <math.h>
#include <strings.h>

enum variable {
    VARIABLE_SECONDS,
    VARIABLE_RUN_NS,
    VARIABLE_PREEMPTED_NS,
    VARIABLE_BLOCKED_NS,
    VARIABLE_RSS_BYTES,
    VARIABLE_SWAP_BYTES,
    VARIABLE_COUNT,
};

static const char *const variable_names[VARIABLE_COUNT] = {
    [VARIABLE_SECONDS] = "seconds",           [VARIABLE_RUN_NS] = "run_ns",
    [VARIABLE_PREEMPTED_NS] = "preempted_ns", [VARIABLE_BLOCKED_NS] = "blocked_ns",
    [VARIABLE_RSS_BYTES] = "rss_bytes",       [VARIABLE_SWAP_BYTES] = "swap_bytes",
};

/* A name's source is a counter's id, or -1 - variable, or 0 if there is none. */
static int32_t variable_source(const char *name)
{
    for (int32_t variable = 0; variable < VARIABLE_COUNT; variable++)
        if (strcasecmp(name, variable_names[variable]) == 0)
            return -1 - variable;
    return 0;
}

bool metric_name_is_variable(const char *name)
{
    return variable_source(name) != 0;
}

static int32_t counter_source(const struct catalog *catalog, const char *name, const char *suffix)
{
    size_t length = strlen(name);

    for (size_t id = 1; id < catalog->counters.count; id++) {
        const char *counted = catalog->counters.items[id].name;

        if (strncasecmp(counted, name, length) == 0 && strcmp(counted + length, suffix) == 0)
            return (int32_t)id;
    }
    return 0;
}

static struct bound_metric bind_with(const struct metric *metric, const struct catalog *catalog,
                                     const char *suffix)
{
    struct bound_metric bound = {.metric = metric, .is_available = true};

    for (size_t i = 0; i < metric->formula.names.count; i++) {
        const char *name = metric->formula.names.items[i];

        bound.source[i] = variable_source(name);
        if (!bound.source[i])
            bound.source[i] = counter_source(catalog, name, suffix);
        bound.is_available &= bound.source[i] != 0;
    }
    return bound;
}

struct bound_metric metric_bind(const struct metric *metric, const struct catalog *catalog)
{
    struct bound_metric bound = bind_with(metric, catalog, "");

    for (size_t id = 1; !bound.is_available && id < catalog->counters.count; id++) {
        const char *modifiers = strrchr(catalog->counters.items[id].name, ':');

        if (modifiers)
            bound = bind_with(metric, catalog, modifiers);
    }
    return bound;
}

static struct total evaluate(const struct bound_metric *bound, const struct total *totals,
                             size_t counter_count, const double variables[VARIABLE_COUNT])
{
    const struct formula *formula = &bound->metric->formula;
    struct total result = {.coverage = 1};
    double values[FORMULA_NAME_LIMIT];

    for (size_t i = 0; i < formula->names.count; i++) {
        int32_t source = bound->source[i];

        if (source < 0) {
            values[i] = variables[-1 - source];
        } else if (source == 0 || (size_t)source >= counter_count) {
            values[i] = NAN;
        } else {
            values[i] = totals[source].value;
            result.coverage = fminf(result.coverage, totals[source].coverage);
            result.is_estimated |= totals[source].is_estimated;
        }
    }
    result.value = formula_evaluate(formula, values);
    return isnan(result.value) ? (struct total){.value = NAN} : result;
}

static double measured(int64_t value)
{
    return value == MISSING ? NAN : (double)value;
}

struct total metric_of_task(const struct bound_metric *bound, const struct task_table *table,
                            const struct task_row *row)
{
    const double variables[VARIABLE_COUNT] = {
        [VARIABLE_SECONDS] = (double)table->duration_ns / NS_PER_S,
        [VARIABLE_RUN_NS] = measured(row->value[THREAD_RUN_NS]),
        [VARIABLE_PREEMPTED_NS] = measured(row->value[THREAD_PREEMPTED_NS]),
        [VARIABLE_BLOCKED_NS] = measured(row->blocked_ns),
        [VARIABLE_RSS_BYTES] = measured(row->process_value[PROCESS_RSS_BYTES]),
        [VARIABLE_SWAP_BYTES] = measured(row->process_value[PROCESS_SWAP_BYTES]),
    };

    return evaluate(bound, row->totals, table->counter_count, variables);
}

struct total metric_of_cpu(const struct bound_metric *bound, const struct cpu_table *table,
                           const struct cpu_row *row)
{
    double variables[VARIABLE_COUNT];

    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        variables[i] = NAN;
    variables[VARIABLE_SECONDS] = (double)table->duration_ns / NS_PER_S;
    variables[VARIABLE_RUN_NS] = measured(row->value[CPU_BUSY_NS]);
    return evaluate(bound, row->totals, table->counter_count, variables);
}
