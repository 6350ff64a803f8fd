/* Works out a metric for a row of the thread or CPU table. */
#include "model/query/screens_file.h"

#include "base/clock.h"

#include <math.h>
#include <strings.h>

/* A name's source is one of these, a counter's id, or 0 if there is none. */
#define SOURCE_SECONDS (-1)
#define SOURCE_FIELD (-2)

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

static struct bound_metric bind_with(const struct metric *metric, const struct catalog *catalog,
                                     const char *suffix)
{
    struct bound_metric bound = {.metric = metric, .is_available = true};

    for (size_t i = 0; i < metric->formula.names.count; i++) {
        const char *name = metric->formula.names.items[i];

        if (!metric_name_is_variable(name))
            bound.source[i] = counter_source(catalog, name, suffix);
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

struct total metric_evaluate(const struct bound_metric *bound, const struct row_values *row)
{
    const struct formula *formula = &bound->metric->formula;
    struct total result = {.coverage = 1};
    double values[FORMULA_NAME_LIMIT];

    for (size_t i = 0; i < formula->names.count; i++) {
        int32_t source = bound->source[i];
        const struct field_spec *field =
            source == SOURCE_FIELD ? field_of_variable(formula->names.items[i], row) : NULL;

        values[i] = source == SOURCE_SECONDS ? (double)row->duration_ns / NS_PER_S : NAN;
        if (field && row->of[field->entity][field->index] != MISSING) {
            values[i] = (double)row->of[field->entity][field->index];
            result.is_estimated |= field_is_estimated(field, row);
        } else if (source > 0 && (size_t)source < row->counter_count) {
            values[i] = row->totals[source].value;
            result.coverage = fminf(result.coverage, row->totals[source].coverage);
            result.is_estimated |= row->totals[source].is_estimated;
        }
    }
    result.value = formula_evaluate(formula, values);
    return isnan(result.value) ? (struct total){.value = NAN} : result;
}
