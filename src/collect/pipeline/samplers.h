/* The pipeline's samplers, and which of them are on. */
#pragma once

#include "collect/samplers/sampler.h"

struct samplers {
    struct tasks *tasks;
    VEC(struct sampler *) all;
    VEC(struct sampler *) on;
};

/* Calls that hook of each sampler that is on and has it. */
#define samplers_call(samplers, hook, ...) \
    vec_each (each_, &(samplers)->on)      \
        if ((*each_)->ops->hook)           \
    (*each_)->ops->hook(*each_, __VA_ARGS__)

/* All are off at first. They end before the tasks do, and must not be moved. */
void samplers_init(struct samplers *samplers, struct task_accounting *accounting,
                   struct unwinder *unwinder);
void samplers_fini(struct samplers *samplers);

/* After a sampler may have turned on or off. */
void samplers_review(struct samplers *samplers);

/* `ops` must be in the table. */
struct sampler *samplers_find(const struct samplers *samplers, const struct sampler_ops *ops);
