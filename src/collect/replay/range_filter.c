#include "collect/replay/range_filter.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

#define MERGING_BUDGET ((size_t)16 << 20)

void outlet_init(struct outlet *outlet, const struct file_config *config, struct receiver receiver)
{
    *outlet = (struct outlet){.config = config, .receiver = receiver};
    survey_init(&outlet->survey, config);
}

void outlet_merge(struct outlet *outlet)
{
    outlet->merging = xmalloc(sizeof *outlet->merging);
    model_init(outlet->merging);
    outlet->merging->budget_bytes = MERGING_BUDGET;
    outlet->merging->keeps_all = true;
}

static void pass(struct outlet *outlet, struct update *update)
{
    survey_update(&outlet->survey, update);
    if (update->interval && ++outlet->passed == outlet->config->interval_limit)
        outlet->is_full = true;
    if (!outlet->receiver.take(outlet->receiver.context, update))
        outlet->is_full = outlet->was_refused = true;
}

static void pass_merged(struct outlet *outlet)
{
    struct model *model = outlet->merging;
    struct span span = history_all(&model->history);

    if (!span.count)
        return;

    struct interval *merged = span.count > 1 ? span_merge(span) : NULL;

    pass(outlet, exporter_update(&outlet->exporter, model, merged ? merged : span.items[0]));
    interval_free(merged);
    history_fini(&model->history);
}

/* Ids may be reset between two intervals, so they are merged in a model of their own. */
static void merge(struct outlet *outlet, struct update *update)
{
    struct model *model = outlet->merging;

    if (update->machine || update->notices.count) {
        struct update *state = update_new();

        state->machine = update->machine;
        state->notices = update->notices;
        update->machine = NULL;
        memset(&update->notices, 0, sizeof update->notices);
        pass(outlet, state);
    }

    uint64_t half_ns = update->interval ? interval_duration_ns(update->interval) / 2 : 0;

    if (model_apply(model, update) < 0) {
        outlet->is_full = true;
        return;
    }

    struct span span = history_all(&model->history);

    if (span_end_ns(span) - span_start_ns(span) + half_ns > outlet->config->interval_ns)
        pass_merged(outlet);
}

/* An interval is in the range if its middle is. */
static bool is_wanted(struct outlet *outlet, const struct interval *interval)
{
    const struct file_config *config = outlet->config;

    if (!outlet->offered++)
        outlet->origin_ns = interval->start_ns;
    outlet->latest_ns = interval->end_ns;

    uint64_t middle_ns =
        interval->start_ns - outlet->origin_ns + interval_duration_ns(interval) / 2;

    if (config->to_ns && middle_ns >= config->to_ns)
        outlet->is_full = true;
    return !outlet->is_full && middle_ns >= config->from_ns;
}

bool outlet_put(struct outlet *outlet, struct update *update)
{
    if (update->interval && !is_wanted(outlet, update->interval)) {
        interval_free(update->interval);
        update->interval = NULL;
    }
    if (outlet->merging)
        merge(outlet, update);
    else
        pass(outlet, update);
    return !outlet->is_full;
}

uint64_t outlet_wanted_from_ns(const struct outlet *outlet)
{
    return outlet->offered ? outlet->origin_ns + outlet->config->from_ns : 0;
}

void outlet_notice(struct outlet *outlet, const char *format, ...)
{
    struct update *update = update_new();
    char *text;
    va_list arguments;

    va_start(arguments, format);
    text = must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    vec_push(&update->notices, (struct notice){NOTICE_INPUT, text});
    pass(outlet, update);
}

/* Why the input was of no use, or NULL. */
static char *disappointment(const struct outlet *outlet, const char *name)
{
    if (outlet->was_refused)
        return NULL;
    if (!outlet->offered)
        return xasprintf("%s holds no measurements", name);
    if (outlet->passed)
        return survey_shortfall(&outlet->survey, name);
    if (outlet->is_full)
        return xasprintf("no interval of %s lies between --from and --to; widen them", name);
    return xasprintf("%s is only %.3f s long; give a smaller --from", name,
                     (double)(outlet->latest_ns - outlet->origin_ns) / (double)NS_PER_S);
}

void outlet_end(struct outlet *outlet, const char *name, const char *failure)
{
    struct update *last = update_new();

    last->ends = true;
    last->failure = xstrdup(failure);
    if (outlet->merging) {
        pass_merged(outlet);
        if (!failure && outlet->merging->failure)
            last->failure = xasprintf("%s: %s", name, outlet->merging->failure);
        model_fini(outlet->merging);
        free(outlet->merging);
        exporter_fini(&outlet->exporter);
    }
    if (!last->failure)
        last->failure = disappointment(outlet, name);
    outlet->receiver.take(outlet->receiver.context, last);
    survey_fini(&outlet->survey);
}
