#include "model/query/waits.h"

#include "base/hash.h"
#include "model/query/samples.h"
#include "model/query/wait_wrapper.h"

/* Every sleeper of a server or runtime passes through the same few such functions. */
static bool only_waits(const struct function *function)
{
    return function->lacks_symbol || strcasestr(function->name, "wait") ||
           strcasestr(function->name, "park");
}

/*
 * A lock or a read says what it is, so one caller will do. An idle wait may be a program's own kind
 * of lock, which only the functions further out can tell.
 */
static struct thread_wait site_of(const struct catalog *catalog, uint32_t path)
{
    const struct path *paths = catalog->paths.items;
    struct thread_wait site = {.wait = paths[path].function};
    bool is_idle = catalog->functions.items[site.wait].kind == FILE_IDLE_WAIT;
    size_t count = 0;

    while ((path = paths[path].parent) && count < LENGTH(site.callers)) {
        const struct function *function = &catalog->functions.items[paths[path].function];

        if (is_wait_wrapper(function))
            continue;
        if (!site.callers[0])
            site.callers[0] = paths[path].function;
        if (!is_idle)
            break;
        if (!only_waits(function))
            site.callers[count++] = paths[path].function;
    }
    return site;
}

static void add_hit(void *weights, const struct hit *hit)
{
    if (hit->sample->layer == LAYER_WAIT)
        map_insert(weights, id_pair(hit->sample->thread, hit->path))->value += hit->weight;
}

static struct thread_wait *wait_of(struct thread_waits *waits, uint64_t key)
{
    struct map_entry *entry = map_insert(&waits->places, key);

    if (!entry->value) {
        vec_push(&waits->list, (struct thread_wait){0});
        entry->value = waits->list.count;
    }
    return &waits->list.items[entry->value - 1];
}

void thread_waits_query(struct thread_waits *waits, const struct scope *scope,
                        enum task_grouping grouping)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct focus unfolded = *scope->focus;
    struct map by_path = {0};
    struct map by_site = {0};
    int64_t health[HEALTH_VALUE_COUNT];

    span_health(scope->span, health);
    *waits = (struct thread_waits){.duration_ns = health[HEALTH_WAITS_NS] > 0
                                                      ? health[HEALTH_WAITS_NS]
                                                      : (int64_t)span_duration_ns(scope->span)};
    unfolded.folds_idle_waits = false;
    samples_visit(&(struct scope){scope->model, scope->span, &unfolded}, add_hit, &by_path);
    map_each (entry, &by_path) {
        uint64_t keys[TREE_DEPTH_LIMIT];
        size_t count = task_keys(catalog, grouping, (uint32_t)(entry->key >> 32), keys);
        struct thread_wait site = site_of(catalog, (uint32_t)entry->key);
        uint64_t site_key = hash_pair(site.wait, id_pair(site.callers[0], site.callers[1]));

        site.is_parked = scope->focus->folds_idle_waits &&
                         catalog->functions.items[site.wait].kind == FILE_IDLE_WAIT;
        for (size_t i = 0; i < count; i++) {
            struct thread_wait *row = wait_of(waits, keys[i]);

            site.heaviest = map_insert(&by_site, hash_pair(keys[i], site_key))->value +=
                entry->value;
            site.weight = row->weight += site.is_parked ? 0 : entry->value;
            if (!row->wait ||
                (site.is_parked == row->is_parked ? site.heaviest > row->heaviest : row->is_parked))
                *row = site;
        }
    }
    map_fini(&by_path);
    map_fini(&by_site);
}

void thread_waits_fini(struct thread_waits *waits)
{
    map_fini(&waits->places);
    vec_free(&waits->list);
}

struct thread_wait thread_waits_get(const struct thread_waits *waits, uint64_t key)
{
    uint64_t place = map_get(&waits->places, key);

    return place ? waits->list.items[place - 1] : (struct thread_wait){0};
}
