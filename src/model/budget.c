#include "model/budget.h"

#include "base/hash.h"

#define INTERVAL_LIMIT 2048
#define FEWEST_KEPT_INTERVALS 16 /* merging fewer, and so larger, ones would take ever longer */
#define KEPT_EXITED_THREADS 256  /* in a merged interval, the busiest stay themselves */

static size_t detail_bytes(const struct interval *interval)
{
    return vec_bytes(&interval->ticks) + vec_bytes(&interval->slices);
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

    vec_each (interval, &history->intervals)
        held += detail_bytes(*interval);
    for (size_t i = 0; i < touchable(model) && held > allowed; i++) {
        struct interval *interval = history->intervals.items[i];

        held -= detail_bytes(interval);
        history->bytes -= detail_bytes(interval);
        vec_free(&interval->ticks);
        vec_free(&interval->slices);
    }
}

/*
 * The pair that is shortest for its age, so that resolution falls off smoothly with time. Where the
 * whole run is kept, its start matters as much as its end, so simply the shortest.
 */
static size_t best_pair(const struct model *model)
{
    struct interval *const *items = model->history.intervals.items;
    double now_ns = (double)span_end_ns(history_all(&model->history));
    double best_cost = 0;
    size_t best = 0;

    for (size_t i = 0; i + 1 < touchable(model); i++) {
        double cost = ((double)items[i + 1]->end_ns - (double)items[i]->start_ns) /
                      (model->keeps_all ? 1 : now_ns - (double)items[i]->start_ns);

        if (i == 0 || cost < best_cost) {
            best_cost = cost;
            best = i;
        }
    }
    return best;
}

/* The one thread that stands for all retired threads of this one's name and cgroup. */
static uint32_t stand_in(struct catalog *catalog, uint32_t id)
{
    struct thread thread = catalog->threads.items[id];
    struct process process = {
        .pid = -1, .key = hash_pair(hash_text(thread.comm), 0), .name = thread.comm};

    thread.process = catalog_find_process(catalog, process.key);
    if (!thread.process)
        thread.process = catalog_add_process(catalog, &process);
    thread.key = hash_pair(process.key, 1);
    thread.tid = -1;
    thread.birth_ns = 0;
    thread.kind = THREAD_KIND_OTHER;
    return catalog_add_thread(catalog, &thread);
}

static int largest_value_first(const void *first, const void *second)
{
    return COMPARE(((const struct map_entry *)second)->value,
                   ((const struct map_entry *)first)->value);
}

/* The keys of the threads that exited in the interval, but for the busiest. */
static void find_brief_threads(struct map *brief, const struct catalog *catalog,
                               const struct interval *interval)
{
    VEC(struct map_entry) ranked = {0};

    vec_each (row, &interval->tables[SUBJECT_THREAD].rows)
        if (row->value[THREAD_EXIT_NS] != MISSING)
            map_insert(brief, catalog->threads.items[row->id].key);
    vec_each (row, &interval->tables[SUBJECT_THREAD].rows) {
        struct map_entry *entry = map_find(brief, catalog->threads.items[row->id].key);

        if (entry && row->value[THREAD_RUN_NS] > 0)
            entry->value += (uint64_t)row->value[THREAD_RUN_NS];
    }
    map_each (entry, brief)
        vec_push(&ranked, *entry);
    vec_sort(&ranked, largest_value_first);
    for (size_t i = 0; i < ranked.count && i < KEPT_EXITED_THREADS; i++)
        map_remove(brief, ranked.items[i].key);
    vec_free(&ranked);
}

/* Merging gains nothing while every thread is new, as on a build machine. Takes `interval`. */
static struct interval *retire_brief_threads(struct catalog *catalog, struct interval *interval)
{
    struct table *processes = &interval->tables[SUBJECT_PROCESS];
    struct map brief = {0};
    struct map living = {0}; /* processes that still have a row of their own */
    size_t kept = 0;

    find_brief_threads(&brief, catalog, interval);
    if (!brief.count) {
        map_fini(&brief);
        return interval;
    }
    vec_each (sample, &interval->samples)
        if (map_find(&brief, catalog->threads.items[sample->thread].key))
            sample->thread = stand_in(catalog, sample->thread);
    vec_each (row, &interval->tables[SUBJECT_THREAD].rows) {
        if (map_find(&brief, catalog->threads.items[row->id].key)) {
            row->id = stand_in(catalog, row->id);
            values_clear(row->value + THREAD_PRIORITY, THREAD_VALUE_COUNT - THREAD_PRIORITY);
        }
        map_insert(&living, catalog->threads.items[row->id].process);
    }
    vec_each (row, &processes->rows)
        if (map_find(&living, row->id))
            processes->rows.items[kept++] = *row;
    processes->rows.count = kept;

    struct interval *retired = span_merge((struct span){&interval, 1});

    interval_free(interval);
    map_fini(&brief);
    map_fini(&living);
    return retired;
}

/* False if nothing more can be done. */
static bool shrink_once(struct model *model, bool is_too_large)
{
    struct history *history = &model->history;

    if (touchable(model) < (model->keeps_all ? FEWEST_KEPT_INTERVALS : 2))
        return false;

    size_t at = best_pair(model);
    struct span pair = {history->intervals.items + at, 2};
    uint64_t age_ns = span_end_ns(history_all(history)) - span_start_ns(pair);

    /* Past this point the intervals would be too long to find anything in. */
    if (is_too_large && !model->keeps_all && span_duration_ns(pair) > age_ns / 8) {
        history_replace(history, 0, 1, NULL);
        return true;
    }
    history_replace(history, at, 2, retire_brief_threads(&model->catalog, span_merge(pair)));
    return true;
}

static void shrink_history(struct model *model, size_t allowed)
{
    struct history *history = &model->history;

    if (history->bytes > allowed)
        drop_detail(model, allowed / 2);
    while ((history->bytes > allowed || history->intervals.count > INTERVAL_LIMIT) &&
           shrink_once(model, history->bytes > allowed))
        continue;
}

void budget_keep(struct model *model)
{
    size_t budget = model->budget_bytes;
    size_t catalog = catalog_bytes(&model->catalog);

    if (catalog > budget / 2 && catalog > model->compacted_bytes + model->compacted_bytes / 2) {
        /* If the last compaction left it this large, it is the history that keeps it so. */
        if (model->compacted_bytes > budget / 2) {
            shrink_history(model, model->history.bytes / 2);
            if (!model->keeps_all)
                history_replace(&model->history, 0, (touchable(model) + 3) / 4, NULL);
        }
        model_compact(model);
        catalog = model->compacted_bytes;
    }
    shrink_history(model, catalog < budget / 4 * 3 ? budget - catalog : budget / 4);
}
