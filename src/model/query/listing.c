#include "model/query/listing.h"

#include "base/hash.h"

static int by_offset(const void *first, const void *second)
{
    return COMPARE(((const struct instruction *)first)->offset,
                   ((const struct instruction *)second)->offset);
}

static int by_place(const void *first, const void *second)
{
    const struct source_line *a = first;
    const struct source_line *b = second;
    int order = strcmp(a->path, b->path);

    return order ? order : COMPARE(a->number, b->number);
}

static uint64_t line_key(const char *path, uint32_t number)
{
    return hash_pair(hash_text(path), number);
}

static bool is_sampled(const struct catalog_frame *frame, const struct listing *listing,
                       const struct hot_spots *spots)
{
    return frame->file == listing->place.file && frame->function == listing->place.function &&
           map_find(&spots->weights, frame->offset);
}

/* What the frames themselves tell: their offsets, and their lines where those are known. */
static struct annotation *sampled_places(const struct listing *listing,
                                         const struct catalog *catalog,
                                         const struct hot_spots *spots)
{
    struct annotation *places = xcalloc(1, sizeof *places);
    struct map lines = {0}; /* index + 1, by key */

    vec_each (frame, &catalog->frames)
        if (frame->source && is_sampled(frame, listing, spots) &&
            !map_insert(&lines, line_key(frame->source, frame->line))->value++)
            vec_push(&places->lines,
                     (struct source_line){.path = xstrdup(frame->source), .number = frame->line});
    vec_sort(&places->lines, by_place);
    vec_each (line, &places->lines)
        map_insert(&lines, line_key(line->path, line->number))->value =
            (uint64_t)(line - places->lines.items) + 1;
    vec_each (frame, &catalog->frames) {
        if (!is_sampled(frame, listing, spots))
            continue;

        uint64_t line = frame->source ? map_get(&lines, line_key(frame->source, frame->line)) : 0;

        vec_push(&places->instructions, (struct instruction){.offset = frame->offset,
                                                             .address = frame->offset,
                                                             .size = 1,
                                                             .line = (int32_t)line - 1});
    }
    vec_sort(&places->instructions, by_offset);
    map_fini(&lines);
    return places;
}

static int holds_offset(const void *offset, const void *row)
{
    const struct instruction *instruction = ((const struct listing_row *)row)->instruction;
    uint64_t wanted = *(const uint64_t *)offset;

    return wanted < instruction->offset ? -1 : wanted - instruction->offset >= instruction->size;
}

static void weigh_code(struct listing *listing, enum side side, const struct hot_spots *spots)
{
    listing->weight[side] = spots->weight;
    map_each (entry, &spots->weights) {
        struct listing_row *row = listing->code.rows.count
                                      ? bsearch(&entry->key, listing->code.rows.items,
                                                listing->code.rows.count, sizeof *row, holds_offset)
                                      : NULL;

        if (row)
            row->weight[side] += entry->value;
    }
}

static void list_code(struct listing *listing, const struct annotation *annotation)
{
    vec_each (instruction, &annotation->instructions) {
        bool has_line = (size_t)instruction->line < annotation->lines.count;

        vec_push(&listing->code.rows,
                 (struct listing_row){
                     .key = instruction->offset,
                     .line = has_line ? &annotation->lines.items[instruction->line] : NULL,
                     .instruction = instruction,
                     .has_code = true,
                 });
    }
}

/* A heading stands wherever the file changes or lines are skipped. */
static void list_source(struct listing *listing, const struct annotation *annotation)
{
    size_t *row_of_line = xcalloc(annotation->lines.count, sizeof *row_of_line);

    vec_each (line, &annotation->lines) {
        uint64_t key = line_key(line->path, line->number);

        if (line == annotation->lines.items || strcmp(line[-1].path, line->path) != 0 ||
            (line->text && line->number > line[-1].number + 1))
            vec_push(&listing->source.rows,
                     (struct listing_row){.key = ~key, .line = line, .is_heading = true});
        row_of_line[line - annotation->lines.items] = listing->source.rows.count;
        vec_push(&listing->source.rows, (struct listing_row){.key = key, .line = line});
        if (line->is_stale)
            listing->stale_path = line->path;
    }
    vec_each (code, &listing->code.rows) {
        if (!code->line)
            continue;

        struct listing_row *row =
            &listing->source.rows.items[row_of_line[code->line - annotation->lines.items]];

        row->has_code = true;
        for (int side = 0; side < SIDE_COUNT; side++)
            row->weight[side] += code->weight[side];
    }
    free(row_of_line);
}

static bool has_source_text(const struct annotation *annotation)
{
    vec_each (line, &annotation->lines)
        if (line->text)
            return true;
    return false;
}

void listing_query(struct listing *listing, const struct scope *scope, const struct scope *baseline,
                   uint64_t function_key)
{
    const struct catalog *catalog = &scope->model->catalog;
    const struct annotation *shown = scope->model->annotation;
    struct hot_spots spots;
    struct hot_spots old_spots = {0};

    /* First, as they may add to the catalog. */
    hot_spots_query(&spots, scope, function_key);
    if (baseline->span.count)
        hot_spots_query(&old_spots, baseline, function_key);
    *listing = (struct listing){
        .function = &catalog->functions.items[catalog_find_function(catalog, function_key)],
        .place = catalog->frames.items[spots.frame],
    };
    listing->can_be_read = listing->place.size && !is_interpreted(listing->function);
    if (shown && shown->start == listing->place.start &&
        shown->file_key == catalog->files.items[listing->place.file].file.key)
        listing->answer = shown;
    if (!shown || !listing->answer || !shown->instructions.count)
        shown = listing->sampled = sampled_places(listing, catalog, &spots);

    list_code(listing, shown);
    weigh_code(listing, SIDE_NOW, &spots);

    const struct catalog_frame *then = &catalog->frames.items[old_spots.frame];

    /* Offsets mean nothing across builds. */
    if (then->file == listing->place.file && then->start == listing->place.start)
        weigh_code(listing, SIDE_BASELINE, &old_spots);
    if (listing->sampled || has_source_text(shown))
        list_source(listing, shown);
    /* A Python frame's offset is no address. */
    if (is_interpreted(listing->function))
        listing->code.rows.count = 0;
    map_fini(&spots.weights);
    map_fini(&old_spots.weights);
}

void listing_fini(struct listing *listing)
{
    annotation_free(listing->sampled);
    vec_free(&listing->source.rows);
    vec_free(&listing->code.rows);
    *listing = (struct listing){0};
}
