/*
 * Bounds what very deep stacks cost. Each frame of a new stack is an entry of the catalog and a
 * node of every profile, so once there are too many deep entries, a producer's stacks wait outside
 * the catalog until a sample needs them. One that is deep and mostly new is then shortened to its
 * innermost frames, under MARK_TRUNCATED.
 */
#pragma once

#include "model/import.h"

#define DEEP_ENTRY_LIMIT 150000
#define SHORTENED_DEPTH 32

/* Whether the stack now waits, in which case the caller binds its id to 0. Its ids are valid. */
bool deep_stacks_defer(struct importer *importer, const struct catalog *catalog,
                       const struct stack *stack);

/*
 * The catalog's id for a sample's waiting stack, or 0 if it is deeper than STACK_DEPTH_LIMIT. A
 * sample whose stack is shortened is counted in `health`.
 */
uint32_t deep_stacks_resolve(struct importer *importer, struct catalog *catalog,
                             const struct sample *sample, int64_t health[HEALTH_VALUE_COUNT]);

/* What to tell the user once a stack has been shortened. */
extern const char deep_stacks_notice[];
