/* Symbols by address, in 16 bytes each: the names stay in their files until one is wanted. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

#define SYMBOL_SIZE_LIMIT ((UINT32_C(1) << 27) - 1)
#define SYMBOL_STRINGS_LIMIT 4

enum symbol_binding {
    BINDING_GLOBAL,
    BINDING_WEAK,
    BINDING_LOCAL,
};

struct symbol {
    uint64_t start;
    uint32_t name_at;
    uint32_t size : 27;
    uint32_t is_open_ended : 1; /* it gave no size, and `size` is the most that it can have */
    uint32_t binding : 2;
    uint32_t strings : 2; /* which of the table's */
};

/* Names that end in a NUL: in memory, or else in part of a file. Both are borrowed. */
struct strings {
    const char *memory;
    int fd;
    uint64_t offset;
    uint64_t size;
};

struct symbol_table {
    VEC(struct symbol) symbols;
    struct strings strings[SYMBOL_STRINGS_LIMIT];
};

/* A range of addresses, and its name if it has one. */
struct symbol_range {
    uint64_t start;
    uint64_t end;
    char *name; /* the caller frees it */
    bool is_open_ended;
};

/* Call it once all are added. */
void symbol_table_sort(struct symbol_table *table);

/*
 * The symbol that covers the address, under its best alias and not demangled. Where none does,
 * there is no name, and the span is the gap between the neighbours.
 */
struct symbol_range symbol_table_find(const struct symbol_table *table, uint64_t address);
