#include "model/query/stack_tree.h"

#include "base/hash.h"

/* A tree in the order of discovery, in which a parent precedes its children. */
struct tree_draft {
    struct stack_tree tree;
    const struct catalog *catalog;
    struct map by_name; /* by parent, name and whether it is the kernel's */
    struct map by_path; /* by the node of the thread's name, and path */
    uint32_t *by_thread;
};

char *exported_name(const struct function *function)
{
    if (function->kind == FILE_PYTHON && *function->library)
        return xasprintf("%s (%s)", function->name, function->library);
    return xstrdup(*function->name ? function->name : "[unknown]");
}

/* Takes the name. Functions of one name in different files are one node, as they read the same. */
static uint32_t child_named(struct tree_draft *draft, uint32_t parent, char *name,
                            enum file_kind kind)
{
    struct map_entry *entry = map_insert(
        &draft->by_name, hash_pair(id_pair(parent, kind == FILE_KERNEL), hash_text(name)));

    if (entry->value) {
        free(name);
    } else {
        entry->value = draft->tree.nodes.count;
        vec_push(&draft->tree.nodes,
                 (struct stack_node){.name = name, .kind = kind, .parent = parent});
    }
    return (uint32_t)entry->value;
}

static uint32_t node_of_path(struct tree_draft *draft, uint32_t top, uint32_t id)
{
    uint32_t node = id ? (uint32_t)map_get(&draft->by_path, id_pair(top, id)) : top;

    if (!node) {
        const struct path *path = &draft->catalog->paths.items[id];
        const struct function *function = &draft->catalog->functions.items[path->function];
        uint32_t parent = node_of_path(draft, top, path->parent);

        node = child_named(draft, parent, exported_name(function), function->kind);
        map_insert(&draft->by_path, id_pair(top, id))->value = node;
    }
    return node;
}

static void add_hit(void *context, const struct hit *hit)
{
    struct tree_draft *draft = context;
    uint32_t *top = &draft->by_thread[hit->sample->thread];

    if (!hit->weight)
        return;
    if (!*top) {
        const char *comm = draft->catalog->threads.items[hit->sample->thread].comm;

        *top = child_named(draft, 0, xstrdup(*comm ? comm : "[unnamed]"), FILE_MARK);
    }

    uint32_t node = node_of_path(draft, *top, hit->path);

    draft->tree.nodes.items[node].self += hit->weight;
}

static int by_parent_and_name(const void *first, const void *second, void *context)
{
    const struct stack_node *nodes = context;
    const struct stack_node *a = &nodes[*(const uint32_t *)first];
    const struct stack_node *b = &nodes[*(const uint32_t *)second];
    int order = a->parent != b->parent ? COMPARE(a->parent, b->parent) : strcmp(a->name, b->name);

    return order ? order : COMPARE(a->kind, b->kind);
}

struct ordering {
    const struct stack_node *nodes;
    size_t count;
    uint32_t *sorted;      /* all but the root, by parent and name */
    uint32_t *first_child; /* by node: the place in `sorted`, or 0 */
};

static uint64_t copy_subtree(struct stack_tree *tree, const struct ordering *from, uint32_t id,
                             uint32_t parent, uint32_t depth)
{
    uint32_t copy = (uint32_t)tree->nodes.count;
    struct stack_node node = from->nodes[id];

    node.parent = parent;
    node.depth = depth;
    node.total = node.self;
    vec_push(&tree->nodes, node);
    for (size_t at = from->first_child[id];
         at && at < from->count && from->nodes[from->sorted[at]].parent == id; at++)
        node.total += copy_subtree(tree, from, from->sorted[at], copy, depth + 1);
    tree->nodes.items[copy].total = node.total;
    return node.total;
}

static void put_in_order(struct stack_tree *tree, struct stack_node *nodes, size_t count)
{
    struct ordering ordering = {
        .nodes = nodes,
        .count = count,
        .sorted = xcalloc(count, sizeof *ordering.sorted),
        .first_child = xcalloc(count, sizeof *ordering.first_child),
    };

    for (uint32_t id = 0; id < count; id++)
        ordering.sorted[id] = id;
    qsort_r(ordering.sorted + 1, count - 1, sizeof *ordering.sorted, by_parent_and_name, nodes);
    for (size_t at = count; --at > 0;)
        ordering.first_child[nodes[ordering.sorted[at]].parent] = (uint32_t)at;
    copy_subtree(tree, &ordering, 0, 0, 0);
    free(ordering.sorted);
    free(ordering.first_child);
}

void stack_tree_query(struct stack_tree *tree, const struct scope *scope)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct tree_draft draft = {
        .catalog = catalog,
        .by_thread = xcalloc(catalog->threads.count, sizeof *draft.by_thread),
    };

    vec_push(&draft.tree.nodes, (struct stack_node){.name = xstrdup("all"), .kind = FILE_MARK});
    samples_visit(scope, add_hit, &draft);
    map_fini(&draft.by_name);
    map_fini(&draft.by_path);
    free(draft.by_thread);
    *tree = (struct stack_tree){.unit = scope_unit(scope)};
    put_in_order(tree, draft.tree.nodes.items, draft.tree.nodes.count);
    vec_free(&draft.tree.nodes);
}

void stack_tree_fini(struct stack_tree *tree)
{
    vec_each (node, &tree->nodes)
        free(node->name);
    vec_free(&tree->nodes);
}
