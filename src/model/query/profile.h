/* The samples in focus as a call tree, from which functions, chains and flames are read. */
#pragma once

#include "model/query/samples.h"

/* An amount of samples. */
struct sample_sum {
    uint64_t weight;
    uint64_t count;
};

static inline void sample_sum_add(struct sample_sum *into, struct sample_sum more)
{
    into->weight += more.weight;
    into->count += more.count;
}

struct node {
    uint64_t key; /* of the names from the root to here: the same in any profile, of any model */
    uint32_t function;
    uint32_t parent;
    uint32_t first_child; /* 0 ends the list. Siblings are in no order until profile_sort() */
    uint32_t next_sibling;
    uint16_t depth;
    bool is_repeat; /* its function is among its ancestors */
    struct sample_sum self;
    struct sample_sum total;
};

/* Node 0 is the root: it has no function, and its total is all. A parent precedes its children. */
struct profile {
    VEC(struct node) nodes;
    const struct catalog *catalog;
    struct unit unit;
    uint64_t duration_ns;
};

void profile_query(struct profile *profile, const struct scope *scope);
void profile_fini(struct profile *profile);

/* Innermost frames first. */
void profile_invert(struct profile *inverted, const struct profile *profile);

/* The root's one child is the function; under it are its callees, or its callers. */
void profile_callees(struct profile *callees, const struct profile *profile, uint64_t function_key);
void profile_callers(struct profile *callers, const struct profile *profile, uint64_t function_key);

enum sibling_order {
    SIBLINGS_BY_WEIGHT,
    SIBLINGS_BY_NAME,
};

void profile_sort(struct profile *profile, enum sibling_order order);

/* The node with a key, or 0. */
uint32_t profile_find(const struct profile *profile, uint64_t key);

static inline const struct function *profile_function(const struct profile *profile, uint32_t node)
{
    return &profile->catalog->functions.items[profile->nodes.items[node].function];
}

/* A weight as a percentage of the whole profile; NAN if that is empty. */
double profile_percent(const struct profile *profile, uint64_t weight);

/* The nodes with weight of their own. Each is one callchain: follow its parents. */
struct chain_list {
    VEC(uint32_t) nodes; /* heaviest first */
};

/* Keeps the `limit` heaviest; SIZE_MAX for all. Free with vec_free(). */
void chains_of(struct chain_list *chains, const struct profile *profile, size_t limit);
