/* Rows under sortable columns, of which as many are shown as there is room for. */
#pragma once

#include "ui/present/columns.h"
#include "ui/widgets/cursor.h"
#include "ui/widgets/page.h"

struct table_slot {
    bool is_empty;
    int x;
    int width; /* 0 if it is not shown */
};

/* Zeroed at first. For each query its view sets the first six members and calls table_load(). */
struct table_widget {
    struct columns columns;
    struct table_context
        context; /* its `view` must point at this widget, the first member of the view */
    struct rows rows;
    uint64_t (*key)(const void *row);
    bool (*matches)(struct table_context *context, const void *row,
                    const char *search); /* beyond its text */
    size_t (*series)(struct table_context *context, const uint64_t *keys, size_t count,
                     size_t points,
                     float *values); /* for table_history; gives how many points it used */

    uint64_t stamp;  /* for the view; set to 0 when the rows must be loaded again */
    char chosen[64]; /* the key of the column that the user sorts by, or "" */
    bool is_inverted;
    const struct column *sort;
    struct cursor cursor;
    VEC(struct table_slot) slots;
    struct rect header;
    size_t most_rows;

    uint64_t series_stamp;
    size_t points;
    VEC(float) values;
};

/* Each row's load over time. */
extern const struct column table_history;

/* Sorts the rows, by `usual` unless another column is chosen. */
void table_load(struct table_widget *table, const char *usual);

void table_choose_sort(struct table_widget *table, const char *key);
void table_draw(struct table_widget *table, struct canvas *canvas, struct rect area,
                const char *search, const char *if_empty);

/* Takes what moves the cursor or changes the sort. */
bool table_handle(struct table_widget *table, const struct key_input *input, const char *search);

/* The row under the cursor, or NULL. */
const void *table_row(const struct table_widget *table);

/* For view.lines. It grows in steps and never shrinks, so that the screen keeps still. */
int table_lines(const void *table);

void table_explain(const void *state, struct page *page);
void table_fini(struct table_widget *table);
