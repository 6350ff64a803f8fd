/* Each row's hottest function, for the table of threads. */
#include "base/hash.h"
#include "model/path.h"
#include "model/query/samples.h"
#include "model/query/tables.h"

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
    struct map rows = {0};
    struct map by_row = {0};
    uint64_t *best = xcalloc(table->rows.count, sizeof *best);

    for (size_t i = 0; i < table->rows.count; i++) {
        map_insert(&rows, table->rows.items[i].key)->value = i + 1;
        table->rows.items[i].weight = 0;
    }
    samples_visit(scope, add_hit, &search);
    map_each (entry, &search.weights) {
        uint64_t keys[TREE_DEPTH_LIMIT];
        size_t count =
            task_keys(search.catalog, table->grouping, (uint32_t)(entry->key >> 32), keys);

        for (size_t i = 0; i < count; i++) {
            uint32_t row = (uint32_t)map_get(&rows, keys[i]);

            if (row)
                map_insert(&by_row, id_pair(row - 1, (uint32_t)entry->key))->value += entry->value;
        }
    }
    map_each (entry, &by_row) {
        size_t row = entry->key >> 32;
        const struct function *functions = search.catalog->functions.items;

        table->rows.items[row].weight += entry->value;
        /* Ids differ between a run and its replay, so a tie goes by key. */
        if (entry->value > best[row] ||
            (entry->value == best[row] && functions[(uint32_t)entry->key].key <
                                              functions[table->rows.items[row].hot_function].key)) {
            best[row] = entry->value;
            table->rows.items[row].hot_function = (uint32_t)entry->key;
        }
    }
    free(best);
    map_fini(&rows);
    map_fini(&by_row);
    map_fini(&search.weights);
}
