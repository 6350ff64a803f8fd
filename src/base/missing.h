/* Integers that may not have been measured. */
#pragma once

#include <stdint.h>

#define MISSING INT64_MIN

/* Adds to a value that may be MISSING. Saturates, as a recording may hold anything. */
static inline void value_add(int64_t *value, int64_t amount)
{
    if (amount == MISSING)
        return;
    if (*value == MISSING)
        *value = amount;
    else if (__builtin_add_overflow(*value, amount, value))
        *value = INT64_MAX;
}
