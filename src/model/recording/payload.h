/* An update as bytes, before compression, and back. */
#pragma once

#include "model/update.h"

/* The memory that one decoded update may take. */
#define PAYLOAD_MEMORY_LIMIT ((size_t)256 << 20)

struct bytes {
    VEC(uint8_t) data;
};

#define VARINT_ROOM 10

static inline void bytes_add_varint(struct bytes *out, uint64_t number)
{
    vec_reserve(&out->data, out->data.count + VARINT_ROOM);

    uint8_t *at = out->data.items + out->data.count;

    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    out->data.count = (size_t)(at - out->data.items);
}

static inline void bytes_add(struct bytes *out, const void *bytes, size_t size)
{
    vec_reserve(&out->data, out->data.count + size);
    if (size)
        memcpy(out->data.items + out->data.count, bytes, size);
    out->data.count += size;
}

/* What an update takes in memory once it is decoded. */
struct payload_cost {
    size_t bytes;
    size_t definition_bytes; /* the part that a reader keeps until the ids are reset */
};

/* Replaces the contents of `out`. An annotation is left out. */
struct payload_cost payload_encode(struct bytes *out, const struct update *update);

struct payload_decoding {
    uint64_t skips_until_ns;  /* an interval that has ended by then gets only its times */
    struct payload_cost cost; /* set by the call */
    const char *fault;        /* likewise: what is wrong, to follow "it has" */
};

/* Trusts nothing, and gives NULL for a fault. Ids are left to the importer to check. */
struct update *payload_decode(const uint8_t *bytes, size_t size, struct payload_decoding *decoding);
