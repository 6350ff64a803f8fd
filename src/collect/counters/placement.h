/* Puts a plan's hardware events into groups, by trying what the PMU really runs. */
#pragma once

#include "collect/counters/plan.h"

void placement_join(struct plan *plan, size_t group, size_t native);

/* Whether the native gets a counter at all, beside the sampled event. */
bool placement_fits_alone(const struct plan *plan, const struct native *native);

/* Keeps one PMU's natives together where they fit: in `home`, or the first group that has room. */
void placement_add(struct plan *plan, const struct plan_group *wanted, size_t home);

/* Moves the second half of a group into a new one, if it can be divided. */
void placement_halve(struct plan *plan, size_t group);
