/* Counts exited threads that did little by their name, so that they take one row between them. */
#pragma once

#include "model/catalog.h"
#include "model/history.h"

/* Adds the keys of the threads that exited in the span, but for the `spared` busiest. */
void brief_threads_find(struct map *brief, const struct catalog *catalog, struct span span,
                        size_t spared);

bool brief_threads_are_in(const struct map *brief, const struct catalog *catalog,
                          const struct interval *interval);

/* Like span_merge(), and no total changes. The span's own intervals are spoilt. */
struct interval *brief_threads_merge(const struct map *brief, struct catalog *catalog,
                                     struct span span);
