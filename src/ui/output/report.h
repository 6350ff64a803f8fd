/* Figures that several formats give. */
#pragma once

#include "model/query/profile.h"
#include "ui/present/columns.h"
#include "ui/present/config.h"

#include <jansson.h>

/* A node's exported name, and its chain from the outermost frame. */
json_t *json_name(const struct profile *profile, uint32_t node);
json_t *json_chain(const struct profile *profile, uint32_t node);

/* The share of stacks that are whole, joined or truncated; NAN if there are none. */
double stacks_percent(const int64_t *health, enum health_value which);

/* "exact", "estimated" or "proc"; NULL if unknown. */
const char *accounting_name(const int64_t *health);

/* The machine's and the health values of one interval. */
struct row_values interval_values(const struct interval *interval);

/* The counter columns that --screen and -e ask for. */
struct counter_choice counter_choice_of(const struct ui_config *config);

/* The threads in focus that ran, with their hot functions, in the order that -s asks for. */
struct thread_report {
    struct task_table table;
    struct columns columns;
    struct table_context context; /* points to the table, so a report must not be moved */
};

void thread_report_query(struct thread_report *report, const struct scope *scope,
                         const struct ui_config *config);
void thread_report_fini(struct thread_report *report);
