/* A code object's table of lines, in the three forms that it has had. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct line_table {
    uint8_t *bytes;
    size_t size;
    int32_t first_line;
};

/* The line of the instruction at that byte of the bytecode, or else of the nearest before. */
uint32_t line_at(const struct line_table *table, int minor, uint64_t position);
