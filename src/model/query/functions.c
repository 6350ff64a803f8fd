#include "model/query/functions.h"

#include "base/hash.h"
#include "model/query/keyed.h"

struct function_query {
    struct function_table *table;
    const struct catalog *catalog;
    struct map rows; /* index + 1, by key */
};

static struct function_row *row_of(struct function_query *query, uint64_t key, uint32_t function)
{
    return keyed_item(
        &query->table->rows, &query->rows, key,
        (struct function_row){.key = key, .function = function, .longest_run_ns = MISSING});
}

static void add_functions(struct function_query *query, const struct profile *profile)
{
    uint32_t *row_by_function = xcalloc(query->catalog->functions.count, sizeof *row_by_function);

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];

        if (!row_by_function[node->function]) {
            row_of(query, profile_function(profile, id)->key, node->function);
            row_by_function[node->function] = (uint32_t)query->table->rows.count;
        }

        struct function_row *row = &query->table->rows.items[row_by_function[node->function] - 1];

        sample_sum_add(&row->self, node->self);
        if (!node->is_repeat)
            sample_sum_add(&row->total, node->total);
    }
    free(row_by_function);
}

static void add_libraries(struct function_query *query, const struct profile *profile)
{
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        uint64_t key = profile_function(profile, id)->library_key;
        uint32_t up = node->parent;

        if (profile_function(profile, id)->kind == FILE_MARK && !node->self.count)
            continue;
        while (up && profile_function(profile, up)->library_key != key)
            up = profile->nodes.items[up].parent;

        struct function_row *row = row_of(query, key, node->function);

        sample_sum_add(&row->self, node->self);
        if (!up)
            sample_sum_add(&row->total, node->total);
    }
}

static void add_line(void *context, const struct hit *hit)
{
    struct function_query *query = context;
    const struct catalog *catalog = query->catalog;
    const struct catalog_frame *frame =
        &catalog->frames.items[catalog->stacks.items[hit->sample->stack].frame];
    uint32_t function = catalog->paths.items[hit->path].function;
    const char *source = function == frame->function ? frame->source : NULL;
    uint32_t line = source ? frame->line : 0;
    uint64_t place = source ? hash_text(source) + line : 0;
    struct function_row *row =
        row_of(query, hash_pair(catalog->functions.items[function].key, place), function);

    row->source = source;
    row->line = line;
    sample_sum_add(&row->self, (struct sample_sum){hit->weight, hit->sample->count});
    row->total = row->self;
}

static int heaviest_first(const void *first, const void *second)
{
    const struct function_row *a = first;
    const struct function_row *b = second;

    if (a->self.weight != b->self.weight)
        return COMPARE(b->self.weight, a->self.weight);
    if (a->total.weight != b->total.weight)
        return COMPARE(b->total.weight, a->total.weight);
    return COMPARE(a->key, b->key);
}

void functions_query(struct function_table *table, const struct scope *scope,
                     const struct profile *profile, enum function_grouping grouping)
{
    struct function_query query = {.table = table, .catalog = profile->catalog};

    *table = (struct function_table){0};
    if (grouping == BY_LINE)
        samples_visit(scope, add_line, &query);
    else if (grouping == BY_LIBRARY)
        add_libraries(&query, profile);
    else
        add_functions(&query, profile);
    vec_sort(&table->rows, heaviest_first);
    map_fini(&query.rows);
}

/* The weight of each innermost frame in focus. */
struct frame_weights {
    const struct catalog *catalog;
    struct map by_frame;
    uint64_t whole;
};

static void add_frame(void *context, const struct hit *hit)
{
    struct frame_weights *weights = context;
    uint32_t frame = weights->catalog->stacks.items[hit->sample->stack].frame;

    map_insert(&weights->by_frame, frame)->value += hit->weight;
    weights->whole += hit->weight;
}

static struct frame_weights weigh_frames(const struct scope *scope)
{
    struct frame_weights weights = {.catalog = &scope->model->catalog};

    samples_visit(scope, add_frame, &weights);
    return weights;
}

void hot_spots_query(struct hot_spots *spots, const struct scope *scope, uint64_t function_key)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct frame_weights weights = weigh_frames(scope);
    uint32_t function = catalog_find_function(catalog, function_key);
    uint64_t heaviest = 0;

    *spots = (struct hot_spots){0};
    map_each (entry, &weights.by_frame) {
        if (catalog->frames.items[entry->key].function == function && entry->value > heaviest) {
            heaviest = entry->value;
            spots->frame = (uint32_t)entry->key;
        }
    }
    for (size_t id = catalog->frames.count; function && !spots->frame && --id > 0;)
        if (catalog->frames.items[id].function == function)
            spots->frame = (uint32_t)id;

    const struct catalog_frame *chosen = &catalog->frames.items[spots->frame];

    map_each (entry, &weights.by_frame) {
        const struct catalog_frame *frame = &catalog->frames.items[entry->key];

        if (frame->function == function && frame->file == chosen->file &&
            frame->start == chosen->start) {
            map_insert(&spots->weights, frame->offset)->value = entry->value;
            spots->weight += entry->value;
        }
    }
    map_fini(&weights.by_frame);
}

static int largest_share_first(const void *first, const void *second)
{
    return COMPARE(((const struct unnamed_file *)second)->percent,
                   ((const struct unnamed_file *)first)->percent);
}

void unnamed_files_query(struct unnamed_files *unnamed, const struct scope *scope)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct frame_weights weights = weigh_frames(scope);
    struct map by_file = {0};

    *unnamed = (struct unnamed_files){0};
    map_each (entry, &weights.by_frame) {
        const struct catalog_frame *frame = &catalog->frames.items[entry->key];

        if (catalog->functions.items[frame->function].lacks_symbol && entry->value)
            map_insert(&by_file, frame->file)->value += entry->value;
    }
    map_each (entry, &by_file)
        vec_push(&unnamed->files,
                 (struct unnamed_file){(uint32_t)entry->key,
                                       100.0 * (double)entry->value / (double)weights.whole});
    vec_sort(&unnamed->files, largest_share_first);
    map_fini(&by_file);
    map_fini(&weights.by_frame);
}
