#include "model/query/profile.h"

#include "base/hash.h"

#include <math.h>

uint32_t profile_add_node(struct profile *profile, uint32_t parent, uint32_t function,
                          bool is_repeat)
{
    uint32_t id = (uint32_t)profile->nodes.count;
    struct node *above = &profile->nodes.items[parent];
    struct node node = {
        .key = hash_pair(above->key, profile->catalog->functions.items[function].name_key),
        .function = function,
        .parent = parent,
        .next_sibling = above->first_child,
        .depth = (uint16_t)(above->depth + 1),
        .is_repeat = is_repeat,
    };

    above->first_child = id;
    vec_push(&profile->nodes, node);
    return id;
}

void profile_build(struct profile *profile, const struct scope *scope,
                   void (*add)(void *context, const struct hit *hit), void *context)
{
    *profile = (struct profile){.catalog = &scope->model->catalog,
                                .unit = scope_unit(scope),
                                .duration_ns = span_duration_ns(scope->span)};
    vec_resize(&profile->nodes, 1);
    samples_visit(scope, add, context);

    struct node *nodes = profile->nodes.items;

    for (size_t id = profile->nodes.count; id-- > 0;) {
        sample_sum_add(&nodes[id].total, nodes[id].self);
        if (id)
            sample_sum_add(&nodes[nodes[id].parent].total, nodes[id].total);
    }
}

struct profile_builder {
    struct profile *profile;
    VEC(uint32_t) node_of_path;
};

static uint32_t node_of(struct profile_builder *query, uint32_t path_id)
{
    if (path_id && !query->node_of_path.items[path_id]) {
        const struct path *path = &query->profile->catalog->paths.items[path_id];
        uint32_t parent = node_of(query, path->parent);

        query->node_of_path.items[path_id] =
            profile_add_node(query->profile, parent, path->function, path->is_repeat);
    }
    return query->node_of_path.items[path_id];
}

static void add_hit(void *context, const struct hit *hit)
{
    struct profile_builder *query = context;

    if (hit->path >= query->node_of_path.count)
        vec_resize(&query->node_of_path, query->profile->catalog->paths.count);
    profile_add_hit(query->profile, node_of(query, hit->path), hit);
}

void profile_query(struct profile *profile, const struct scope *scope)
{
    struct profile_builder query = {.profile = profile};

    profile_build(profile, scope, add_hit, &query);
    vec_free(&query.node_of_path);
}

void profile_fini(struct profile *profile)
{
    vec_free(&profile->nodes);
}

double profile_percent(const struct profile *profile, uint64_t weight)
{
    uint64_t whole = profile->nodes.items[0].total.weight;

    return whole ? 100.0 * (double)weight / (double)whole : NAN;
}

bool *profile_nodes_under(const struct profile *profile, const char *text)
{
    bool *is_under = xcalloc(profile->nodes.count, sizeof *is_under);
    uint8_t *verdicts = xcalloc(profile->catalog->functions.count, 1); /* 1 no, 2 yes */

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];

        if (!verdicts[node->function])
            verdicts[node->function] =
                strcasestr(profile_function(profile, id)->name, text) ? 2 : 1;
        is_under[id] = is_under[node->parent] || verdicts[node->function] == 2;
    }
    free(verdicts);
    return is_under;
}
