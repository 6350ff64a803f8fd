/* The one walk over the samples in focus, which every query on stacks is built on. */
#pragma once

#include "model/query/focus.h"

struct hit {
    const struct interval *interval;
    const struct sample *sample;
    uint32_t path;   /* folded as the focus asks */
    uint64_t weight; /* in the scope's unit */
};

void samples_visit(const struct scope *scope, void (*visit)(void *context, const struct hit *hit),
                   void *context);

struct unit {
    const char *name; /* the event, "off-cpu", "wall", "branches" or "mispredictions" */
    bool is_time;     /* weights are nanoseconds */
    uint32_t counter; /* the sampled event in focus, or 0 */
};

struct unit scope_unit(const struct scope *scope);

/* Whether the threads in focus have any sample of a layer. */
bool scope_has_layer(const struct scope *scope, enum layer layer);

/* Whether the kernel has more than a trace of the weight, or frames that no step folds. */
bool scope_shows_kernel(const struct scope *scope);
