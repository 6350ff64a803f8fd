/* A change against the baseline, as a cell. What sampling noise could explain shows as "≈". */
#pragma once

#include "model/query/compare.h"
#include "ui/widgets/canvas.h"

#define SHARE_CHANGE_WIDTH 6
#define COST_CHANGE_WIDTH 10
#define SHARE_CHANGE_HELP \
    "the change in share since the baseline, in points; ≈ if sampling noise could explain it"
#define COST_CHANGE_HELP "the change in absolute cost a second since the baseline"

/* Both give 0 for noise. */
double share_change(struct change change);
double cost_change(struct change change);

/* Both fill the pen's room. */
void draw_share_change(struct pen *pen, double points);
void draw_cost_change(struct pen *pen, double rate, struct unit unit);
