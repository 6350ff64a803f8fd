#include "model/query/waits.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/query/samples.h"

/* The names cover programs that are linked statically. */
bool is_wait_wrapper(const struct function *function)
{
    static const char *const libraries[] = {"libc.", "libc-", "libpthread", "libstdc++", "ld-musl"};
    static const char *const names[] = {"__", "pthread_", "futex", "std::", "runtime.", "sync."};
    bool found = function->kind == FILE_KERNEL || function->kind == FILE_MARK;

    for (size_t i = 0; i < LENGTH(libraries); i++)
        found |= text_starts_with(function->library, libraries[i]);
    for (size_t i = 0; i < LENGTH(names); i++)
        found |= text_starts_with(function->name, names[i]);
    return found;
}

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

void thread_waits_query(struct thread_waits *waits, const struct scope *scope,
                        enum task_grouping grouping)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct focus unfolded = *scope->focus;
    struct map by_path = {0};
    int64_t health[HEALTH_VALUE_COUNT];

    span_health(scope->span, health);
    *waits = (struct thread_waits){.duration_ns = health[HEALTH_WAITS_NS] > 0
                                                      ? health[HEALTH_WAITS_NS]
                                                      : (int64_t)span_duration_ns(scope->span)};
    unfolded.folds_idle_waits = false;
    samples_visit(&(struct scope){scope->model, scope->span, &unfolded}, add_hit, &by_path);
    map_each (entry, &by_path) {
        struct thread_wait site = site_of(catalog, (uint32_t)entry->key);
        uint64_t site_key = hash_pair(site.wait, id_pair(site.callers[0], site.callers[1]));

        site.is_parked = scope->focus->folds_idle_waits &&
                         catalog->functions.items[site.wait].kind == FILE_IDLE_WAIT;
        vec_push(&waits->sites, site);
        leaders_add(
            site.is_parked ? &waits->parked : &waits->active, catalog, grouping,
            (uint32_t)(entry->key >> 32),
            (struct leader){(uint32_t)waits->sites.count, site_key, .weight = entry->value});
    }
    map_fini(&by_path);
}

void thread_waits_fini(struct thread_waits *waits)
{
    leaders_fini(&waits->active);
    leaders_fini(&waits->parked);
    vec_free(&waits->sites);
}

struct thread_wait thread_waits_get(const struct thread_waits *waits, uint64_t key)
{
    struct leader active = leader_of(&waits->active, key);
    uint32_t item = active.item ? active.item : leader_of(&waits->parked, key).item;
    struct thread_wait wait = item ? waits->sites.items[item - 1] : (struct thread_wait){0};

    wait.weight = active.total;
    return wait;
}
