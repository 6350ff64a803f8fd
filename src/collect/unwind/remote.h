/* libunwind over a stack copy, for the frames whose tables hold DWARF expressions. */
#pragma once

#include "collect/dso/maps.h"
#include "collect/unwind/registers.h"

struct remote;

struct remote *remote_new(void);
void remote_free(struct remote *remote);

enum remote_result {
    REMOTE_FAILED,
    REMOTE_STEPPED,
    REMOTE_OUTERMOST,
};

/* One step from the frame at `address` in `mapping`. Changes `registers` only if it stepped. */
enum remote_result remote_step(struct remote *remote, const struct mapping *mapping,
                               uint64_t address, struct registers *registers,
                               struct stack_copy *stack);

/* Where the function that holds the address begins; 0 if the tables do not say. */
uint64_t remote_function_start(struct remote *remote, const struct mapping *mapping,
                               uint64_t address);
