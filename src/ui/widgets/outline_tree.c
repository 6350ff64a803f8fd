/*
 * Trees of callers and callees. A branch stands for a set of the profiles' nodes, and its children
 * are worked out only if it is open, so a tree costs little more than what is shown of it.
 */
#include "base/hash.h"
#include "ui/widgets/outline.h"

#define OPEN_PERCENT 5  /* of its tree: a heavier branch is open unless the user closes it */
#define ALWAYS_LISTED 3 /* of siblings; closed ones beyond them share a row */
#define PASSES_ON 0.95  /* of a branch: a function that gets as much joins its row */

struct branch_member {
    uint32_t node;
    bool is_old;
    struct sample_sum sum;
};

struct branch {
    uint32_t function;
    struct sample_sum sum;
    struct sample_sum old_sum;
    VEC(struct branch_member) members;
};

struct branches {
    VEC(struct branch) list;
};

struct tree {
    struct outline *outline;
    enum row_kind kind;
    uint64_t open_weight;
    uint32_t *places; /* by function, while branches are gathered: its index + 1 */
};

static const struct profile *side_of(const struct tree *tree, bool is_old)
{
    return is_old ? tree->outline->old : tree->outline->profile;
}

static void gather(struct tree *tree, struct branches *branches, struct branch_member member)
{
    uint32_t function = side_of(tree, member.is_old)->nodes.items[member.node].function;

    if (!tree->places[function]) {
        vec_push(&branches->list, (struct branch){.function = function});
        tree->places[function] = (uint32_t)branches->list.count;
    }

    struct branch *branch = &branches->list.items[tree->places[function] - 1];

    sample_sum_add(member.is_old ? &branch->old_sum : &branch->sum, member.sum);
    vec_push(&branch->members, member);
}

static int heaviest_first(const void *first, const void *second)
{
    const struct branch *a = first;
    const struct branch *b = second;

    if (a->sum.weight != b->sum.weight)
        return COMPARE(b->sum.weight, a->sum.weight);
    return a->old_sum.weight != b->old_sum.weight ? COMPARE(b->old_sum.weight, a->old_sum.weight)
                                                  : COMPARE(a->function, b->function);
}

static void end_gathering(struct tree *tree, struct branches *branches)
{
    vec_each (branch, &branches->list)
        tree->places[branch->function] = 0;
    vec_sort(&branches->list, heaviest_first);
}

static void branches_fini(struct branches *branches)
{
    vec_each (branch, &branches->list)
        vec_free(&branch->members);
    vec_free(&branches->list);
}

static struct branches children_of(struct tree *tree, const struct branch *branch)
{
    struct branches children = {0};

    vec_each (member, &branch->members) {
        const struct node *nodes = side_of(tree, member->is_old)->nodes.items;
        const struct node *node = &nodes[member->node];

        if (tree->kind == ROW_CALLER && node->parent)
            gather(tree, &children,
                   (struct branch_member){node->parent, member->is_old, member->sum});
        for (uint32_t id = node->first_child; tree->kind == ROW_CALLEE && id;
             id = nodes[id].next_sibling)
            gather(tree, &children, (struct branch_member){id, member->is_old, nodes[id].total});
    }
    end_gathering(tree, &children);
    return children;
}

static bool has_children(const struct tree *tree, const struct branch *branch)
{
    vec_each (member, &branch->members) {
        const struct node *node = &side_of(tree, member->is_old)->nodes.items[member->node];

        if (tree->kind == ROW_CALLER ? node->parent : node->first_child)
            return true;
    }
    return false;
}

/* The child that gets nearly all of the row's weight, or NULL. */
static const struct branch *heir_of(const struct outline_row *row, const struct branches *children)
{
    const struct branch *first = children->list.items;

    return first && (double)first->sum.weight >= PASSES_ON * (double)row->sum.weight &&
                   (double)first->old_sum.weight >= PASSES_ON * (double)row->old_sum.weight
               ? first
               : NULL;
}

static void add_branches(struct tree *tree, const struct branches *branches,
                         const struct outline_row *above, bool splits);

static void add_branch(struct tree *tree, const struct branch *branch, struct outline_row row,
                       bool splits)
{
    struct outline *outline = tree->outline;
    enum fold fold = outline->folds ? (enum fold)map_get(outline->folds, row.key) : FOLD_BY_WEIGHT;
    bool is_heavy = row.sum.weight >= tree->open_weight;
    struct branches children = {0};

    splits |= fold == FOLD_SPLIT;
    row.has_children = has_children(tree, branch);
    row.is_closed = row.has_children && (fold ? fold == FOLD_CLOSED : !is_heavy && !splits);
    vec_push(&outline->functions, branch->function);
    if (!row.is_closed)
        children = children_of(tree, branch);
    for (const struct branch *heir; !splits && (heir = heir_of(&row, &children)); row.count++) {
        struct branches next = children_of(tree, heir);

        vec_push(&outline->functions, heir->function);
        branches_fini(&children);
        children = next;
    }
    vec_push(&outline->rows, row);
    add_branches(tree, &children, &row, splits && heir_of(&row, &children));
    branches_fini(&children);
}

