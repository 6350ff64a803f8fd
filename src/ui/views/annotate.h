/* The Annotation view's state, shared by its keys (annotate.c) and its picture (annotate_draw.c).
 */
#pragma once

#include "model/query/listing.h"
#include "ui/views/view.h"
#include "ui/widgets/cursor.h"

struct listing_pane {
    const struct listing_rows *rows;
    struct cursor cursor;
};

struct annotate {
    uint64_t stamp;
    struct listing listing;
    double percent; /* of all in focus, in the function itself */

    struct listing_pane source;
    struct listing_pane code;
    bool is_in_code; /* the other pane follows */
    bool has_moved;
};

struct list listing_pane_list(const struct listing_pane *pane);

/* The row under its cursor; NULL if the pane is empty. */
const struct listing_row *listing_pane_row(const struct listing_pane *pane);

struct listing_pane *annotate_active_pane(struct annotate *view);

/* Takes its lines, and those of any warning, off the top of the area. */
void annotate_draw_title(const struct ui *ui, const struct annotate *view, struct canvas *canvas,
                         struct rect *area);

/* Splits the source's area between the panes that have rows, and titles the second. */
void annotate_split(const struct listing *listing, struct canvas *canvas, struct rect *source,
                    struct rect *code);

void annotate_draw_pane(const struct ui *ui, struct annotate *view, const struct listing_pane *pane,
                        struct canvas *canvas);
void annotate_draw_details(struct annotate *view, struct pen pen);
