/* Brings a producer's definitions into a catalog, and its intervals into the catalog's ids. */
#pragma once

#include "model/catalog.h"
#include "model/update.h"

/* In the producer's ids. */
struct waiting_stack {
    uint32_t parent;
    uint32_t frame;
};

/* A zeroed one is ready. */
struct importer {
    VEC(uint32_t) ids[ID_KIND_COUNT];  /* the catalog's id, by the producer's id minus one */
    bool bounds_deep_stacks;           /* see deep_stacks.h */
    VEC(struct waiting_stack) waiting; /* like ids[ID_STACK], where that is 0 */
};

/*
 * Applies the definitions, names and advice, and rewrites the ids in update->interval. Nothing is
 * trusted: gives NULL, or what is wrong with a reference or a size; the interval is then of no use.
 */
const char *importer_apply(struct importer *importer, struct catalog *catalog,
                           struct update *update);

void importer_fini(struct importer *importer);

/* Calls `visit` on every id in the interval that may not be 0, and on the others unless 0. */
void interval_visit_ids(struct interval *interval,
                        uint32_t (*visit)(void *context, enum id_kind kind, uint32_t id),
                        void *context);
