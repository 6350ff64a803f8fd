/* A call tree as rows: which branches are open, and which functions share a row. */
#include "base/hash.h"
#include "model/query/call_tree.h"
#include "ui/widgets/outline.h"

#define OPEN_PERCENT 5  /* of its tree: a heavier branch is open unless the user closes it */
#define ALWAYS_LISTED 3 /* of siblings; closed ones beyond them share a row */
#define PASSES_ON 0.95  /* of a branch: a function that gets as much joins its row */

struct tree {
    struct outline *outline;
    struct call_tree calls;
    uint64_t open_weight;
};

/* The node's child that gets nearly all of the row's weight, or 0. */
static uint32_t heir_of(struct tree *tree, const struct outline_row *row, uint32_t id)
{
    struct call_node node = call_open(&tree->calls, id);
    uint32_t first = node.first_child;

    if (!node.child_count)
        return 0;
    for (uint32_t child = first + 1; child < node.first_child + node.child_count; child++)
        if (call_by_weight(&child, &first, &tree->calls) < 0)
            first = child;
    node = tree->calls.nodes.items[first];
    return (double)node.total.weight >= PASSES_ON * (double)row->sum.weight &&
                   (double)node.old.weight >= PASSES_ON * (double)row->old_sum.weight
               ? first
               : 0;
}

static void add_branches(struct tree *tree, uint32_t id, const struct outline_row *above,
                         bool splits);

static void add_branch(struct tree *tree, uint32_t id, struct outline_row row, bool splits)
{
    struct outline *outline = tree->outline;
    enum fold fold = outline->folds ? (enum fold)map_get(outline->folds, row.key) : FOLD_BY_WEIGHT;
    bool is_heavy = row.sum.weight >= tree->open_weight;

    splits |= fold == FOLD_SPLIT;
    row.has_children = call_has_children(&tree->calls.nodes.items[id]);
    row.is_closed = row.has_children && (fold ? fold == FOLD_CLOSED : !is_heavy && !splits);
    vec_push(&outline->functions, tree->calls.nodes.items[id].function);
    for (uint32_t heir; !row.is_closed && !splits && (heir = heir_of(tree, &row, id)); id = heir) {
        vec_push(&outline->functions, tree->calls.nodes.items[heir].function);
        row.count++;
    }
    vec_push(&outline->rows, row);
    if (!row.is_closed)
        add_branches(tree, id, &row, splits && heir_of(tree, &row, id));
}

/* A long tail of light branches would push the next heavy one off the screen. */
static size_t count_listed(const struct tree *tree, const uint32_t *children, size_t count,
                           uint64_t others_key)
{
    const struct outline *outline = tree->outline;
    size_t listed = ALWAYS_LISTED;

    if (!outline->folds || outline->old || map_get(outline->folds, others_key))
        return count;
    while (listed < count &&
           tree->calls.nodes.items[children[listed]].total.weight >= tree->open_weight / 2)
        listed++;
    return listed + 2 < count ? listed : count;
}

static void add_others(struct tree *tree, const uint32_t *others, size_t count,
                       struct outline_row row)
{
    row.kind = ROW_OTHERS;
    row.heading = xasprintf("%zu more", count);
    row.is_last = row.is_closed = row.has_children = true;
    for (size_t i = 0; i < count; i++)
        sample_sum_add(&row.sum, tree->calls.nodes.items[others[i]].total);
    vec_push(&tree->outline->rows, row);
}

static void add_branches(struct tree *tree, uint32_t id, const struct outline_row *above,
                         bool splits)
{
    struct outline *outline = tree->outline;
    uint64_t key = above->key;
    uint32_t *children = call_children(&tree->calls, id, call_by_weight);
    size_t count = tree->calls.nodes.items[id].child_count;

    /* A branch has the same key however the functions above it are divided into rows. */
    for (size_t i = 1; i < above->count; i++)
        key = hash_pair(key, outline_function(outline, above, i)->key);

    bool is_fork = count > 1;
    struct outline_row child = {.key = hash_mix(key),
                                .depth = above->depth + 1,
                                .indent = above->indent + is_fork,
                                .is_fork = is_fork};
    size_t listed = count_listed(tree, children, count, child.key);

    for (size_t i = 0; i < listed; i++) {
        struct outline_row row = child;

        row.kind = above->kind;
        row.key = hash_pair(key, call_function(&tree->calls, children[i])->key);
        row.first = outline->functions.count;
        row.count = 1;
        row.caller = tree->calls.nodes.items[id].function;
        row.sum = tree->calls.nodes.items[children[i]].total;
        row.old_sum = tree->calls.nodes.items[children[i]].old;
        row.is_last = i + 1 == count;
        add_branch(tree, children[i], row, splits && i == 0);
    }
    if (listed < count)
        add_others(tree, children + listed, count - listed, child);
    free(children);
}

static struct call_tree calls_of(const struct outline *outline, uint64_t function_key,
                                 bool is_inverted)
{
    struct call_tree calls = {
        .profile = outline->profile,
        .old = outline->old,
        .function = catalog_find_function(outline->profile->catalog, function_key),
        .is_inverted = is_inverted,
    };

    call_tree_init(&calls);
    return calls;
}

void outline_add_tree(struct outline *outline, enum row_kind kind, uint64_t function_key)
{
    struct tree tree = {outline, .calls = calls_of(outline, function_key, kind == ROW_CALLER)};

    tree.open_weight = tree.calls.nodes.items[0].total.weight / (100 / OPEN_PERCENT) + 1;
    if (tree.calls.function || !function_key)
        add_branches(&tree, 0, &(struct outline_row){.kind = kind, .key = kind}, false);
    call_tree_fini(&tree.calls);
}

void outline_add_function(struct outline *outline, uint64_t function_key)
{
    struct call_tree calls = calls_of(outline, function_key, false);

    vec_push(&outline->rows, (struct outline_row){.kind = ROW_FUNCTION,
                                                  .key = function_key,
                                                  .first = outline->functions.count,
                                                  .count = 1,
                                                  .sum = calls.nodes.items[0].total,
                                                  .old_sum = calls.nodes.items[0].old});
    vec_push(&outline->functions, calls.function);
    call_tree_fini(&calls);
}
