/* Each row's hottest function, for the table of threads. */
#include "base/hash.h"
#include "model/path.h"
#include "model/query/leaders.h"
#include "model/query/samples.h"

struct hot_search {
    const struct catalog *catalog;
    struct map weights; /* by thread and function */
};

/*
 * A kernel step says little alone, so the call that entered it stands for it. So does the nearest
 * caller with a name for a stripped file's inner functions.
 */
static uint32_t telling_function(const struct catalog *catalog, uint32_t path)
{
    const struct path *paths = catalog->paths.items;

    if (path_function(catalog, path)->is_kernel_step &&
        path_function(catalog, paths[path].parent)->kind != FILE_MARK)
        path = paths[path].parent;
    for (uint32_t up = path;
         path_function(catalog, up)->library_key == path_function(catalog, path)->library_key && up;
         up = paths[up].parent)
        if (!path_function(catalog, up)->lacks_symbol)
            return paths[up].function;
    return paths[path].function;
}

static void add_hit(void *context, const struct hit *hit)
{
    struct hot_search *search = context;
    uint32_t function = telling_function(search->catalog, hit->path);

    map_insert(&search->weights, id_pair(hit->sample->thread, function))->value += hit->weight;
}

void tasks_find_hot_functions(struct task_table *table, const struct scope *scope)
{
    struct hot_search search = {.catalog = &scope->model->catalog};
    struct leaders leaders = {0};

    samples_visit(scope, add_hit, &search);
    map_each (entry, &search.weights) {
        uint32_t function = (uint32_t)entry->key;

        /* Ids differ between a run and its replay, so a tie goes by key. */
        leaders_add(&leaders, search.catalog, table->grouping, (uint32_t)(entry->key >> 32),
                    (struct leader){function, search.catalog->functions.items[function].key,
                                    .weight = entry->value});
    }
    vec_each (row, &table->rows) {
        struct leader hottest = leader_of(&leaders, row->key);

        row->hot_function = hottest.item;
        row->weight = hottest.total;
    }
    leaders_fini(&leaders);
    map_fini(&search.weights);
}
