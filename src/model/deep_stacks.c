#include "model/deep_stacks.h"

#include "model/builder.h"

const char deep_stacks_notice[] =
    "to bound memory, some stacks of over 128 frames keep only their innermost 32, "
    "under " MARK_TRUNCATED;

static uint32_t *own_id(const struct importer *importer, enum id_kind kind, uint32_t id)
{
    return &importer->ids[kind].items[id - 1];
}

static bool is_waiting(const struct importer *importer, uint32_t stack)
{
    return stack && !*own_id(importer, ID_STACK, stack);
}

static bool is_full(const struct importer *importer, const struct catalog *catalog)
{
    return importer->bounds_deep_stacks && catalog->deep_stacks >= DEEP_ENTRY_LIMIT;
}

bool deep_stacks_defer(struct importer *importer, const struct catalog *catalog,
                       const struct stack *stack)
{
    if (!is_full(importer, catalog) && !is_waiting(importer, stack->parent))
        return false;
    if (stack->id > importer->waiting.count)
        vec_resize(&importer->waiting, stack->id);
    importer->waiting.items[stack->id - 1] = (struct waiting_stack){stack->parent, stack->frame};
    return true;
}

static uint32_t truncated_root(struct catalog *catalog)
{
    struct place mark = place_of_mark(FILE_MARK, MARK_TRUNCATED);
    uint32_t frame = catalog_add_frame(catalog, catalog_add_file(catalog, mark.file), mark.offset);

    catalog_name_frame(catalog, &(struct frame_name){.file_key = mark.file->key,
                                                     .offset = mark.offset,
                                                     .function = (char[]){MARK_TRUNCATED}});
    return catalog_add_stack(catalog, 0, frame);
}

/* A sample's frames that the catalog lacks, by the producer's stack ids, innermost first. */
struct new_frames {
    uint32_t stacks[STACK_DEPTH_LIMIT];
    uint32_t count;
    uint32_t callers; /* the catalog's stack that they hang from, or 0 */
};

static uint32_t frame_at(const struct importer *importer, const struct new_frames *new, uint32_t at)
{
    return *own_id(importer, ID_FRAME, importer->waiting.items[new->stacks[at] - 1].frame);
}

/* Where the health figures counted the stack, which its marks tell. */
static enum health_value tally_of(const struct importer *importer, const struct catalog *catalog,
                                  const struct new_frames *new)
{
    enum health_value tally = HEALTH_STACKS_WHOLE;
    uint32_t stack = new->callers;

    for (uint32_t at = 0; at < new->count || stack; at++) {
        uint32_t frame =
            at < new->count ? frame_at(importer, new, at) : catalog->stacks.items[stack].frame;
        const struct function *function =
            &catalog->functions.items[catalog->frames.items[frame].function];

        if (at >= new->count)
            stack = catalog->stacks.items[stack].parent;
        if (function->kind == FILE_MARK && strcmp(function->name, MARK_TRUNCATED) == 0)
            return HEALTH_STACKS_TRUNCATED;
        if (function->kind == FILE_MARK && strcmp(function->name, MARK_JOINED) == 0)
            tally = HEALTH_STACKS_JOINED;
    }
    return tally;
}

static uint32_t shorten(const struct importer *importer, struct catalog *catalog,
                        const struct new_frames *new)
{
    uint32_t stack = truncated_root(catalog);

    for (uint32_t at = SHORTENED_DEPTH; at-- > 0;)
        stack = catalog_add_stack(catalog, stack, frame_at(importer, new, at));
    return stack;
}

/* Ids may have been reset since the catalog got these frames, so it may hold more of them. */
static void skip_known(struct importer *importer, const struct catalog *catalog,
                       struct new_frames *new)
{
    for (uint32_t known;
         new->count && (known = catalog_find_stack(catalog, new->callers,
                                                   frame_at(importer, new, new->count - 1)));)
        *own_id(importer, ID_STACK, new->stacks[--new->count]) = new->callers = known;
}

uint32_t deep_stacks_resolve(struct importer *importer, struct catalog *catalog,
                             const struct sample *sample, int64_t health[HEALTH_VALUE_COUNT])
{
    struct new_frames new;
    uint32_t at = sample->stack;

    for (new.count = 0; is_waiting(importer, at); at = importer->waiting.items[at - 1].parent) {
        if (new.count == STACK_DEPTH_LIMIT)
            return 0;
        new.stacks[new.count++] = at;
    }
    new.callers = at ? *own_id(importer, ID_STACK, at) : 0;

    uint32_t depth = catalog->stacks.items[new.callers].depth + new.count;

    if (depth > STACK_DEPTH_LIMIT)
        return 0;
    skip_known(importer, catalog, &new);
    if (depth <= DEEP_STACK_DEPTH || new.count <= SHORTENED_DEPTH || !is_full(importer, catalog)) {
        while (new.count-- > 0)
            *own_id(importer, ID_STACK, new.stacks[new.count]) = new.callers =
                catalog_add_stack(catalog, new.callers, frame_at(importer, &new, new.count));
        return new.callers;
    }

    int64_t *counted = &health[tally_of(importer, catalog, &new)];

    if (sample->layer == LAYER_CPU && *counted >= sample->count) {
        *counted -= sample->count;
        value_add(&health[HEALTH_STACKS_TRUNCATED], sample->count);
    }
    value_add(&health[HEALTH_STACKS_SHORTENED], sample->count);
    return shorten(importer, catalog, &new);
}
