/* The user halves of callchains, which the kernel may write long after their samples. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "collect/abi/record.h"

/* A zeroed one is ready. */
struct deferred_chains {
    struct map by_cookie;
    size_t bytes;
    VEC(uint64_t) joined;
};

void deferred_fini(struct deferred_chains *chains);

/* These two take a RECORD_CALLCHAIN_DEFERRED: when it is read, and once its samples have passed. */
void deferred_add(struct deferred_chains *chains, const struct record *record);
void deferred_remove(struct deferred_chains *chains, const struct record *record);

/* The cookie of the chain that a record needs and that has not been added; or 0. */
uint64_t deferred_missing(const struct deferred_chains *chains, const struct record *record);

/* Gives a sample its whole chain, if that is known. It lasts until the next call. */
void deferred_join(struct deferred_chains *chains, struct record *record);
