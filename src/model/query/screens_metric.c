/* Works out a metric for a row of the thread or CPU table. */
#include "model/query/screens_file.h"

#include "base/clock.h"

#include <math.h>
#include <strings.h>

/* A name's source is one of these, a counter's id, or 0 if there is none. */
#define SOURCE_SECONDS (-1)
#define SOURCE_FIELD (-2) /* for run_ns, less the id of a counter of user space alone, if any */

/* User time is known in ticks, so less of it says little, unless it is nearly all there is. */
#define SURE_USER_NS (100.0 * NS_PER_MS)
#define MOSTLY_USER 0.9
#define ALL_USER 0.99

bool metric_name_is_variable(const char *name)
{
    return strcasecmp(name, "seconds") == 0 || field_of_variable(name, NULL);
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

/* The counter that has one of the formula's events in user space alone, or 0. */
static int32_t user_counter(const struct formula *formula, const struct catalog *catalog)
{
    int32_t id = 0;

    for (size_t i = 0; !id && i < formula->names.count; i++)
        id = counter_source(catalog, formula->names.items[i], ":u");
    return id;
}

static struct bound_metric bind_with(const struct metric *metric, const struct catalog *catalog,
                                     const char *suffix)
{
    struct bound_metric bound = {.metric = metric, .is_available = true};

    for (size_t i = 0; i < metric->formula.names.count; i++) {
        const char *name = metric->formula.names.items[i];

        if (!metric_name_is_variable(name))
            bound.source[i] = counter_source(catalog, name, suffix);
        else if (strcasecmp(name, "run_ns") == 0)
            bound.source[i] = SOURCE_FIELD - user_counter(&metric->formula, catalog);
        else
            bound.source[i] = field_of_variable(name, NULL) ? SOURCE_FIELD : SOURCE_SECONDS;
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

/* Whether one of the formula's counts is the same as that of a counter of user space alone. */
static bool counts_user_only(const struct bound_metric *bound, const struct row_values *row,
                             size_t id)
{
    for (size_t i = 0; id < row->counter_count && i < bound->metric->formula.names.count; i++)
        if (bound->source[i] > 0 && (size_t)bound->source[i] < row->counter_count &&
            row->totals[bound->source[i]].value == row->totals[id].value)
            return true;
    return false;
}

/* The share of the run time that was in user space, or NAN if it is too uncertain. */
static double user_share(const struct row_values *row, enum entity entity)
{
    int64_t user_ns = row->of[entity][entity == ENTITY_CPU ? CPU_USER_NS : THREAD_USER_NS];
    int64_t system_ns = row->of[entity][entity == ENTITY_CPU ? CPU_SYSTEM_NS : THREAD_SYSTEM_NS];

    if (user_ns == MISSING || system_ns == MISSING)
        return NAN;

    double share = system_ns ? (double)user_ns / ((double)user_ns + (double)system_ns) : 1;

    return share >= MOSTLY_USER || (double)user_ns >= SURE_USER_NS ? share : NAN;
}

struct total metric_evaluate(const struct bound_metric *bound, const struct row_values *row)
{
    const struct formula *formula = &bound->metric->formula;
    struct total result = {.coverage = 1};
    double values[FORMULA_NAME_LIMIT];

    for (size_t i = 0; i < formula->names.count; i++) {
        int32_t source = bound->source[i];
        const struct field_spec *field =
            source <= SOURCE_FIELD ? field_of_variable(formula->names.items[i], row) : NULL;

        values[i] = source == SOURCE_SECONDS ? (double)row->duration_ns / NS_PER_S : NAN;
        if (field && row->of[field->entity][field->index] != MISSING) {
            values[i] = (double)row->of[field->entity][field->index];
            result.is_estimated |= field_is_estimated(field, row);
            if (source < SOURCE_FIELD &&
                counts_user_only(bound, row, (size_t)(SOURCE_FIELD - source))) {
                double share = user_share(row, field->entity);

                values[i] *= share;
                result.is_estimated |= share < ALL_USER;
            }
        } else if (source > 0 && (size_t)source < row->counter_count) {
            values[i] = row->totals[source].value;
            result.coverage = fminf(result.coverage, row->totals[source].coverage);
            result.is_estimated |= row->totals[source].is_estimated;
        }
    }
    result.value = formula_evaluate(formula, values);
    return isnan(result.value) ? (struct total){.value = NAN} : result;
}
