#include "model/query/call_tree.h"

/* Takes the place of a spent strand, unless `slot` is 0. */
static void add_strand(struct call_tree *tree, uint32_t id, bool is_old, struct strand strand,
                       uint32_t slot)
{
    if (!strand.source)
        return;
    if (!slot) {
        slot = (uint32_t)tree->strands.count;
        vec_push(&tree->strands, strand);
    }
    strand.next = tree->nodes.items[id].strands[is_old];
    tree->strands.items[slot] = strand;
    tree->nodes.items[id].strands[is_old] = slot;
}

/* Counts samples that pass through a node of a profile, and keeps where they go next. */
static void add_samples(struct call_tree *tree, uint32_t id, bool is_old, const struct node *source,
                        struct sample_sum sum, uint32_t slot)
{
    struct call_node *node = &tree->nodes.items[id];
    uint32_t onward = tree->is_inverted ? source->parent : source->first_child;

    sample_sum_add(is_old ? &node->old : &node->total, sum);
    node->self += is_old ? 0 : source->self.weight;
    add_strand(tree, id, is_old, (struct strand){onward, .sum = sum}, slot);
}

static void add_root(struct call_tree *tree, const struct profile *profile, bool is_old)
{
    const struct node *nodes = profile->nodes.items;

    if (!tree->function)
        add_samples(tree, 0, is_old, nodes, nodes->total, 0);
    if (!tree->function && !tree->is_inverted)
        return;
    for (uint32_t id = (uint32_t)profile->nodes.count; --id > 0;) {
        if (!tree->function && nodes[id].self.weight)
            add_strand(tree, 0, is_old, (struct strand){id, .sum = nodes[id].self}, 0);
        else if (tree->function && nodes[id].function == tree->function && !nodes[id].is_repeat)
            add_samples(tree, 0, is_old, &nodes[id], nodes[id].total, 0);
    }
}

void call_tree_init(struct call_tree *tree)
{
    tree->child_by_function = xcalloc(tree->profile->catalog->functions.count, sizeof(uint32_t));
    vec_push(&tree->nodes, (struct call_node){.function = tree->function});
    vec_resize(&tree->strands, 1);
    add_root(tree, tree->profile, false);
    if (tree->old)
        add_root(tree, tree->old, true);
}

void call_tree_fini(struct call_tree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->strands);
    free(tree->child_by_function);
    map_fini(&tree->namesakes);
    *tree = (struct call_tree){0};
}

static uint32_t child_for(struct call_tree *tree, uint32_t id, bool is_old, uint32_t function)
{
    uint32_t *child = &tree->child_by_function[function];

    if (!*child) {
        *child = (uint32_t)tree->nodes.count;
        vec_push(&tree->nodes, (struct call_node){.function = function,
                                                  .parent = id,
                                                  .depth = tree->nodes.items[id].depth + 1});
    }
    if (is_old && tree->hides_old_only && !tree->nodes.items[*child].old.count)
        map_insert(&tree->namesakes, call_function(tree, *child)->name_key)->value = *child;
    return *child;
}

/* Hands one side's strands on to the node's children. */
static void deal(struct call_tree *tree, uint32_t id, bool is_old)
{
    for (uint32_t slot; (slot = tree->nodes.items[id].strands[is_old]);) {
        const struct node *nodes = (is_old ? tree->old : tree->profile)->nodes.items;
        struct strand strand = tree->strands.items[slot];

        tree->nodes.items[id].strands[is_old] = strand.next;
        for (uint32_t at = strand.source; at; slot = 0) {
            add_samples(tree, child_for(tree, id, is_old, nodes[at].function), is_old, &nodes[at],
                        tree->is_inverted ? strand.sum : nodes[at].total, slot);
            at = tree->is_inverted ? 0 : nodes[at].next_sibling;
        }
    }
}

