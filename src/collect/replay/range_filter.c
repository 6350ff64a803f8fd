#include "collect/replay/range_filter.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

#define MERGING_BUDGET ((size_t)16 << 20)

void range_filter_init(struct range_filter *range_filter, const struct file_config *config,
                       struct receiver receiver)
{
    *range_filter = (struct range_filter){.config = config, .receiver = receiver};
    content_check_init(&range_filter->content_check, config);
}

void range_filter_merge(struct range_filter *range_filter)
{
    range_filter->merging = xmalloc(sizeof *range_filter->merging);
    model_init(range_filter->merging);
    range_filter->merging->budget_bytes = MERGING_BUDGET;
    range_filter->merging->keeps_all = true;
}

static void pass(struct range_filter *range_filter, struct update *update)
{
    content_check_update(&range_filter->content_check, update);
    if (update->interval && ++range_filter->passed == range_filter->config->interval_limit)
        range_filter->is_full = true;
    if (!range_filter->receiver.take(range_filter->receiver.context, update))
        range_filter->is_full = range_filter->was_refused = true;
}

static void pass_merged(struct range_filter *range_filter)
{
    struct model *model = range_filter->merging;
    struct span span = history_all(&model->history);

    if (!span.count)
        return;

    struct interval *merged = span.count > 1 ? span_merge(span) : NULL;

    pass(range_filter,
         exporter_update(&range_filter->exporter, model, merged ? merged : span.items[0]));
    interval_free(merged);
    history_fini(&model->history);
}

/* Ids may be reset between two intervals, so they are merged in a model of their own. */
static void merge(struct range_filter *range_filter, struct update *update)
{
    struct model *model = range_filter->merging;

    if (update->machine || update->notices.count) {
        struct update *state = update_new();

        state->machine = update->machine;
        state->notices = update->notices;
        update->machine = NULL;
        memset(&update->notices, 0, sizeof update->notices);
        pass(range_filter, state);
    }

    uint64_t half_ns = update->interval ? interval_duration_ns(update->interval) / 2 : 0;

    if (model_apply(model, update) < 0) {
        range_filter->is_full = true;
        return;
    }

    struct span span = history_all(&model->history);

    if (span_end_ns(span) - span_start_ns(span) + half_ns > range_filter->config->interval_ns)
        pass_merged(range_filter);
}

/* An interval is in the range if its middle is. */
static bool is_wanted(struct range_filter *range_filter, const struct interval *interval)
{
    const struct file_config *config = range_filter->config;

    if (!range_filter->offered++)
        range_filter->origin_ns = interval->start_ns;
    range_filter->latest_ns = interval->end_ns;

    uint64_t middle_ns =
        interval->start_ns - range_filter->origin_ns + interval_duration_ns(interval) / 2;

    if (config->to_ns && middle_ns >= config->to_ns)
        range_filter->is_full = true;
    return !range_filter->is_full && middle_ns >= config->from_ns;
}

bool range_filter_put(struct range_filter *range_filter, struct update *update)
{
    if (update->interval && !is_wanted(range_filter, update->interval)) {
        interval_free(update->interval);
        update->interval = NULL;
    }
    if (range_filter->merging)
        merge(range_filter, update);
    else
        pass(range_filter, update);
    return !range_filter->is_full;
}

uint64_t range_filter_wanted_from_ns(const struct range_filter *range_filter)
{
    return range_filter->offered ? range_filter->origin_ns + range_filter->config->from_ns : 0;
}

void range_filter_notice(struct range_filter *range_filter, const char *format, ...)
{
    struct update *update = update_new();
    char *text;
    va_list arguments;

    va_start(arguments, format);
    text = must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    vec_push(&update->notices, (struct notice){NOTICE_INPUT, text});
    pass(range_filter, update);
}

/* Why the input was of no use, or NULL. */
static char *disappointment(const struct range_filter *range_filter, const char *name)
{
    if (range_filter->was_refused)
        return NULL;
    if (!range_filter->offered)
        return xasprintf("%s holds no measurements", name);
    if (range_filter->passed)
        return content_check_shortfall(&range_filter->content_check, name);
    if (range_filter->is_full)
        return xasprintf("no interval of %s lies between --from and --to; widen them", name);
    return xasprintf("%s is only %.3f s long; give a smaller --from", name,
                     (double)(range_filter->latest_ns - range_filter->origin_ns) /
                         (double)NS_PER_S);
}

void range_filter_end(struct range_filter *range_filter, const char *name, const char *failure)
{
    struct update *last = update_new();

    last->ends = true;
    last->failure = xstrdup(failure);
    if (range_filter->merging) {
        pass_merged(range_filter);
        if (!failure && range_filter->merging->failure)
            last->failure = xasprintf("%s: %s", name, range_filter->merging->failure);
        model_fini(range_filter->merging);
        free(range_filter->merging);
        exporter_fini(&range_filter->exporter);
    }
    if (!last->failure)
        last->failure = disappointment(range_filter, name);
    range_filter->receiver.take(range_filter->receiver.context, last);
    content_check_fini(&range_filter->content_check);
}
