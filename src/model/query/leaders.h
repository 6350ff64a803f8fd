/* The heaviest of anything for each row of a table of tasks. */
#pragma once

#include "model/query/tables.h"

struct leader {
    uint32_t item; /* the caller's id for it; 0 if the row has nothing */
    uint64_t key;
    uint64_t weight;
    uint64_t total; /* of all that the row has */
};

/* Zeroed, it is empty. */
struct leaders {
    struct map weights; /* by row and key */
    struct map places;  /* index + 1, by row key */
    VEC(struct leader) list;
};

/* Adds a weight in each row that the thread counts in. Of equals, the lower key leads. */
void leaders_add(struct leaders *leaders, const struct catalog *catalog,
                 enum task_grouping grouping, uint32_t thread, struct leader more);
struct leader leader_of(const struct leaders *leaders, uint64_t row_key);
void leaders_fini(struct leaders *leaders);
