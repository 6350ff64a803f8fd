/* Frees the catalog's unused entries, by exporting the used ones into a new catalog. */
#include "model/budget.h"
#include "model/export.h"

struct move {
    const struct catalog *from;
    struct exporter exporter;
    struct update *update;
    struct importer importer;
};

static uint32_t export_id(void *context, enum id_kind kind, uint32_t id)
{
    struct move *move = context;

    return exporter_id(&move->exporter, move->from, move->update, kind, id);
}

static uint32_t import_id(void *context, enum id_kind kind, uint32_t id)
{
    const struct move *move = context;

    return id ? move->importer.ids[kind].items[id - 1] : 0;
}

/* The producer may use any id that it has defined, so those count as in use too. */
static void visit_used_ids(struct model *model, uint32_t (*visit)(void *, enum id_kind, uint32_t),
                           struct move *move)
{
    for (enum id_kind kind = 0; kind < ID_KIND_COUNT; kind++)
        vec_each (id, &model->importer.ids[kind])
            *id = visit(move, kind, *id);
    vec_each (interval, &model->history.intervals)
        interval_visit_ids(*interval, visit, move);
    if (model->baseline)
        interval_visit_ids(model->baseline, visit, move);
}

void model_compact(struct model *model)
{
    struct move move = {.from = &model->catalog, .update = update_new()};

    visit_used_ids(model, export_id, &move);
    exporter_fini(&move.exporter);
    catalog_fini(&model->catalog);
    catalog_init(&model->catalog);
    if (importer_apply(&move.importer, &model->catalog, move.update))
        abort(); /* all of it came from a catalog */
    visit_used_ids(model, import_id, &move);
    importer_fini(&move.importer);
    update_free(move.update);
    model->catalog_epoch++;
    model->compacted_bytes = catalog_bytes(&model->catalog);
}
