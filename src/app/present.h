/* Chooses between the screen and batch output, for any feed. */
#pragma once

#include "app/options.h"

struct presenter {
    struct options *options;
    struct batch *batch; /* NULL for the screen */
};

/*
 * Watches for signals, settles the options' defaults, loads the counter screens and opens the batch
 * output, so that a mistake is found before anything starts. 0 or -1; close it either way.
 */
int presenter_open(struct presenter *presenter, struct options *options, struct error *error);

/* The caller closes the feed afterwards. 0 or -1. */
int presenter_run(struct presenter *presenter, struct feed *feed, struct error *error);

void presenter_close(struct presenter *presenter);
