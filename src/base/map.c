/* Open addressing with linear probing. */
#include "base/map.h"

#include "base/alloc.h"
#include "base/hash.h"

static size_t home_of(const struct map *map, uint64_t key)
{
    return hash_mix(key) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key)
{
    size_t at = home_of(map, key);

    while (map->slots[at].key != key && map->slots[at].key != 0)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static void grow(struct map *map)
{
    struct map old = *map;

    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = xcalloc(map->capacity + 1, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *probe(map, old.slots[i].key) = old.slots[i];
    if (old.capacity)
        map->slots[map->capacity] = old.slots[old.capacity];
    free(old.slots);
}

struct map_entry *map_find(const struct map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    if (!key)
        return map->has_zero ? &map->slots[map->capacity] : NULL;

    struct map_entry *entry = probe(map, key);

    return entry->key ? entry : NULL;
}

struct map_entry *map_insert(struct map *map, uint64_t key)
{
    if (map->count * 10 >= map->capacity * 7)
        grow(map);

    struct map_entry *entry = key ? probe(map, key) : &map->slots[map->capacity];

    if (key ? !entry->key : !map->has_zero) {
        *entry = (struct map_entry){.key = key};
        map->has_zero |= !key;
        map->count++;
    }
    return entry;
}

void map_remove(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);

    if (!entry)
        return;
    map->count--;
    if (!key) {
        map->has_zero = false;
        return;
    }

    /* Pull later entries of the run into the hole, so that probing never stops short. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->slots);

    for (size_t at = (hole + 1) & mask; map->slots[at].key; at = (at + 1) & mask) {
        if (((at - home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].key = 0;
}

void map_clear(struct map *map)
{
    if (map->count)
        memset(map->slots, 0, map_bytes(map));
    map->count = 0;
    map->has_zero = false;
}

void map_fini(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

size_t map_bytes(const struct map *map)
{
    return map->capacity * sizeof *map->slots;
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry)
{
    size_t at = entry ? (size_t)(entry - map->slots) + 1 : 0;

    while (at < map->capacity && !map->slots[at].key)
        at++;
    return at < map->capacity || (at == map->capacity && map->has_zero) ? &map->slots[at] : NULL;
}
