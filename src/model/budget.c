#include "model/budget.h"

#include "model/brief_threads.h"

#define INTERVAL_LIMIT 2048
#define FEWEST_KEPT_INTERVALS 16 /* merging fewer, and so larger, ones would take ever longer */
#define KEPT_EXITED_THREADS 256  /* in a merged interval, the busiest stay themselves */

static size_t detail_bytes(const struct interval *interval)
{
    return vec_bytes(&interval->sample_times) + vec_bytes(&interval->slices);
}

/* How many of the oldest intervals may be touched. The newest two never are. */
static size_t touchable(const struct model *model)
{
    size_t count = model->history.intervals.count;
    size_t spared = model->spared > 2 ? model->spared : 2;

    return count > spared ? count - spared : 0;
}

static void drop_detail(struct model *model, size_t allowed)
{
    struct history *history = &model->history;
    size_t held = 0;

    for (size_t i = 0; i < history->intervals.count; i++)
        held += detail_bytes(history->intervals.items[i]);
    for (size_t i = 0; i < touchable(model) && held > allowed; i++) {
        struct interval *interval = history->intervals.items[i];

        held -= detail_bytes(interval);
        history->bytes -= detail_bytes(interval);
        vec_free(&interval->sample_times);
        vec_free(&interval->slices);
    }
}

/*
 * The pair that is shortest for its age, so that resolution falls off smoothly with time. SIZE_MAX
 * if the clock steps in every pair.
 */
static size_t best_pair(const struct model *model)
{
    struct interval *const *items = model->history.intervals.items;
    double now_ns = (double)span_end_ns(history_all(&model->history));
    double best_cost = 0;
    size_t best = SIZE_MAX;

    for (size_t i = 0; i + 1 < touchable(model); i++) {
        double cost = ((double)items[i + 1]->end_ns - (double)items[i]->start_ns) /
                      (now_ns - (double)items[i]->start_ns);

        if ((best == SIZE_MAX || cost < best_cost) &&
            !clock_steps_between(items[i], items[i + 1])) {
            best_cost = cost;
            best = i;
        }
    }
    return best;
}

/* Merging gains nothing while every thread is new, as on a build machine, so most are retired. */
static void merge_run(struct model *model, size_t at, size_t count, size_t spared_threads)
{
    struct span run = {model->history.intervals.items + at, count};
    struct map brief = {0};

    brief_threads_find(&brief, &model->catalog, run, spared_threads);
    history_replace(&model->history, at, count, brief_threads_merge(&brief, &model->catalog, run));
    map_fini(&brief);
}

/* The newest half of the limit stay themselves, and a quarter for being the busiest of the rest. */
static void limit_exits(struct model *model)
{
    struct history *history = &model->history;
    struct span old = history_all(history);
    struct map brief = {0};

    for (size_t recent = 0; old.count > 0; old.count--) {
        recent += interval_exits(old.items[old.count - 1]);
        if (recent > model->exit_limit / 2 && old.count <= touchable(model))
            break;
    }
    brief_threads_find(&brief, &model->catalog, old, model->exit_limit / 4);
    for (size_t at = 0; at < old.count; at++)
        if (brief_threads_are_in(&brief, &model->catalog, old.items[at]))
            history_replace(
                history, at, 1,
                brief_threads_merge(&brief, &model->catalog, (struct span){old.items + at, 1}));
    map_fini(&brief);
    model->exits = 0;
    for (size_t at = 0; at < history->intervals.count; at++)
        model->exits += interval_exits(history->intervals.items[at]);
}

/* False if nothing more can be done. */
static bool shrink_once(struct model *model, bool is_too_large)
{
    struct history *history = &model->history;

    if (touchable(model) < 2)
        return false;

    size_t at = best_pair(model);
    struct span pair = {history->intervals.items + (at == SIZE_MAX ? 0 : at), 2};
    uint64_t age_ns = span_end_ns(history_all(history)) - span_start_ns(pair);

    /* Past this point the intervals would be too long to find anything in. */
    if (at == SIZE_MAX || (is_too_large && span_duration_ns(pair) > age_ns / 8)) {
        history_replace(history, 0, 1, NULL);
        return true;
    }
    merge_run(model, at, 2, KEPT_EXITED_THREADS);
    return true;
}

