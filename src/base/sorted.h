/* Binary search by address. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline size_t count_up_to(const void *items, size_t count, size_t item_size, size_t field_at,
                                 uint64_t limit)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;
        uint64_t value;

        memcpy(&value, (const char *)items + middle * item_size + field_at, sizeof value);
        if (value <= limit)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* In a VEC sorted by a uint64_t field: how many items have it at or below `limit`. */
#define COUNT_UP_TO(vec, field, limit)                            \
    count_up_to((vec)->items, (vec)->count, sizeof *(vec)->items, \
                offsetof(typeof(*(vec)->items), field), limit)
