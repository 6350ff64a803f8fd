/* A row's verdict: the largest of the four top-down shares. */
#pragma once

#include "model/query/screens.h"

#define VERDICT_SHARES 4

/* It lasts until the model's next update. */
struct bound_verdict {
    struct bound_metric shares[VERDICT_SHARES];
};

/* Whether the screen, which may be NULL, shows all four. With a NULL catalog it tells only that. */
bool verdict_bind(struct bound_verdict *bound, const struct counter_screen *screen,
                  const struct catalog *catalog);

/*
 * "front end", "back end", "speculation" or "retiring", and that share, which is as exact as the
 * worst of the four. NULL and NAN if any is missing, or all are zero.
 */
const char *verdict_evaluate(const struct bound_verdict *bound, const struct row_values *row,
                             struct total *share);
