#include "ui/views/thread_waits.h"

#include "base/hash.h"
#include "model/samples.h"
#include "ui/go_between.h"

static uint32_t caller_of(const struct catalog *catalog, uint32_t path)
{
    const struct path *paths = catalog->paths.items;

    do
        path = paths[path].parent;
    while (path && is_go_between(&catalog->functions.items[paths[path].function]));
    return paths[path].function;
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
    struct map by_path = {0};
    struct map by_site = {0};
    int64_t health[HEALTH_VALUE_COUNT];

    span_health(scope->span, health);
    *waits = (struct thread_waits){.duration_ns = health[HEALTH_WAITS_NS] > 0
                                                      ? health[HEALTH_WAITS_NS]
                                                      : (int64_t)span_duration_ns(scope->span)};
    samples_visit(scope, add_hit, &by_path);
    map_each (entry, &by_path) {
        uint64_t keys[TREE_DEPTH_LIMIT];
        size_t count = task_keys(catalog, grouping, (uint32_t)(entry->key >> 32), keys);
        uint32_t wait = catalog->paths.items[(uint32_t)entry->key].function;
        uint32_t caller = caller_of(catalog, (uint32_t)entry->key);
        bool is_parked =
            scope->focus->folds_idle_waits && catalog->functions.items[wait].kind == FILE_IDLE_WAIT;
        uint64_t weight = is_parked ? 0 : entry->value;

        for (size_t i = 0; i < count; i++) {
            struct thread_wait *row = wait_of(waits, keys[i]);
            uint64_t site =
                map_insert(&by_site, hash_pair(keys[i], id_pair(wait, caller)))->value += weight;

            row->weight += weight;
            if (!row->wait || site > row->heaviest)
                *row = (struct thread_wait){row->weight, wait, caller, site};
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
