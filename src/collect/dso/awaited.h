/* Files whose file system has not answered in time. Sampling goes on, and they are asked again. */
#pragma once

#include "collect/dso/dso_id.h"

/* Until its file comes, the DSO has none, and its frames are offsets. */
void dso_await(struct dsos *dsos, struct dso *dso, struct dso_id *dso_id,
               const struct search_hints *where);

/* Forgets them all. */
void dsos_give_up(struct dsos *dsos);
