/* The Flame view's state, shared by its keys (flame.c) and its picture (flame_draw.c). */
#pragma once

#include "model/query/call_tree.h"
#include "ui/views/view.h"

/* A frame on the screen. */
struct box {
    uint32_t node;
    int depth;
    int x; /* from the graph's left edge */
    int width;
    bool is_crowd; /* stands for all the siblings too narrow to draw; `node` is their heaviest */
};

struct flame {
    bool is_inverted;
    struct call_path zoom_path;
    struct call_path cursor_path; /* may lead on below the cursor, to where it came from */
    size_t cursor_depth;
    bool has_moved; /* until then, the cursor rests where the graph first forks */
    int top;        /* the first depth in view */

    /* Under the stamp. */
    uint64_t stamp;
    struct call_tree tree;
    char *search;      /* that the next two are for */
    VEC(bool) matches; /* by function */
    uint64_t matched_weight;

    /* As last drawn. */
    uint32_t zoom;
    uint32_t cursor;
    VEC(struct box) boxes; /* by depth, then from left to right */
    struct rect graph;
};

/* Fills in the boxes. The zoomed frame and its callers take the whole width. */
void flame_lay_out(struct flame *flame);

/* The node's box, or the crowd that hides it. There is always one. */
const struct box *flame_box_of(const struct flame *flame, uint32_t node);

#define FLAME_DETAIL_LINES 2

void flame_draw_graph(struct flame *flame, struct canvas *canvas);
void flame_draw_details(struct flame *flame, struct canvas *canvas, struct rect area);
