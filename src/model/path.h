/* Stacks as paths of functions, worked out on demand and kept in the catalog. */
#pragma once

#include "model/catalog.h"
#include "model/interval.h"

uint32_t catalog_trace_path(struct catalog *catalog, uint32_t stack);

/* May grow the catalog's paths and functions. */
static inline uint32_t catalog_path(struct catalog *catalog, uint32_t stack)
{
    uint32_t path = catalog->stacks.items[stack].path;

    return path ? path : catalog_trace_path(catalog, stack);
}

static inline const struct function *path_function(const struct catalog *catalog, uint32_t path)
{
    return &catalog->functions.items[catalog->paths.items[path].function];
}

/* The path of `function` called from `parent`. */
uint32_t catalog_add_path(struct catalog *catalog, uint32_t parent, uint32_t function);

/* Whether every frame of the interval has its name. */
bool catalog_has_names(struct catalog *catalog, const struct interval *interval);

/* What a "[condition]" under that path of callers is: `condition` itself, or another function. */
uint32_t lock_calls_refine(struct catalog *catalog, uint32_t callers, uint32_t condition);
