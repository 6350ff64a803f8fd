#include "model/query/flame_tree.h"

void flame_tree_init(struct flame_tree *tree, const struct profile *profile, bool is_inverted)
{
    *tree = (struct flame_tree){.profile = profile, .is_inverted = is_inverted};
    for (uint32_t id = 1; is_inverted && id < profile->nodes.count; id++)
        if (profile->nodes.items[id].self.weight)
            vec_push(&tree->strands, (struct strand){id, profile->nodes.items[id].self});
    if (is_inverted)
        tree->child_by_function = xcalloc(profile->catalog->functions.count, sizeof(uint32_t));
    vec_push(&tree->nodes, (struct flame_node){.total = profile->nodes.items[0].total,
                                               .strand_count = (uint32_t)tree->strands.count});
}

void flame_tree_fini(struct flame_tree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->strands);
    free(tree->child_by_function);
    *tree = (struct flame_tree){0};
}

static uint32_t add_child(struct flame_tree *tree, uint32_t parent, uint32_t function)
{
    vec_push(&tree->nodes, (struct flame_node){.function = function,
                                               .parent = parent,
                                               .depth = tree->nodes.items[parent].depth + 1});
    return (uint32_t)tree->nodes.count - 1;
}

static void add_callees(struct flame_tree *tree, uint32_t id)
{
    const struct node *nodes = tree->profile->nodes.items;

    for (uint32_t callee = nodes[tree->nodes.items[id].source].first_child; callee;
         callee = nodes[callee].next_sibling) {
        add_child(tree, id, nodes[callee].function);
        vec_last(&tree->nodes)->source = callee;
        vec_last(&tree->nodes)->total = nodes[callee].total;
    }
}

/* Deals the node's strands out to its children, by a counting sort within its own range. */
static void add_callers(struct flame_tree *tree, uint32_t id)
{
    struct flame_node node = tree->nodes.items[id];
    struct {
        struct strand strand;
        uint32_t child;
    } *dealt = xreallocarray(NULL, node.strand_count, sizeof *dealt);
    size_t count = 0;

    for (size_t i = node.source; i < node.source + node.strand_count; i++) {
        struct strand strand = tree->strands.items[i];
        const struct node *frame = &tree->profile->nodes.items[strand.next];
        uint32_t *child = &tree->child_by_function[frame->function];

        if (!strand.next)
            continue;
        if (!*child)
            *child = add_child(tree, id, frame->function);
        sample_sum_add(&tree->nodes.items[*child].total, strand.sum);
        tree->nodes.items[*child].strand_count++;
        dealt[count].strand = (struct strand){frame->parent, strand.sum};
        dealt[count++].child = *child;
    }
    for (size_t child = node.first_child, end = node.source; child < tree->nodes.count; child++) {
        end += tree->nodes.items[child].strand_count;
        tree->nodes.items[child].source = (uint32_t)end;
        tree->child_by_function[tree->nodes.items[child].function] = 0;
    }
    for (size_t i = 0; i < count; i++)
        tree->strands.items[--tree->nodes.items[dealt[i].child].source] = dealt[i].strand;
    free(dealt);
}

struct flame_node flame_open(struct flame_tree *tree, uint32_t id)
{
    if (!tree->nodes.items[id].is_open) {
        uint32_t first = (uint32_t)tree->nodes.count;

        tree->nodes.items[id].is_open = true;
        tree->nodes.items[id].first_child = first;
        (tree->is_inverted ? add_callers : add_callees)(tree, id);
        tree->nodes.items[id].child_count = (uint32_t)tree->nodes.count - first;
    }
    return tree->nodes.items[id];
}

uint32_t flame_child(struct flame_tree *tree, uint32_t id, uint64_t key, uint64_t name_key)
{
    struct flame_node node = flame_open(tree, id);
    uint32_t namesake = 0;

    for (uint32_t child = node.first_child; child < node.first_child + node.child_count; child++) {
        if (flame_function(tree, child)->key == key)
            return child;
        if (flame_function(tree, child)->name_key == name_key)
            namesake = child;
    }
    return namesake;
}

uint32_t flame_heaviest_child(struct flame_tree *tree, uint32_t id)
{
    struct flame_node node = flame_open(tree, id);
    const struct flame_node *nodes = tree->nodes.items;
    uint32_t best = 0;

    for (uint32_t child = node.first_child; child < node.first_child + node.child_count; child++)
        if (!best || nodes[child].total.weight > nodes[best].total.weight)
            best = child;
    return best;
}

static int order_of(const struct flame_tree *tree, uint32_t first, uint32_t second)
{
    const struct function *a = flame_function(tree, first);
    const struct function *b = flame_function(tree, second);
    int order = strcmp(a->name, b->name);

    return order ? COMPARE(order, 0) : COMPARE(a->key, b->key);
}

int flame_by_name(const void *first, const void *second, void *tree)
{
    return order_of(tree, *(const uint32_t *)first, *(const uint32_t *)second);
}

uint32_t flame_sibling(const struct flame_tree *tree, uint32_t id, int direction)
{
    const struct flame_node *parent = &tree->nodes.items[tree->nodes.items[id].parent];
    uint32_t nearest = 0;

    for (uint32_t other = parent->first_child;
         id && other < parent->first_child + parent->child_count; other++)
        if (order_of(tree, other, id) == direction &&
            (!nearest || order_of(tree, nearest, other) == direction))
            nearest = other;
    return nearest;
}

#define NO_TWIN UINT32_MAX

static uint32_t twin_of(struct flame_tree *other, struct flame_tree *tree, uint32_t id)
{
    if (id && !tree->nodes.items[id].twin) {
        const struct function *function = flame_function(tree, id);
        uint32_t parent = twin_of(other, tree, tree->nodes.items[id].parent);
        uint32_t twin =
            parent == NO_TWIN ? 0 : flame_child(other, parent, function->key, function->name_key);

        tree->nodes.items[id].twin = twin ? twin : NO_TWIN;
    }
    return tree->nodes.items[id].twin;
}

struct sample_sum flame_sum_in(struct flame_tree *other, struct flame_tree *tree, uint32_t id)
{
    uint32_t twin = twin_of(other, tree, id);

    return twin == NO_TWIN ? (struct sample_sum){0} : other->nodes.items[twin].total;
}

void flame_path_set(struct flame_path *path, const struct flame_tree *tree, uint32_t id)
{
    vec_resize(&path->keys, tree->nodes.items[id].depth);
    for (; id; id = tree->nodes.items[id].parent)
        path->keys.items[tree->nodes.items[id].depth - 1] = flame_function(tree, id)->key;
}

uint32_t flame_path_find(const struct flame_path *path, struct flame_tree *tree, size_t depth)
{
    uint32_t id = 0;

    for (size_t step = 0; step < depth && step < path->keys.count; step++) {
        uint32_t child = flame_child(tree, id, path->keys.items[step], 0);

        if (!child)
            break;
        id = child;
    }
    return id;
}
