#include "base/numbering.h"

#include "base/hash.h"

static uint32_t tag_of(const struct numbering *numbering, uint64_t hash)
{
    return (uint32_t)(hash >> 32) & ~numbering->mask;
}

/* The key's slot, or the free one where it belongs. */
static uint32_t *slot_of(const struct numbering *numbering, uint64_t key, uint64_t hash)
{
    uint32_t mask = numbering->mask;
    uint32_t tag = tag_of(numbering, hash);

    for (uint32_t at = (uint32_t)hash & mask;; at = (at + 1) & mask) {
        uint32_t slot = numbering->slots[at];

        if (!slot || ((slot & ~mask) == tag && numbering->keys.items[(slot & mask) - 1] == key))
            return &numbering->slots[at];
    }
}

static void grow(struct numbering *numbering)
{
    numbering->mask = numbering->mask * 2 + 1 > 15 ? numbering->mask * 2 + 1 : 15;
    free(numbering->slots);
    numbering->slots = xcalloc(numbering->mask + (size_t)1, sizeof *numbering->slots);
    for (uint32_t i = 0; i < numbering->keys.count; i++) {
        uint64_t key = numbering->keys.items[i];
        uint64_t hash = hash_mix(key);

        *slot_of(numbering, key, hash) = tag_of(numbering, hash) | (i + 1);
    }
}

uint32_t numbering_find(const struct numbering *numbering, uint64_t key)
{
    return numbering->slots ? *slot_of(numbering, key, hash_mix(key)) & numbering->mask : 0;
}

void numbering_prefetch(const struct numbering *numbering, uint64_t key)
{
    if (numbering->slots)
        __builtin_prefetch(&numbering->slots[hash_mix(key) & numbering->mask]);
}

uint32_t numbering_claim(struct numbering *numbering, uint64_t key)
{
    if (numbering->keys.count >= numbering->mask / 4 * 3)
        grow(numbering);

    uint64_t hash = hash_mix(key);
    uint32_t *slot = slot_of(numbering, key, hash);

    if (!*slot) {
        vec_push(&numbering->keys, key);
        *slot = tag_of(numbering, hash) | (uint32_t)numbering->keys.count;
    }
    return *slot & numbering->mask;
}

void numbering_fini(struct numbering *numbering)
{
    vec_free(&numbering->keys);
    free(numbering->slots);
    *numbering = (struct numbering){0};
}

size_t numbering_bytes(const struct numbering *numbering)
{
    return vec_bytes(&numbering->keys) + numbering->mask * sizeof *numbering->slots;
}
