/* The parts of model/query/screens.h that its own files share. */
#pragma once

#include "model/query/screens.h"

void counter_screen_fini(struct counter_screen *screen);

/* Takes the metric. One that replaces another moves into its place, so that screens follow. */
void screens_put_metric(struct screens *screens, struct metric *metric);

/* Takes the screen's contents. */
void screens_put(struct screens *screens, struct counter_screen screen);
