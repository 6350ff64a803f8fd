/* The columns of events and metrics. */
#include "ui/present/columns.h"

#include "base/clock.h"

#include <math.h>
#include <sys/param.h>

#define FULL_COVERAGE 0.999
#define FIGURE_WIDTH 6

static struct figure figure_of_total(struct total total, double scale)
{
    return (struct figure){
        .number = total.value * scale,
        .is_estimated = total.is_estimated || total.coverage < FULL_COVERAGE,
    };
}

static struct figure metric_value(const struct column *column, struct table_context *context,
                                  const void *row)
{
    struct row_values values = context_values(context, row);

    return figure_of_total(metric_evaluate(&column->metric, &values), 1);
}

static struct figure verdict_value(const struct column *column, struct table_context *context,
                                   const void *row)
{
    struct row_values values = context_values(context, row);
    struct total share;
    const char *word = verdict_evaluate(column->verdict, &values, &share);
    struct figure figure = figure_of_total(share, 1);

    figure.text = word;
    return figure;
}

static struct figure event_rate(const struct column *column, struct table_context *context,
                                const void *row)
{
    struct row_values values = context_values(context, row);

    if (!column->index || !values.duration_ns)
        return figure_of(NAN);
    return figure_of_total(values.totals[column->index],
                           (double)NS_PER_S / (double)values.duration_ns);
}

static const char *keep(struct columns *columns, char *text)
{
    vec_push(&columns->strings, text);
    return text;
}

/* Up to the next comma or brace that is not between a PMU's slashes. */
static size_t event_length(const char *events)
{
    bool is_in_terms = false;
    size_t length = 0;

    for (; events[length] && (is_in_terms || !strchr(",{}", events[length])); length++)
        is_in_terms ^= events[length] == '/';
    return length;
}

/* A member of "{a,b}:u" is counted as "a:u". */
static uint32_t counter_for(const struct catalog *catalog, const char *name)
{
    uint32_t id = catalog_find_counter(catalog, name);
    size_t length = strlen(name);

    for (uint32_t other = 1; !id && other < catalog->counters.count; other++)
        if (strncmp(catalog->counters.items[other].name, name, length) == 0 &&
            catalog->counters.items[other].name[length] == ':')
            id = other;
    return id;
}

static void add_event(struct columns *columns, const struct catalog *catalog, const char *name)
{
    uint32_t id = catalog ? counter_for(catalog, name) : 0;
    const char *title = keep(columns, xasprintf("%.18s/s", name));

    vec_push(&columns->list,
             (struct column){
                 .key = name,
                 .title = title,
                 .help = "the event's count a second",
                 .format = id && catalog->counters.items[id].is_time ? format_time : format_count,
                 .width = MAX((int)strlen(title), FIGURE_WIDTH),
                 .rank = 1,
                 .is_event_rate = true,
                 .value = event_rate,
                 .index = (int)id,
             });
}

static void add_verdict(struct columns *columns, const struct catalog *catalog,
                        const struct counter_screen *screen)
{
    struct bound_verdict verdict;

    if (!verdict_bind(&verdict, screen, catalog))
        return;
    columns->verdict = xmemdup(&verdict, sizeof verdict);
    vec_push(&columns->list, (struct column){
                                 .key = "verdict",
                                 .title = "VERDICT",
                                 .help = "where most of the pipeline's slots go: front end, back "
                                         "end, speculation or retiring",
                                 .width = sizeof "~speculation" - 1,
                                 .rank = 1,
                                 .value = verdict_value,
                                 .verdict = columns->verdict,
                             });
}

/* The counter's name for the event as it was typed. */
static char *event_name(const char *typed, size_t length)
{
    const char *term = memmem(typed, length, "name=", strlen("name="));

    if (term && term > typed && strchr("/, ", term[-1])) {
        typed = term + strlen("name=");
        length = *typed == '\'' ? strcspn(++typed, "'/") : strcspn(typed, ", /");
    }
    while (length && typed[length - 1] == ' ')
        length--;
    return must(strndup(typed, length));
}

uint32_t column_counter(const struct column *column)
{
    if (column->is_event_rate)
        return (uint32_t)column->index;
    return column->metric.is_available ? (uint32_t)MAX(column->metric.source[0], 0) : 0;
}

void columns_add_counters(struct columns *columns, const struct catalog *catalog,
                          struct counter_choice choice)
{
    static struct short_text (*const formats[])(double) = {
        [METRIC_RATIO] = format_ratio, [METRIC_PERCENT] = format_percent,
        [METRIC_COUNT] = format_count, [METRIC_TIME] = format_time,
        [METRIC_BYTES] = format_bytes,
    };

    for (const char *rest = choice.events; rest && *rest;) {
        size_t length = event_length(rest += strspn(rest, " "));

        if (length && *rest != ':' && rest[length] != '{')
            add_event(columns, catalog, keep(columns, event_name(rest, length)));
        rest += length + (rest[length] != '\0');
    }
    for (size_t i = 0; choice.screen && i < choice.screen->metrics.count; i++) {
        const struct metric *metric = choice.screen->metrics.items[i];

        vec_push(&columns->list,
                 (struct column){
                     .key = metric->name,
                     .title = metric->title,
                     .help = metric->help,
                     .format = formats[metric->format],
                     .width = MAX((int)strlen(metric->title),
                                  FIGURE_WIDTH - (metric->format != METRIC_TIME)),
                     .rank = 2,
                     .value = metric_value,
                     .metric = catalog ? metric_bind(metric, catalog) : (struct bound_metric){0},
                 });
    }
    add_verdict(columns, catalog, choice.screen);
}
