/* The reverse of importing: turns a catalog's intervals back into updates that stand alone. */
#pragma once

#include "model/catalog.h"
#include "model/update.h"

/* A zeroed one is ready, and defines afresh. So is one after exporter_fini(). */
struct exporter {
    bool omits_args;

    bool has_begun;
    uint64_t catalog_epoch;
    uint64_t catalog_renames;
    VEC(uint32_t) ids[ID_KIND_COUNT]; /* the reader's id, by the catalog's */
    uint32_t counts[ID_KIND_COUNT];
    VEC(uint32_t) process_revisions;
};

struct model;

/*
 * An update with a copy of the interval, and the definitions, names and advice that the reader
 * still lacks for it. It has `resets_ids` when it depends on no earlier one.
 */
struct update *exporter_update(struct exporter *exporter, const struct model *model,
                               const struct interval *interval);

/* The reader's id for one of the catalog's, defined in `update` if it is new. */
uint32_t exporter_id(struct exporter *exporter, const struct catalog *catalog,
                     struct update *update, enum id_kind kind, uint32_t id);

/* What the catalog calls a frame that is not pending. Its texts are the caller's. */
struct frame_name frame_name_of(const struct catalog *catalog, const struct catalog_frame *frame);

/* Keeps `omits_args`. */
void exporter_fini(struct exporter *exporter);
