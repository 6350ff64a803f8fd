/*
 * A profile's calls, upright or inverted, whole or from one function, beside the baseline's. It is
 * opened only as far as it is looked at, so it stays cheap where sorting or inverting all of the
 * profile would not. Flames, outlines, folded stacks and SVG are read from it.
 */
#pragma once

#include "model/query/profile.h"

struct call_node {
    uint32_t function;
    uint32_t parent;
    uint32_t depth;
    uint32_t first_child; /* once it is open; children are consecutive, in no order */
    uint32_t child_count;
    uint32_t strands[2]; /* until then: the profile's list and the baseline's */
    uint64_t self;       /* of an upright tree */
    struct sample_sum total;
    struct sample_sum old; /* the baseline's total */
};

/* Samples on their way through a profile, to its callees or to its callers. */
struct strand {
    uint32_t source; /* the profile's node for the next level */
    uint32_t next;   /* in its list, which 0 ends */
    struct sample_sum sum;
};

/* Fill in the first members and call call_tree_init(). Opening a node moves the nodes: keep ids. */
struct call_tree {
    const struct profile *profile; /* borrowed */
    const struct profile *old;     /* the baseline's, of the same catalog; or NULL */
    uint32_t function;             /* the root stands for its outermost calls; 0 for all */
    bool is_inverted;              /* children are callers; those of all, the innermost frames */
    bool hides_old_only;           /* a function new to its place then compares with a namesake */

    VEC(struct call_node) nodes; /* node 0 is the root */
    VEC(struct strand) strands;
    uint32_t *child_by_function; /* scratch; all 0 between calls */
    struct map namesakes;        /* scratch: the children that the baseline has, by name key */
};

void call_tree_init(struct call_tree *tree);

/* Also for a zeroed one. */
void call_tree_fini(struct call_tree *tree);

/* The node, with its children known. */
struct call_node call_open(struct call_tree *tree, uint32_t id);

static inline bool call_has_children(const struct call_node *node)
{
    return node->child_count || node->strands[0] || node->strands[1];
}

static inline const struct function *call_function(const struct call_tree *tree, uint32_t id)
{
    return &tree->profile->catalog->functions.items[tree->nodes.items[id].function];
}

/* Orders for qsort_r() on ids, with the tree as context. */
int call_by_name(const void *first, const void *second, void *tree);
int call_by_weight(const void *first, const void *second, void *tree);

/* The ids of a node's children, and then a 0. The caller frees them. */
uint32_t *call_children(struct call_tree *tree, uint32_t id,
                        int (*order)(const void *first, const void *second, void *tree));

/* Each gives 0 if there is none. */
uint32_t call_child(struct call_tree *tree, uint32_t id, uint64_t function_key);
uint32_t call_heaviest_child(struct call_tree *tree, uint32_t id);

/* A node's place, which outlasts its tree: the keys of its functions from the root down. */
struct call_path {
    VEC(uint64_t) keys;
};

void call_path_set(struct call_path *path, const struct call_tree *tree, uint32_t id);

/* Follows at most `depth` steps of it, as far as the tree has them. */
uint32_t call_path_find(const struct call_path *path, struct call_tree *tree, size_t depth);
