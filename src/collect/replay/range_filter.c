#include "collect/replay/range_filter.h"

#include "base/clock.h"

#define MERGING_BUDGET ((size_t)16 << 20)

void range_filter_init(struct range_filter *filter, const char *name,
                       const struct file_config *config, struct receiver receiver)
{
    *filter = (struct range_filter){.name = name, .config = config, .receiver = receiver};
    content_check_init(&filter->content_check, config);
}

void range_filter_merge(struct range_filter *filter)
{
    filter->merging = xmalloc(sizeof *filter->merging);
    model_init_for_output(filter->merging, MERGING_BUDGET);
    filter->merging->input = filter->name;
    filter->merging->keeps_all = true;
}

static void pass(struct range_filter *filter, struct update *update)
{
    content_check_update(&filter->content_check, update);
    if (update->interval && ++filter->passed == filter->config->interval_limit)
        filter->is_full = true;
    if (!filter->receiver.take(filter->receiver.context, update))
        filter->is_full = filter->was_refused = true;
}

static void pass_merged(struct range_filter *filter)
{
    struct model *model = filter->merging;
    struct span span = history_all(&model->history);

    if (!span.count)
        return;

    struct interval *merged = span.count > 1 ? span_merge(span) : NULL;

    pass(filter, exporter_update(&filter->exporter, model, merged ? merged : span.items[0]));
    interval_free(merged);
    history_fini(&model->history);
}

/* Ids may be reset between two intervals, so they are merged in a model of their own. */
static void merge(struct range_filter *filter, struct update *update)
{
    struct model *model = filter->merging;

    if (update->machine || update->notices.count) {
        struct update *state = update_new();

        state->machine = update->machine;
        state->notices = update->notices;
        update->machine = NULL;
        memset(&update->notices, 0, sizeof update->notices);
        pass(filter, state);
    }

    uint64_t half_ns = update->interval ? interval_duration_ns(update->interval) / 2 : 0;
    struct span last = history_last(&model->history, 1);

    if (update->interval && last.count && clock_steps_between(last.items[0], update->interval))
        pass_merged(filter);
    if (model_apply(model, update) < 0) {
        filter->is_full = true;
        return;
    }

    struct span span = history_all(&model->history);

    if (span_end_ns(span) - span_start_ns(span) + half_ns > filter->config->interval_ns)
        pass_merged(filter);
}

/* An interval is in the range if its middle is. */
static bool is_wanted(struct range_filter *filter, const struct interval *interval)
{
    const struct file_config *config = filter->config;

    if (!filter->offered++)
        filter->origin_ns = interval->start_ns;
    filter->latest_ns = interval->end_ns;

    uint64_t middle_ns =
        interval->start_ns - filter->origin_ns + interval_duration_ns(interval) / 2;

    if (config->to_ns && middle_ns >= config->to_ns)
        filter->is_full = true;
    return !filter->is_full && middle_ns >= config->from_ns;
}

bool range_filter_put(struct range_filter *filter, struct update *update)
{
    if (update->interval && !is_wanted(filter, update->interval)) {
        interval_free(update->interval);
        update->interval = NULL;
    }
    if (filter->merging)
        merge(filter, update);
    else
        pass(filter, update);
    return !filter->is_full;
}

uint64_t range_filter_wanted_from_ns(const struct range_filter *filter)
{
    return filter->offered ? filter->origin_ns + filter->config->from_ns : 0;
}

void range_filter_notice(struct range_filter *filter, const char *text)
{
    struct update *update = update_new();

    vec_push(&update->notices, (struct notice){NOTICE_INPUT, xstrdup(text)});
    pass(filter, update);
}

/* Why the input was of no use, or NULL. */
static char *shortfall(const struct range_filter *filter, const char *name)
{
    if (filter->was_refused)
        return NULL;
    if (!filter->offered)
        return xasprintf("%s holds no measurements", name);
    if (filter->passed)
        return content_check_shortfall(&filter->content_check, name);
    if (filter->is_full)
        return xasprintf("no interval of %s lies between --from and --to; widen them", name);
    return xasprintf("%s is only %.3f s long; give a smaller --from", name,
                     (double)(filter->latest_ns - filter->origin_ns) / (double)NS_PER_S);
}

void range_filter_end(struct range_filter *filter, const char *failure)
{
    struct update *last = update_new();

    last->ends = true;
    last->failure = xstrdup(failure);
    if (filter->merging) {
        pass_merged(filter);
        if (!failure)
            last->failure = xstrdup(filter->merging->failure);
        model_fini(filter->merging);
        free(filter->merging);
        exporter_fini(&filter->exporter);
    }
    if (!last->failure)
        last->failure = shortfall(filter, filter->name);
    filter->receiver.take(filter->receiver.context, last);
    content_check_fini(&filter->content_check);
}
