/* Where in each Python function most of its own samples fell, to show beside its name. */
#pragma once

#include "model/query/focus.h"

/* A line number by function key. Free with map_fini(). */
struct map hot_lines_query(const struct scope *scope);

struct place_text {
    char text[128];
};

/* "app.py:12", or the function's file alone if it has no such line. */
struct place_text hot_line_of(const struct map *lines, const struct function *function);