/* So that a program still compares after its file has changed its name. */
static void join_namesake(struct call_tree *tree, uint32_t id)
{
    uint64_t namesake = map_get(&tree->namesakes, call_function(tree, id)->name_key);

    if (!namesake)
        return;
    tree->nodes.items[id].old = tree->nodes.items[namesake].old;
    for (uint32_t at = tree->nodes.items[namesake].strands[true]; at;
         at = tree->strands.items[at].next)
        add_strand(tree, id, true, tree->strands.items[at], 0);
}

struct call_node call_open(struct call_tree *tree, uint32_t id)
{
    uint32_t first = (uint32_t)tree->nodes.count;

    if (tree->nodes.items[id].first_child)
        return tree->nodes.items[id];
    deal(tree, id, false);

    uint32_t new_end = (uint32_t)tree->nodes.count;

    deal(tree, id, true);
    for (uint32_t child = first; child < tree->nodes.count; child++) {
        tree->child_by_function[tree->nodes.items[child].function] = 0;
        if (tree->namesakes.count && !tree->nodes.items[child].old.count)
            join_namesake(tree, child);
    }
    if (tree->hides_old_only)
        tree->nodes.count = new_end;
    map_fini(&tree->namesakes);
    tree->nodes.items[id].first_child = first;
    tree->nodes.items[id].child_count = (uint32_t)tree->nodes.count - first;
    return tree->nodes.items[id];
}

int call_by_name(const void *first, const void *second, void *tree)
{
    const struct function *a = call_function(tree, *(const uint32_t *)first);
    const struct function *b = call_function(tree, *(const uint32_t *)second);
    int order = strcmp(a->name, b->name);

    return order ? order : COMPARE(a->key, b->key);
}

int call_by_weight(const void *first, const void *second, void *tree)
{
    const struct call_node *nodes = ((const struct call_tree *)tree)->nodes.items;
    const struct call_node *a = &nodes[*(const uint32_t *)first];
    const struct call_node *b = &nodes[*(const uint32_t *)second];

    if (a->total.weight != b->total.weight)
        return COMPARE(b->total.weight, a->total.weight);
    return a->old.weight != b->old.weight ? COMPARE(b->old.weight, a->old.weight)
                                          : COMPARE(a->function, b->function);
}

uint32_t *call_children(struct call_tree *tree, uint32_t id,
                        int (*order)(const void *first, const void *second, void *tree))
{
    struct call_node node = call_open(tree, id);
    uint32_t *children = xcalloc(node.child_count + 1, sizeof *children);

    for (uint32_t i = 0; i < node.child_count; i++)
        children[i] = node.first_child + i;
    qsort_r(children, node.child_count, sizeof *children, order, tree);
    return children;
}

uint32_t call_child(struct call_tree *tree, uint32_t id, uint64_t function_key)
{
    struct call_node node = call_open(tree, id);

    for (uint32_t child = node.first_child; child < node.first_child + node.child_count; child++)
        if (call_function(tree, child)->key == function_key)
            return child;
    return 0;
}

uint32_t call_heaviest_child(struct call_tree *tree, uint32_t id)
{
    struct call_node node = call_open(tree, id);
    const struct call_node *nodes = tree->nodes.items;
    uint32_t best = 0;

    for (uint32_t child = node.first_child; child < node.first_child + node.child_count; child++)
        if (!best || nodes[child].total.weight > nodes[best].total.weight)
            best = child;
    return best;
}

void call_path_set(struct call_path *path, const struct call_tree *tree, uint32_t id)
{
    vec_resize(&path->keys, tree->nodes.items[id].depth);
    for (; id; id = tree->nodes.items[id].parent)
        path->keys.items[tree->nodes.items[id].depth - 1] = call_function(tree, id)->key;
}

uint32_t call_path_find(const struct call_path *path, struct call_tree *tree, size_t depth)
{
    uint32_t id = 0;

    for (size_t step = 0; step < depth && step < path->keys.count; step++) {
        uint32_t child = call_child(tree, id, path->keys.items[step]);

        if (!child)
            break;
        id = child;
    }
    return id;
}
