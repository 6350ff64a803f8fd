#include "model/query/profile.h"

#include "base/hash.h"

#include <math.h>

static void begin(struct profile *profile, const struct profile *like)
{
    *profile = (struct profile){
        .catalog = like->catalog, .unit = like->unit, .duration_ns = like->duration_ns};
    vec_resize(&profile->nodes, 1);
}

static uint32_t add_node(struct profile *profile, uint32_t parent, uint32_t function,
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

static void sum_totals(struct profile *profile)
{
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
            add_node(query->profile, parent, path->function, path->is_repeat);
    }
    return query->node_of_path.items[path_id];
}

static void add_hit(void *context, const struct hit *hit)
{
    struct profile_builder *query = context;

    if (hit->path >= query->node_of_path.count)
        vec_resize(&query->node_of_path, query->profile->catalog->paths.count);

    uint32_t node = node_of(query, hit->path);

    sample_sum_add(&query->profile->nodes.items[node].self,
                   (struct sample_sum){hit->weight, hit->sample->count});
}

void profile_query(struct profile *profile, const struct scope *scope)
{
    struct profile_builder query = {.profile = profile};

    begin(profile, &(struct profile){.catalog = &scope->model->catalog,
                                     .unit = scope_unit(scope),
                                     .duration_ns = span_duration_ns(scope->span)});
    samples_visit(scope, add_hit, &query);
    sum_totals(profile);
    vec_free(&query.node_of_path);
}

void profile_fini(struct profile *profile)
{
    vec_free(&profile->nodes);
}

/* Finds or adds a child in a tree that is being made from another. */
static uint32_t child_of(struct profile *profile, struct map *children, uint32_t parent,
                         uint32_t function)
{
    struct map_entry *entry = map_insert(children, id_pair(parent, function));

    if (!entry->value) {
        bool is_repeat = false;

        for (uint32_t up = parent; up && !is_repeat; up = profile->nodes.items[up].parent)
            is_repeat = profile->nodes.items[up].function == function;
        entry->value = add_node(profile, parent, function, is_repeat);
    }
    return (uint32_t)entry->value;
}

/* Adds the chain from a node out to the root, in that order. */
static void add_upwards(struct profile *into, struct map *children, const struct profile *from,
                        uint32_t node, struct sample_sum sum)
{
    uint32_t at = 0;

    for (; node; node = from->nodes.items[node].parent)
        at = child_of(into, children, at, from->nodes.items[node].function);
    sample_sum_add(&into->nodes.items[at].self, sum);
}

void profile_invert(struct profile *inverted, const struct profile *profile)
{
    struct map children = {0};

    begin(inverted, profile);
    for (uint32_t id = 1; id < profile->nodes.count; id++)
        if (profile->nodes.items[id].self.weight)
            add_upwards(inverted, &children, profile, id, profile->nodes.items[id].self);
    sum_totals(inverted);
    map_fini(&children);
}

/* The outermost call only, so that recursion counts once. */
static bool is_entry_to(const struct profile *profile, uint32_t node, uint64_t function_key)
{
    return !profile->nodes.items[node].is_repeat &&
           profile_function(profile, node)->key == function_key;
}

void profile_callers(struct profile *callers, const struct profile *profile, uint64_t function_key)
{
    struct map children = {0};

    begin(callers, profile);
    for (uint32_t id = 1; id < profile->nodes.count; id++)
        if (is_entry_to(profile, id, function_key))
            add_upwards(callers, &children, profile, id, profile->nodes.items[id].total);
    sum_totals(callers);
    map_fini(&children);
}

void profile_callees(struct profile *callees, const struct profile *profile, uint64_t function_key)
{
    struct map children = {0};
    uint32_t *copies = xcalloc(profile->nodes.count, sizeof *copies);

    begin(callees, profile);
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];

        if (copies[node->parent] || is_entry_to(profile, id, function_key)) {
            copies[id] = child_of(callees, &children, copies[node->parent], node->function);
            sample_sum_add(&callees->nodes.items[copies[id]].self, node->self);
        }
    }
    sum_totals(callees);
    free(copies);
    map_fini(&children);
}

static int by_name(const void *first, const void *second, void *context)
{
    const struct function *a = profile_function(context, *(const uint32_t *)first);
    const struct function *b = profile_function(context, *(const uint32_t *)second);
    int order = strcmp(a->name, b->name);

    return order ? order : COMPARE(a->key, b->key);
}

static int by_total(const void *first, const void *second, void *context)
{
    const struct profile *profile = context;
    int order = COMPARE(profile->nodes.items[*(const uint32_t *)second].total.weight,
                        profile->nodes.items[*(const uint32_t *)first].total.weight);

    return order ? order : by_name(first, second, context);
}

void profile_sort(struct profile *profile, enum sibling_order order)
{
    struct node *nodes = profile->nodes.items;
    VEC(uint32_t) siblings = {0};

    vec_each (parent, &profile->nodes) {
        siblings.count = 0;
        for (uint32_t id = parent->first_child; id; id = nodes[id].next_sibling)
            vec_push(&siblings, id);
        if (siblings.count < 2)
            continue;
        qsort_r(siblings.items, siblings.count, sizeof *siblings.items,
                order == SIBLINGS_BY_NAME ? by_name : by_total, profile);
        parent->first_child = siblings.items[0];
        for (size_t i = 0; i < siblings.count; i++)
            nodes[siblings.items[i]].next_sibling =
                i + 1 < siblings.count ? siblings.items[i + 1] : 0;
    }
    vec_free(&siblings);
}

uint32_t profile_find(const struct profile *profile, uint64_t key)
{
    for (uint32_t id = 1; id < profile->nodes.count; id++)
        if (profile->nodes.items[id].key == key)
            return id;
    return 0;
}

double profile_percent(const struct profile *profile, uint64_t weight)
{
    uint64_t whole = profile->nodes.items[0].total.weight;

    return whole ? 100.0 * (double)weight / (double)whole : NAN;
}

struct ranked_chain {
    uint64_t weight;
    uint64_t key;
    uint32_t node;
};

static int by_rank(const void *first, const void *second)
{
    const struct ranked_chain *a = first;
    const struct ranked_chain *b = second;

    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->key, b->key);
}

void chains_of(struct chain_list *chains, const struct profile *profile, size_t limit)
{
    VEC(struct ranked_chain) best = {0};
    struct ranked_chain worst = {.key = 0};

    /* Sorting only when twice the limit has gathered keeps a short list cheap in a large tree. */
    for (uint32_t id = 1; id < profile->nodes.count && limit; id++) {
        struct ranked_chain chain = {profile->nodes.items[id].self.weight,
                                     profile->nodes.items[id].key, id};

        if (by_rank(&chain, &worst) >= 0)
            continue;
        vec_push(&best, chain);
        if (best.count / 2 >= limit) {
            vec_sort(&best, by_rank);
            best.count = limit;
            worst = *vec_last(&best);
        }
    }
    vec_sort(&best, by_rank);
    *chains = (struct chain_list){0};
    for (size_t i = 0; i < best.count && i < limit; i++)
        vec_push(&chains->nodes, best.items[i].node);
    vec_free(&best);
}
