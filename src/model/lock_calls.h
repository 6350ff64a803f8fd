/*
 * Many runtimes build their locks on conditions or semaphores, which the kernel cannot tell from
 * an idle wait. The functions that the wait is called from can, once they have names.
 */
#pragma once

#include "model/catalog.h"

/* What a "[condition]" under that path of callers is: `condition` itself, or another function. */
uint32_t lock_calls_refine(struct catalog *catalog, uint32_t callers, uint32_t condition);
