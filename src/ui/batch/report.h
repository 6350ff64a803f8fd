/* Figures that several formats give. */
#pragma once

#include "model/figures.h"

/* The share of stacks that are whole, joined or cut; NAN if there are none. */
double stacks_percent(const int64_t *health, enum health_value which);

/* "exact", "estimated" or "proc"; NULL if unknown. */
const char *accounting_name(const int64_t *health);

/* The threads in focus that ran, with their hot functions, busiest first. */
void running_threads_query(struct task_table *table, const struct scope *scope);
