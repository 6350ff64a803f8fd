/* Output without a screen. */
#pragma once

#include "base/error.h"
#include "ui/present/config.h"

struct batch;

/* Checks the format and the sort key and opens the output, before anything is collected. */
struct batch *batch_open(const struct ui_config *config, struct error *error);

/* Once `fd` polls readable, batch_run() writes what it has, named or not, and returns. */
void batch_set_deadline(struct batch *batch, int fd);

/* Writes what the feed brings until it ends, asking it to once quit_fd is readable. 0 or -1. */
int batch_run(struct batch *batch, struct feed *feed, struct error *error);

void batch_close(struct batch *batch);
