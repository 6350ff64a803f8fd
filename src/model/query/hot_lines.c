#include "model/query/hot_lines.h"

#include "model/query/functions.h"

#include <stdio.h>

struct map hot_lines_query(const struct scope *scope)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct focus python = *scope->focus;
    struct function_table table;
    struct map lines = {0};

    if (python.frames == FRAMES_NATIVE || !scope_has_layer(scope, LAYER_PYTHON))
        return lines;
    python.frames = FRAMES_PYTHON;
    python.weighting = WEIGH_ON_CPU;
    functions_query(&table, &(struct scope){scope->model, scope->span, &python},
                    &(struct profile){.catalog = catalog}, BY_LINE);
    vec_each (row, &table.rows) {
        struct map_entry *entry = map_insert(&lines, catalog->functions.items[row->function].key);

        if (!entry->value)
            entry->value = row->line;
    }
    vec_free(&table.rows);
    return lines;
}

struct place_text hot_line_of(const struct map *lines, const struct function *function)
{
    struct place_text place;
    unsigned line = (unsigned)map_get(lines, function->key);

    snprintf(place.text, sizeof place.text, line ? "%.100s:%u" : "%.100s", function->library, line);
    return place;
}
