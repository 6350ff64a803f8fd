/* Two profiles side by side. They are matched by name, so they may come from different models. */
#pragma once

#include "model/query/functions.h"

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

/* Looks up the old side of a row or node. */
struct baseline {
    const struct profile *profile; /* borrowed */
    struct map nodes;              /* by node key */
    struct map functions;          /* by key, and by name key */
    VEC(struct sample_sums) sums;
};

void baseline_init(struct baseline *baseline, const struct profile *old);
void baseline_fini(struct baseline *baseline);

/* Both give zeros for what the old profile does not have. */
struct sample_sums baseline_node(const struct baseline *baseline, uint64_t node_key);
struct sample_sums baseline_function(const struct baseline *baseline,
                                     const struct function *function);

enum match {
    MATCH_BOTH,
    MATCH_OLD_ONLY,
    MATCH_NEW_ONLY,
};

struct chain_change {
    enum match match;
    uint32_t old_node; /* 0 where that profile lacks it */
    uint32_t new_node;
    uint64_t key;
    struct change change;
};

struct chain_changes {
    VEC(struct chain_change) rows; /* every chain of either side; by match, then heaviest first */
};

/* Free with vec_free(). */
void chains_compare(struct chain_changes *changes, const struct profile *old,
                    const struct profile *new);

/*
 * The focus to use on the baseline. A thread or process that the baseline does not have stands for
 * those of its name, so that a restarted program still compares.
 */
struct focus focus_for_baseline(const struct scope *scope);
