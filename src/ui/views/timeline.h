/* The Timeline view's state, shared by its keys (timeline.c) and its picture (timeline_draw.c). */
#pragma once

#include "model/query/lanes.h"
#include "ui/views/view.h"
#include "ui/widgets/cursor.h"

struct timeline {
    uint64_t stamp;
    struct lanes lanes;

    struct cursor cursor;    /* among the lanes */
    uint64_t chosen_ns;      /* the cursor's moment, while the window holds it */
    uint64_t zoomed_cell_ns; /* 0 for the whole window */
    struct stretch ranked;   /* what was in view when the threads were sorted by CPU */

    /* As last drawn. */
    uint64_t time_ns; /* the cursor's moment */
    uint64_t left_ns; /* where the first cell starts */
    uint64_t cell_ns;
    struct rect area; /* the lanes with their labels */
    struct rect plot;
    int column; /* the cursor's, in the plot */
    int lane_height;
};

void timeline_draw_axis(const struct timeline *timeline, struct pen pen);
void timeline_draw_lane(const struct timeline *timeline, struct canvas *canvas, size_t index);

/* Takes its room off the right of the line. */
void timeline_draw_legend(const struct lanes *lanes, struct pen *line);
void timeline_draw_details(const struct timeline *timeline, struct span span, struct canvas *canvas,
                           struct rect area);
