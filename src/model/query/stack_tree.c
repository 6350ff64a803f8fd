#include "model/query/stack_tree.h"

#include "base/hash.h"

char *exported_name(const struct function *function)
{
    if (is_interpreted(function) && *function->library)
        return xasprintf("%s (%s)", function->name, function->library);
    return xstrdup(*function->name ? function->name : "[unknown]");
}

struct naming {
    struct profile *profile;
    struct catalog *catalog;
    struct map by_name; /* by parent, name and whether it is the kernel's */
    struct map by_path; /* by the node of the thread's name, and path */
    uint32_t *by_thread;
};

static uint32_t child_named(struct naming *naming, uint32_t parent, uint32_t id)
{
    const struct function *function = &naming->catalog->functions.items[id];
    char *name = exported_name(function);
    struct map_entry *entry =
        map_insert(&naming->by_name,
                   hash_pair(id_pair(parent, function->kind == FILE_KERNEL), hash_text(name)));

    free(name);
    if (!entry->value)
        entry->value = profile_add_node(naming->profile, parent, id, false);
    return (uint32_t)entry->value;
}

static uint32_t node_of_path(struct naming *naming, uint32_t top, uint32_t id)
{
    uint32_t node = id ? (uint32_t)map_get(&naming->by_path, id_pair(top, id)) : top;

    if (!node) {
        const struct path *path = &naming->catalog->paths.items[id];

        node = child_named(naming, node_of_path(naming, top, path->parent), path->function);
        map_insert(&naming->by_path, id_pair(top, id))->value = node;
    }
    return node;
}

static void add_hit(void *context, const struct hit *hit)
{
    struct naming *naming = context;
    uint32_t *top = &naming->by_thread[hit->sample->thread];
    const char *comm = naming->catalog->threads.items[hit->sample->thread].comm;

    if (!hit->weight)
        return;
    if (!*top)
        *top = child_named(naming, 0,
                           catalog_add_function(naming->catalog, *comm ? comm : "[unnamed]", "",
                                                (struct function){.kind = FILE_MARK}));
    profile_add_hit(naming->profile, node_of_path(naming, *top, hit->path), hit);
}

void profile_query_by_name(struct profile *profile, const struct scope *scope)
{
    struct naming naming = {
        .profile = profile,
        .catalog = &scope->model->catalog,
        .by_thread = xcalloc(scope->model->catalog.threads.count, sizeof *naming.by_thread),
    };

    profile_build(profile, scope, add_hit, &naming);
    map_fini(&naming.by_name);
    map_fini(&naming.by_path);
    free(naming.by_thread);
}

static int by_exported_name(const void *first, const void *second, void *tree)
{
    const struct function *a = call_function(tree, *(const uint32_t *)first);
    const struct function *b = call_function(tree, *(const uint32_t *)second);
    char *names[] = {exported_name(a), exported_name(b)};
    int order = strcmp(names[0], names[1]);

    free(names[0]);
    free(names[1]);
    return order ? order : COMPARE(a->kind, b->kind);
}

static void visit_from(struct call_tree *tree, uint32_t id, uint64_t start,
                       bool (*visit)(void *context, const struct stack_frame *frame), void *context)
{
    struct call_node node = tree->nodes.items[id];
    char *name = id ? exported_name(call_function(tree, id)) : xstrdup("all");
    struct stack_frame frame = {name,       id ? call_function(tree, id)->kind : FILE_MARK,
                                node.depth, start,
                                node.self,  node.total.weight};
    uint32_t *children = visit(context, &frame) ? call_children(tree, id, by_exported_name) : NULL;

    for (const uint32_t *child = children; child && *child; child++) {
        visit_from(tree, *child, start, visit, context);
        start += tree->nodes.items[*child].total.weight;
    }
    free(children);
    free(name);
}

void stacks_visit(const struct profile *profile,
                  bool (*visit)(void *context, const struct stack_frame *frame), void *context)
{
    struct call_tree tree = {.profile = profile};

    call_tree_init(&tree);
    visit_from(&tree, 0, 0, visit, context);
    call_tree_fini(&tree);
}
