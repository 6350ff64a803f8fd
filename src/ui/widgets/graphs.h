/* Figures as pictures. A NAN draws nothing. */
#pragma once

#include "ui/widgets/theme.h"

/* Fills a fraction of `width` cells, in eighths of a cell. */
void draw_bar(struct pen *pen, struct style style, double fraction, int width);

/* A bar that heats up along its length, on a faint track. */
void draw_meter(struct pen *pen, double fraction, int width);

/* A cell for each value; `full` fills the cell. */
void draw_sparkline(struct pen *pen, const float *values, int count, double full);

/* The same over several lines: a value for each of the area's columns. */
void draw_graph(struct canvas *canvas, struct rect area, const float *values, double full);
