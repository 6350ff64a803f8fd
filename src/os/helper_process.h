/* What the two sides of os/helper.h share. */
#pragma once

#include "os/helper.h"

/*
 * A request's word is its function, which a fork has at the same address. A reply's is the result,
 * or this while the function is still at work.
 */
#define HELPER_PROGRESS INT64_MAX

/* A socket to a new thread of the helper's, or -errno: -ESRCH if there is no helper. */
int helper_connect(void);
