/*
 * A profile as a tree that is opened only as far as it is looked at. Few frames are wide enough to
 * draw, so this stays cheap where sorting or inverting the whole profile would not.
 */
#pragma once

#include "model/query/profile.h"

struct flame_node {
    uint32_t function;
    uint32_t parent;
    uint32_t depth;
    uint32_t first_child; /* children are consecutive, in no order */
    uint32_t child_count;
    uint32_t twin; /* kept by flame_sum_in() */
    bool is_open;
    struct sample_sum total;

    /* Upright: the profile's node. Inverted: the first of its strands, and how many. */
    uint32_t source;
    uint32_t strand_count;
};

/* One chain of the profile, followed from its innermost frame outwards. */
struct strand {
    uint32_t next; /* the profile's node for the next level; 0 at the chain's end */
    struct sample_sum sum;
};

/* Node 0 is the root. Opening a node moves the nodes: keep ids. */
struct flame_tree {
    const struct profile *profile; /* borrowed */
    bool is_inverted;
    VEC(struct flame_node) nodes;
    VEC(struct strand) strands;
    uint32_t *child_by_function; /* scratch; all 0 between calls */
};

void flame_tree_init(struct flame_tree *tree, const struct profile *profile, bool is_inverted);

/* Also for a zeroed one. */
void flame_tree_fini(struct flame_tree *tree);

/* The node, with its children known. */
struct flame_node flame_open(struct flame_tree *tree, uint32_t id);

static inline const struct function *flame_function(const struct flame_tree *tree, uint32_t id)
{
    return &tree->profile->catalog->functions.items[tree->nodes.items[id].function];
}

/* Each gives 0 if there is none. A child is found by its function's key, or else its name's. */
uint32_t flame_child(struct flame_tree *tree, uint32_t id, uint64_t key, uint64_t name_key);
uint32_t flame_heaviest_child(struct flame_tree *tree, uint32_t id);

/* The sibling before (-1) or after (1) it in the order of flame_by_name(). */
uint32_t flame_sibling(const struct flame_tree *tree, uint32_t id, int direction);

/* For qsort_r() on ids, with the tree as context. */
int flame_by_name(const void *first, const void *second, void *tree);

/* The samples of the same chain of names in another tree, which must be the same one each time. */
struct sample_sum flame_sum_in(struct flame_tree *other, struct flame_tree *tree, uint32_t id);

/* A node's place, which outlasts its tree: the keys of its functions from the root down. */
struct flame_path {
    VEC(uint64_t) keys;
};

void flame_path_set(struct flame_path *path, const struct flame_tree *tree, uint32_t id);

/* Follows at most `depth` steps of it, as far as the tree has them. */
uint32_t flame_path_find(const struct flame_path *path, struct flame_tree *tree, size_t depth);
