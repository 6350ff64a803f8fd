/* Cuts a tree down to a few rows that still reach as far along its heavy paths as they can. */
#include "ui/widgets/outline.h"

#define MERGES_FROM 0.6 /* of its parent: an only child as heavy shares that one's row */

struct limb {
    struct outline_row row;
    struct limb *parent; /* the outermost have a blank one */
    int children;        /* that are kept */
    int shown_children;
    bool is_kept;
    bool gives_way; /* to its only child */
};

/* No child outweighs its parent, so the heaviest, and of those the first, always form a tree. */
static int by_importance(const void *first, const void *second)
{
    const struct limb *a = *(struct limb *const *)first;
    const struct limb *b = *(struct limb *const *)second;

    return a->row.sum.weight != b->row.sum.weight ? COMPARE(b->row.sum.weight, a->row.sum.weight)
                                                  : COMPARE(a, b);
}

static void choose(struct limb *limbs, size_t count, size_t limit)
{
    VEC(struct limb *) order = {0};
    size_t rows = 0;

    for (size_t i = 0; i < count; i++)
        vec_push(&order, &limbs[i]);
    vec_sort(&order, by_importance);
    vec_each (next, &order) {
        struct limb *limb = *next;
        struct limb *parent = limb->parent;
        bool merges = parent->is_kept && !parent->children &&
                      (double)limb->row.sum.weight >= MERGES_FROM * (double)parent->row.sum.weight;

        rows += (size_t)(!merges + parent->gives_way);
        if (rows > limit)
            break;
        limb->is_kept = true;
        parent->children++;
        parent->gives_way = merges;
    }
    vec_free(&order);
}

void outline_prune(struct outline *outline, size_t limit)
{
    size_t count = outline->rows.count;
    struct limb *root = xcalloc(count + 1, sizeof *root);
    struct limb *limbs = root + 1;

    for (size_t i = 0; i < count; i++) {
        limbs[i] = (struct limb){outline->rows.items[i], &root[i], 0, 0, false, false};
        while (limbs[i].parent->row.depth >= limbs[i].row.depth)
            limbs[i].parent = limbs[i].parent->parent;
    }
    choose(limbs, count, limit);
    outline->rows.count = 0;
    for (struct limb *limb = limbs; limb < limbs + count; limb++) {
        struct outline_row *row = &limb->row;
        struct limb *parent = limb->parent;

        if (!limb->is_kept)
            continue;
        row->is_closed = false;
        row->is_fork = parent->children > 1;
        row->is_last = ++parent->shown_children == parent->children;
        row->depth = parent->row.depth + 1;
        row->indent = parent->row.indent + row->is_fork;
        if (parent->gives_way) {
            /* The heaviest child's functions follow its parent's in the list. */
            struct outline_row merged = parent->row;

            merged.count += row->count;
            merged.sum = row->sum;
            merged.old_sum = row->old_sum;
            *row = merged;
        }
        if (!limb->gives_way)
            vec_push(&outline->rows, *row);
    }
    free(root);
}
