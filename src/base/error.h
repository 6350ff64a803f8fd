/* A failure on its way to the user: the cause, the offending value and the fix. */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>

struct error {
    char text[1024];
    bool is_usage; /* the call was wrong: exit status 2 */
};

/* Both return -1, so that a caller can `return error_set(...)`. */
int error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
int error_usage(struct error *error, const char *format, ...) PRINTF_LIKE(2);
