/* The formats are described in CPython's Objects/lnotab_notes.txt and Objects/locations.md. */
#include "collect/samplers/python/lines.h"

#include <stdbool.h>

enum {
    NO_LINE_IN_310 = -128,

    /* An entry's form, from 3.11 on. The lower ones stay on the line. */
    FORM_ONE_LINE = 10,
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NONE = 15,
};

/* Pairs of steps, of the position and of the line. In 3.9 the line changes after its step. */
static int64_t lines_by_pairs(const struct line_table *table, bool changes_after, uint64_t position)
{
    int64_t lines = 0;
    uint64_t end = 0;

    for (size_t i = 0; i + 1 < table->size && end <= position; i += 2) {
        int step = table->bytes[i + 1] < 128 ? table->bytes[i + 1] : table->bytes[i + 1] - 256;

        end += table->bytes[i];
        if (changes_after ? end <= position : step != NO_LINE_IN_310)
            lines += step;
    }
    return lines;
}

static int64_t signed_number(const struct line_table *table, size_t at)
{
    uint64_t number = 0;

    for (unsigned shift = 0; at < table->size && shift < 32; shift += 6) {
        number |= (uint64_t)(table->bytes[at] & 63) << shift;
        if (!(table->bytes[at++] & 64))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* Only the first byte of an entry has its top bit set. */
static int64_t lines_by_entries(const struct line_table *table, uint64_t position)
{
    int64_t lines = 0;
    uint64_t end = 0;

    for (size_t i = 0; i < table->size && end <= position; i++) {
        int form = table->bytes[i] >> 3 & 15;

        if (table->bytes[i] < 128)
            continue;
        end += 2 * ((table->bytes[i] & 7U) + 1);
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            lines += signed_number(table, i + 1);
        else if (form > FORM_ONE_LINE && form != FORM_NONE)
            lines += form - FORM_ONE_LINE;
    }
    return lines;
}

uint32_t line_at(const struct line_table *table, int minor, uint64_t position)
{
    int64_t line = table->first_line + (minor >= 11 ? lines_by_entries(table, position)
                                                    : lines_by_pairs(table, minor == 9, position));

    /* A module's first instruction is on line 0. */
    return line < 1 || line > INT32_MAX ? 1 : (uint32_t)line;
}
