/*
 * Gives frames their names, and annotates functions. All calls are on the collector's thread and
 * none waits: the reading is done by jobs (job.h), several at once and one for an image at a time.
 */
#pragma once

#include "collect/dso/dso.h"
#include "model/builder.h"
#include "model/feed.h"

struct namer;

struct namer *namer_new(struct images *images, struct builder *builder);
void namer_free(struct namer *namer);

/* Polls readable when namer_collect() has something. */
int namer_fd(const struct namer *namer);

/* Asks for the names of builder->unnamed, and empties it. Also looks for late JIT names. */
void namer_submit(struct namer *namer);

/*
 * Moves the answers so far into the builder's update. True while more are to come. That ends
 * within seconds even if a file hangs, and then without a wake-up: poll with a timeout.
 */
bool namer_collect(struct namer *namer);

/* Source lines and annotation. */
void namer_wish(struct namer *namer, const struct wishes *wishes);
