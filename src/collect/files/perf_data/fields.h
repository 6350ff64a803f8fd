/* Reads fields from bytes of any alignment. Past the end all are zero, and `overran` is set. */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct fields {
    const uint8_t *at;
    size_t left;
    bool overran;
};

/* The next `size` bytes as fields of their own. */
static inline struct fields fields_part(struct fields *fields, uint64_t size)
{
    struct fields part = {.at = fields->at};

    fields->overran |= size > fields->left;
    if (!fields->overran) {
        part.left = size;
        fields->at += size;
        fields->left -= size;
    }
    return part;
}

static inline void fields_copy(struct fields *fields, void *into, size_t size)
{
    struct fields part = fields_part(fields, size);

    memcpy(memset(into, 0, size), part.at, part.left);
}

static inline uint32_t fields_u32(struct fields *fields)
{
    uint32_t number;

    fields_copy(fields, &number, sizeof number);
    return number;
}

static inline uint64_t fields_u64(struct fields *fields)
{
    uint64_t number;

    fields_copy(fields, &number, sizeof number);
    return number;
}

/* All that is left, up to a NUL. The caller frees it. */
static inline char *fields_text(struct fields fields)
{
    return must(strndup((const char *)fields.at, fields.left));
}

/* Text that follows its padded length. The caller frees it. */
static inline char *fields_string(struct fields *fields)
{
    return fields_text(fields_part(fields, fields_u32(fields)));
}