/* Merges every run of intervals that fits in the grain. The fewer there are, the less each keeps.
 */
static void merge_to_grain(struct model *model)
{
    struct history *history = &model->history;
    uint64_t grains = span_duration_ns(history_all(history)) / model->grain_ns;
    size_t spared = grains < KEPT_EXITED_THREADS ? grains : KEPT_EXITED_THREADS;

    for (size_t at = 0; at < touchable(model); at++) {
        struct span run = {history->intervals.items + at, 1};

        /* Only a clock that steps all the time fills the history with intervals kept apart. */
        bool crosses_steps = at > 0 && touchable(model) > INTERVAL_LIMIT / 2 && !grains;

        while (at + run.count < touchable(model) &&
               (crosses_steps || !clock_steps_between(run.items[0], run.items[run.count])) &&
               run.items[run.count]->end_ns - span_start_ns(run) <= model->grain_ns)
            run.count++;
        if (run.count > 1)
            merge_run(model, at, run.count, spared);
    }
}

static bool exceeds(const struct history *history, size_t bytes, size_t count)
{
    return history->bytes > bytes || history->intervals.count > count;
}

/*
 * Where the whole run is kept its start matters as much as its end, so all is merged to one length.
 * A quarter is freed at a time: adding each new interval to a large one would take ever longer.
 */
static void coarsen(struct model *model, size_t allowed)
{
    struct history *history = &model->history;
    size_t next_bytes = model->coarsened_bytes + model->coarsened_bytes / 4;

    if (!exceeds(history, allowed > next_bytes ? allowed : next_bytes, INTERVAL_LIMIT))
        return;
    drop_detail(model, allowed / 4);
    if (!model->grain_ns)
        model->grain_ns = interval_duration_ns(history->intervals.items[0]);
    merge_to_grain(model);
    while (exceeds(history, allowed / 4 * 3, INTERVAL_LIMIT / 4 * 3) &&
           touchable(model) > FEWEST_KEPT_INTERVALS &&
           model->grain_ns <= span_duration_ns(history_all(history)) &&
           model->grain_ns <= INT64_MAX) {
        model->grain_ns *= 2;
        merge_to_grain(model);
    }
    model->coarsened_bytes = history->bytes;
}

static void shrink_history(struct model *model, size_t allowed)
{
    struct history *history = &model->history;

    if (model->keeps_all) {
        coarsen(model, allowed);
        return;
    }
    if (history->bytes > allowed)
        drop_detail(model, allowed / 2);
    while (exceeds(history, allowed, INTERVAL_LIMIT) &&
           shrink_once(model, history->bytes > allowed))
        continue;
}

/* Merging frees the threads that have exited, and only dropping frees stacks. */
static void release_catalog(struct model *model)
{
    struct history *history = &model->history;
    struct span all = history_all(history);
    size_t count = 0;

    if (model->keeps_all) {
        model->coarsened_bytes = 0;
        coarsen(model, history->bytes / 2);
        return;
    }

    uint64_t until_ns = span_start_ns(all) + span_duration_ns(all) / 3;

    while (count < touchable(model) && all.items[count]->start_ns < until_ns)
        count++;
    history_replace(history, 0, count, NULL);
}

void budget_keep(struct model *model)
{
    size_t budget = model->budget_bytes;
    size_t catalog = catalog_bytes(&model->catalog);

    if (model->exit_limit && model->exits > model->exit_limit)
        limit_exits(model);
    if (catalog > budget / 2 && catalog > model->compacted_bytes + model->compacted_bytes / 3) {
        /* If the last compaction left it this large, it is the history that keeps it so. */
        if (model->compacted_bytes > budget / 8 * 3)
            release_catalog(model);
        model_compact(model);
        catalog = model->compacted_bytes;
    }
    shrink_history(model, catalog < budget / 4 * 3 ? budget - catalog : budget / 4);
}
