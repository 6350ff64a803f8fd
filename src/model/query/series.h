/* Load over time, for sparklines and the history strip. */
#pragma once

#include "model/query/tables.h"

/*
 * Each fills `points` values for each key, oldest first, in equal steps of time over the scope's
 * span. A value is a percentage of one CPU (for a group of CPUs, of all of them), or NAN where
 * nothing was measured.
 */
void series_of_tasks(const struct scope *scope, enum task_grouping grouping, const uint64_t *keys,
                     size_t key_count, size_t points, float *values);
void series_of_cpus(const struct scope *scope, enum cpu_grouping grouping, const uint64_t *groups,
                    size_t group_count, size_t points, float *values);

/* All threads in focus together. A step shows its busiest interval, so that a spike stays seen. */
void series_of_focus(const struct scope *scope, size_t points, float *values);