/* A long tail of light branches would push the next heavy one off the screen. */
static size_t count_listed(const struct tree *tree, const struct branches *branches,
                           uint64_t others_key)
{
    const struct outline *outline = tree->outline;
    size_t listed = ALWAYS_LISTED;

    if (!outline->folds || outline->old || map_get(outline->folds, others_key))
        return branches->list.count;
    while (listed < branches->list.count &&
           branches->list.items[listed].sum.weight >= tree->open_weight / 2)
        listed++;
    return listed + 2 < branches->list.count ? listed : branches->list.count;
}

static void add_others(struct tree *tree, const struct branches *branches, size_t listed,
                       struct outline_row row)
{
    row.kind = ROW_OTHERS;
    row.heading = xasprintf("%zu more", branches->list.count - listed);
    row.is_last = row.is_closed = row.has_children = true;
    for (size_t i = listed; i < branches->list.count; i++)
        sample_sum_add(&row.sum, branches->list.items[i].sum);
    vec_push(&tree->outline->rows, row);
}

static void add_branches(struct tree *tree, const struct branches *branches,
                         const struct outline_row *above, bool splits)
{
    struct outline *outline = tree->outline;
    uint64_t key = above->key;
    uint32_t caller =
        above->count ? outline->functions.items[above->first + above->count - 1] : above->caller;
    const struct function *functions = outline->profile->catalog->functions.items;

    /* A branch has the same key however the functions above it are divided into rows. */
    for (size_t i = 1; i < above->count; i++)
        key = hash_pair(key, outline_function(outline, above, i)->key);

    bool is_fork = branches->list.count > 1;
    struct outline_row child = {.key = hash_mix(key),
                                .depth = above->depth + 1,
                                .indent = above->indent + is_fork,
                                .is_fork = is_fork};
    size_t listed = count_listed(tree, branches, child.key);

    for (size_t i = 0; i < listed; i++) {
        const struct branch *branch = &branches->list.items[i];
        struct outline_row row = child;

        row.kind = tree->kind;
        row.key = hash_pair(key, functions[branch->function].key);
        row.first = outline->functions.count;
        row.count = 1;
        row.caller = caller;
        row.sum = branch->sum;
        row.old_sum = branch->old_sum;
        row.is_last = i + 1 == branches->list.count;
        add_branch(tree, branch, row, splits && i == 0);
    }
    if (listed < branches->list.count)
        add_others(tree, branches, listed, child);
}

/* The outermost calls of a function, so that recursion counts once; for 0, the roots. */
static struct branch calls_of(const struct outline *outline, uint32_t function)
{
    struct branch calls = {.function = function};

    for (int is_old = 0; is_old <= (outline->old != NULL); is_old++) {
        const struct profile *profile = is_old ? outline->old : outline->profile;

        for (uint32_t id = 0; id < (function ? profile->nodes.count : 1); id++) {
            const struct node *node = &profile->nodes.items[id];

            if (node->function == function && !node->is_repeat) {
                vec_push(&calls.members, (struct branch_member){id, is_old, node->total});
                sample_sum_add(is_old ? &calls.old_sum : &calls.sum, node->total);
            }
        }
    }
    return calls;
}

static struct branches innermost_of(struct tree *tree)
{
    struct branches branches = {0};

    for (int is_old = 0; is_old <= (tree->outline->old != NULL); is_old++) {
        const struct profile *profile = side_of(tree, is_old);

        for (uint32_t id = 1; id < profile->nodes.count; id++)
            if (profile->nodes.items[id].self.weight)
                gather(tree, &branches,
                       (struct branch_member){id, is_old, profile->nodes.items[id].self});
    }
    end_gathering(tree, &branches);
    return branches;
}

void outline_add_tree(struct outline *outline, enum row_kind kind, uint64_t function_key)
{
    const struct catalog *catalog = outline->profile->catalog;
    struct branch start = calls_of(outline, catalog_find_function(catalog, function_key));
    struct tree tree = {
        .outline = outline,
        .kind = kind,
        .open_weight = start.sum.weight / (100 / OPEN_PERCENT) + 1,
        .places = xcalloc(catalog->functions.count, sizeof *tree.places),
    };
    struct branches top =
        kind == ROW_CALLER && !function_key ? innermost_of(&tree) : children_of(&tree, &start);

    add_branches(&tree, &top, &(struct outline_row){.key = kind, .caller = start.function}, false);
    branches_fini(&top);
    vec_free(&start.members);
    free(tree.places);
}

void outline_add_function(struct outline *outline, uint64_t function_key)
{
    struct branch calls =
        calls_of(outline, catalog_find_function(outline->profile->catalog, function_key));

    vec_push(&outline->rows, (struct outline_row){.kind = ROW_FUNCTION,
                                                  .key = function_key,
                                                  .first = outline->functions.count,
                                                  .count = 1,
                                                  .sum = calls.sum,
                                                  .old_sum = calls.old_sum});
    vec_push(&outline->functions, calls.function);
    vec_free(&calls.members);
}
