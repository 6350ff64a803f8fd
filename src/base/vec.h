/* Growable arrays. A zeroed one is empty; growing moves the items. */
#pragma once

#include "base/alloc.h"

#include <string.h>

#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t *capacity, size_t wanted,
                                                size_t item_size);

#define vec_reserve(vec, wanted)                 \
    ((vec)->items && (wanted) <= (vec)->capacity \
         ? (void)0                               \
         : (void)((vec)->items =                 \
                      vec_grow((vec)->items, &(vec)->capacity, wanted, sizeof *(vec)->items)))

/* The value may read the vec, but must not grow it. */
#define vec_push(vec, ...)                                                           \
    (vec_reserve(vec, (vec)->count + 1), (vec)->items[(vec)->count] = (__VA_ARGS__), \
     (void)(vec)->count++)

/* Sets the count; added items are zero. */
#define vec_resize(vec, wanted)                                      \
    do {                                                             \
        size_t wanted_ = (wanted);                                   \
        vec_reserve(vec, wanted_);                                   \
        if (wanted_ > (vec)->count)                                  \
            memset((vec)->items + (vec)->count, 0,                   \
                   (wanted_ - (vec)->count) * sizeof *(vec)->items); \
        (vec)->count = wanted_;                                      \
    } while (0)

/* Gives back the unused capacity. */
#define vec_trim(vec)                                                                             \
    ((vec)->count < (vec)->capacity                                                               \
         ? (void)((vec)->capacity = (vec)->count,                                                 \
                  (vec)->items = xreallocarray((vec)->items, (vec)->count, sizeof *(vec)->items)) \
         : (void)0)

/* Makes a new vec with the items of another. */
#define vec_copy(to, from)                                                        \
    ((to)->items = xmemdup((from)->items, (from)->count * sizeof *(from)->items), \
     (void)((to)->count = (to)->capacity = (from)->count))

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])
#define vec_bytes(vec) ((vec)->capacity * sizeof *(vec)->items)
#define vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof *(vec)))
#define vec_sort(vec, compare) \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)
#define vec_each(item, vec)                                                                      \
    for (typeof(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; \
         item++)

/* -1, 0 or 1, for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
