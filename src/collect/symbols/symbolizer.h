/*
 * Gives frames their names, and annotates functions. All calls are on the collector's thread and
 * none waits: the reading is done by jobs (job.h), several at once and one for a DSO at a time.
 */
#pragma once

#include "collect/dso/dso.h"
#include "model/builder.h"
#include "model/feed.h"

struct symbolizer;

struct symbolizer *symbolizer_new(struct dsos *dsos, struct builder *builder);
void symbolizer_free(struct symbolizer *symbolizer);

/* Polls readable when symbolizer_collect() has something. */
int symbolizer_fd(const struct symbolizer *symbolizer);

/* Asks for the names of builder->unnamed, and empties it. Also looks for late JIT names. */
void symbolizer_submit(struct symbolizer *symbolizer);

/*
 * Moves the answers so far into the builder's update. True while more are to come. That ends
 * within seconds even if a file hangs, and then without a wake-up: poll with a timeout.
 */
bool symbolizer_collect(struct symbolizer *symbolizer);

/* Source lines, annotation and downloads. */
void symbolizer_request(struct symbolizer *symbolizer, const struct collect_request *request);
