/*
 * Numbers 64-bit keys from 1, in the order in which they first come. A zeroed one is empty.
 * It takes half the memory of a map, and keys that came early, which are mostly the ones that
 * recur, lie together in the cache.
 */
#pragma once

#include "base/vec.h"

#include <stdint.h>

struct numbering {
    VEC(uint64_t) keys; /* by number minus one */
    uint32_t *slots;    /* a number in the bits of `mask`, and more of its key's hash above */
    uint32_t mask;
};

/* 0 if the key has none. */
uint32_t numbering_find(const struct numbering *numbering, uint64_t key);

/* Starts to fetch what a look-up of the key will read. */
void numbering_prefetch(const struct numbering *numbering, uint64_t key);

/* The key's number. A new one is keys.count. */
uint32_t numbering_claim(struct numbering *numbering, uint64_t key);

void numbering_fini(struct numbering *numbering);
size_t numbering_bytes(const struct numbering *numbering);
