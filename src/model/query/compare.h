/* Two profiles side by side. They are matched by name, so they may come from different models. */
#pragma once

#include "model/query/functions.h"
#include "model/query/tables.h"

/* How one function, chain or node differs. */
struct change {
    double old_percent; /* NAN if that profile is empty */
    double new_percent;
    double old_rate; /* weight a second; for a time, 1e9 is one CPU or one waiting thread */
    double new_rate;
    bool share_differs; /* by more than sampling noise explains */
    bool rate_differs;
};

struct change change_between(const struct profile *old, struct sample_sum old_sum,
                             const struct profile *new, struct sample_sum new_sum);

struct sample_sums {
    struct sample_sum self;
    struct sample_sum total;
};

/* Looks up the old side of a function. */
struct baseline {
    struct map functions; /* by key, and by name key */
    VEC(struct sample_sums) sums;
};

void baseline_init(struct baseline *baseline, const struct profile *old);
void baseline_fini(struct baseline *baseline);

/* Zeros if the old profile does not have it. */
struct sample_sums baseline_function(const struct baseline *baseline,
                                     const struct function *function);

/* Millionths of a CPU in the baseline: by key, or by name for rows that are gone. Use map_fini().
 */
struct map old_loads_query(const struct task_table *now, const struct scope *baseline);

/* In percentage points. A task that the baseline lacks had no load; such a CPU gives NAN. */
double task_load_change(const struct map *old_loads, const struct catalog *catalog,
                        const struct task_table *now, const struct task_row *row);
double cpu_load_change(const struct cpu_table *old, const struct cpu_row *row);

enum match {
    MATCH_BOTH,
    MATCH_OLD_ONLY,
    MATCH_NEW_ONLY,
    MATCH_COUNT,
};

/* A chain on both sides. Chains of the same names in different files are one. */
struct chain_pair {
    uint64_t key;
    uint32_t old_node; /* 0 where that profile lacks it */
    uint32_t new_node;
    struct sample_sum old_sum;
    struct sample_sum new_sum;
};

struct chain_pairs {
    VEC(struct chain_pair) rows;
};

static inline enum match chain_match(const struct chain_pair *pair)
{
    return !pair->old_node ? MATCH_NEW_ONLY : !pair->new_node ? MATCH_OLD_ONLY : MATCH_BOTH;
}

/* Its own samples; or with a function, all under the node if that is an outermost call of it. */
static inline struct sample_sum chain_sum(const struct profile *profile, uint32_t id,
                                          uint64_t function_key)
{
    const struct node *node = &profile->nodes.items[id];

    if (!function_key)
        return node->self;
    return !node->is_repeat && profile_function(profile, id)->key == function_key
               ? node->total
               : (struct sample_sum){0};
}

/* Every chain with a chain_sum() on either side, the new side's first. Free with vec_free(). */
void chains_compare(struct chain_pairs *pairs, const struct profile *old, const struct profile *new,
                    uint64_t function_key);

/*
 * The focus to use on the baseline. A thread or process that the baseline does not have stands for
 * those of its name, so that a restarted program still compares.
 */
struct focus focus_for_baseline(const struct scope *scope);
