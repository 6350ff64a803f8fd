/* Rows that a query adds as their keys first come. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

/* The vec's item for a key; a new key gets the last argument. `places` holds each index + 1. */
#define keyed_item(vec, places, key, ...)                   \
    ({                                                      \
        struct map_entry *place_ = map_insert(places, key); \
        if (!place_->value) {                               \
            vec_push(vec, __VA_ARGS__);                     \
            place_->value = (vec)->count;                   \
        }                                                   \
        &(vec)->items[place_->value - 1];                   \
    })
