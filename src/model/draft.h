/* An interval in the making: finds the row or sample that a figure belongs to. */
#pragma once

#include "base/map.h"
#include "model/interval.h"

struct draft {
    struct interval *interval;
    struct map rows[ENTITY_TABLE_COUNT];
    struct map samples;
};

/* Takes an empty interval. The draft may be zeroed, or used before. */
void draft_begin(struct draft *draft, struct interval *interval);

/* Frees the indexes, not the interval. */
void draft_fini(struct draft *draft);

/* The index of a row, added if new. */
size_t draft_row(struct draft *draft, enum entity entity, uint32_t id, int cpu);

/* A row's values, MISSING if it is new. Valid until the next row is added. */
int64_t *draft_values(struct draft *draft, enum entity entity, uint32_t id, int cpu);

/* Adds weight and count to the like sample, and returns its index. */
uint32_t draft_add_sample(struct draft *draft, const struct sample *sample);
