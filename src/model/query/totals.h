/* Adds up values over a span, for the tables of tables.h. */
#pragma once

#include "model/draft.h"
#include "model/query/tables.h"

/* Each CPU's, process's or cgroup's values, merged over the span. */
struct draft members_over(struct span span, enum entity entity);
void members_fini(struct draft *members);
