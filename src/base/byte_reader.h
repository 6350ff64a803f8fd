/* Reads numbers from bytes that are not trusted, at any alignment. Past the end all are zero. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct byte_reader {
    const uint8_t *at;
    size_t left;
    bool overran; /* a read has gone past the end */
};

/* Takes the next `size` bytes as a cursor of their own, which is empty once this one overran. */
static inline struct byte_reader reader_part(struct byte_reader *reader, uint64_t size)
{
    struct byte_reader part = {.at = reader->at};

    reader->overran |= size > reader->left;
    if (!reader->overran) {
        part.left = size;
        reader->at += size;
        reader->left -= size;
    }
    return part;
}

static inline void reader_copy(struct byte_reader *reader, void *into, size_t size)
{
    struct byte_reader part = reader_part(reader, size);

    memset(into, 0, size);
    if (part.left)
        memcpy(into, part.at, size);
}

static inline uint32_t reader_u32(struct byte_reader *reader)
{
    uint32_t number;

    reader_copy(reader, &number, sizeof number);
    return number;
}

static inline uint64_t reader_u64(struct byte_reader *reader)
{
    uint64_t number;

    reader_copy(reader, &number, sizeof number);
    return number;
}

/* Unsigned LEB128. One of over ten bytes counts as overrunning. */
static inline uint64_t reader_varint(struct byte_reader *reader)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64 && reader->left; shift += 7) {
        uint8_t byte = *reader->at++;

        reader->left--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    reader->overran = true;
    return 0;
}

/* What lies from an offset on. */
static inline struct byte_reader reader_from(struct byte_reader reader, uint64_t offset)
{
    return offset < reader.left
               ? (struct byte_reader){.at = reader.at + offset, .left = reader.left - offset}
               : (struct byte_reader){.at = reader.at};
}

/* The little-endian number of up to 8 bytes at an offset. */
static inline uint64_t reader_number_at(struct byte_reader reader, uint64_t offset, size_t size)
{
    uint64_t number = 0;

    reader = reader_from(reader, offset);
    reader_copy(&reader, &number, size);
    return number;
}
