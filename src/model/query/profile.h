/* The samples in focus summed by callchain, from which functions, chains and call trees are read.
 */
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
    uint32_t first_child; /* 0 ends the list. Siblings are in no order */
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

/* For a query with nodes of its own: `add` places each hit, with the two functions below. */
void profile_build(struct profile *profile, const struct scope *scope,
                   void (*add)(void *context, const struct hit *hit), void *context);
uint32_t profile_add_node(struct profile *profile, uint32_t parent, uint32_t function,
                          bool is_repeat);

static inline void profile_add_hit(struct profile *profile, uint32_t node, const struct hit *hit)
{
    sample_sum_add(&profile->nodes.items[node].self,
                   (struct sample_sum){hit->weight, hit->sample->count});
}

static inline const struct function *profile_function(const struct profile *profile, uint32_t node)
{
    return &profile->catalog->functions.items[profile->nodes.items[node].function];
}

/* A weight as a percentage of the whole profile; NAN if that is empty. */
double profile_percent(const struct profile *profile, uint64_t weight);

/* By node, whether it or a caller has the text in its name, in any case. The caller frees it. */
bool *profile_nodes_under(const struct profile *profile, const char *text);
