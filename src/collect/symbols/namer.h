/* Gives frames their names. */
#pragma once

#include "collect/builder.h"
#include "collect/symbols/image.h"
#include "model/feed.h"

struct namer;

struct namer *namer_new(struct images *images, struct builder *builder);
void namer_free(struct namer *namer);

/* Polls readable when namer_collect() has something. -1 if it never has to wait. */
int namer_fd(const struct namer *namer);

/* Asks for the names of builder->unnamed, and empties it. */
void namer_submit(struct namer *namer);

/* Moves the answers so far into the builder's update. True while more are to come. */
bool namer_collect(struct namer *namer);

/* Source lines and annotation. */
void namer_wish(struct namer *namer, const struct wishes *wishes);

/* What the namer keeps in an image. For image.c. */
void naming_free(struct naming *naming);
