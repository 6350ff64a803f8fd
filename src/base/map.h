/* A hash table from 64-bit keys to a number or a pointer. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    union {
        uint64_t value;
        void *pointer;
    };
};

struct map {
    struct map_entry *slots; /* key 0 marks a free slot; the key itself lives in slots[capacity] */
    size_t capacity;
    size_t count;
    bool has_zero;
};

/* Entries move on any insertion or removal. */
struct map_entry *map_find(const struct map *map, uint64_t key);

/* Finds the entry, or adds it with value 0. */
struct map_entry *map_insert(struct map *map, uint64_t key);

void map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_fini(struct map *map);
size_t map_bytes(const struct map *map);

/* The entry after `entry`, or the first for NULL. The map must not change meanwhile. */
struct map_entry *map_next(const struct map *map, struct map_entry *entry);

#define map_each(entry, map) \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))

/* 0 when absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    const struct map_entry *entry = map_find(map, key);

    return entry ? entry->value : 0;
}

/* NULL when absent. */
static inline void *map_pointer(const struct map *map, uint64_t key)
{
    const struct map_entry *entry = map_find(map, key);

    return entry ? entry->pointer : NULL;
}
