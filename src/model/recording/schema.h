/* Which parts of an update a recording holds, and how each field is written. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum coding {
    CODING_UNSIGNED,
    CODING_SIGNED,
    CODING_DELTA, /* unsigned, written as the difference from the row before */
    CODING_FLAG,
    CODING_VALUE, /* signed, or MISSING */
    CODING_TEXT,  /* an owned string, or NULL */
    CODING_CHARS, /* a string in an array */
    CODING_ARGS,  /* a process's args and args_size */
};

struct schema_column {
    enum coding coding;
    uint16_t offset;
    uint16_t size;
    uint16_t repeats; /* above 1, an array that makes so many columns */
};

/* The struct that holds a table. */
enum holder {
    IN_UPDATE,
    IN_MACHINE,
    IN_INTERVAL,
    HOLDER_COUNT,
};

struct schema_table {
    uint8_t tag;
    bool is_holder; /* its one row is the holder itself; otherwise it is a VEC at `offset` */
    enum holder holder;
    size_t offset;
    size_t row_size;
    const struct schema_column *columns; /* ends with one of size 0 */
};

/* From this tag on, a holder's table is an array of values, and left out if all are MISSING. */
#define FIRST_SPARSE_TAG 26

/* By rising tag. Ends with a tag of 0. */
extern const struct schema_table schema_tables[];

/* What every VEC looks like. Copy one in and out with memcpy(). */
struct schema_rows {
    char *items;
    size_t count;
    size_t capacity;
};
