/* Reads numbers from bytes that are not trusted, at any alignment. Past the end all are zero. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool overran; /* a read has gone past the end */
};

/* Takes the next `size` bytes as a cursor of their own, which is empty once this one overran. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
    struct cursor part = {.at = cursor->at};

    cursor->overran |= size > cursor->left;
    if (!cursor->overran) {
        part.left = size;
        cursor->at += size;
        cursor->left -= size;
    }
    return part;
}

static inline void cursor_copy(struct cursor *cursor, void *into, size_t size)
{
    struct cursor part = cursor_part(cursor, size);

    memset(into, 0, size);
    if (part.left)
        memcpy(into, part.at, size);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    uint32_t number;

    cursor_copy(cursor, &number, sizeof number);
    return number;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    uint64_t number;

    cursor_copy(cursor, &number, sizeof number);
    return number;
}

/* Unsigned LEB128. One of over ten bytes counts as overrunning. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64 && cursor->left; shift += 7) {
        uint8_t byte = *cursor->at++;

        cursor->left--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    cursor->overran = true;
    return 0;
}

/* What lies from an offset on. */
static inline struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
    return offset < cursor.left
               ? (struct cursor){.at = cursor.at + offset, .left = cursor.left - offset}
               : (struct cursor){.at = cursor.at};
}

/* The little-endian number of up to 8 bytes at an offset. */
static inline uint64_t cursor_number_at(struct cursor cursor, uint64_t offset, size_t size)
{
    uint64_t number = 0;

    cursor = cursor_from(cursor, offset);
    cursor_copy(&cursor, &number, size);
    return number;
}
