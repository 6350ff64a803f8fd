#include "model/query/leaders.h"

#include "base/hash.h"
#include "model/query/keyed.h"

void leaders_add(struct leaders *leaders, const struct catalog *catalog,
                 enum task_grouping grouping, uint32_t thread, struct leader more)
{
    uint64_t rows[TREE_DEPTH_LIMIT];

    for (size_t i = task_keys(catalog, grouping, thread, rows); i-- > 0;) {
        struct leader *best =
            keyed_item(&leaders->list, &leaders->places, rows[i], (struct leader){0});
        uint64_t weight = map_insert(&leaders->weights, hash_pair(rows[i], more.key))->value +=
            more.weight;

        best->total += more.weight;
        if (weight > best->weight || (weight == best->weight && more.key < best->key))
            *best = (struct leader){more.item, more.key, weight, best->total};
    }
}

struct leader leader_of(const struct leaders *leaders, uint64_t row_key)
{
    uint64_t place = map_get(&leaders->places, row_key);

    return place ? leaders->list.items[place - 1] : (struct leader){0};
}

void leaders_fini(struct leaders *leaders)
{
    map_fini(&leaders->weights);
    map_fini(&leaders->places);
    vec_free(&leaders->list);
}
