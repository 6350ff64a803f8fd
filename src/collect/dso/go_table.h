/*
 * Go's table of functions (.gopclntab), which stripping leaves in. Go 1.16 and later, 64-bit.
 * Nothing is allocated: all pointers are into the bytes given, none of which are trusted.
 * The layout is that of pcHeader and _func in Go's runtime/symtab.go and runtime/runtime2.go.
 */
#pragma once

#include "base/byte_reader.h"

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

struct go_table {
    int version;      /* of the layout: 116, 118 or 120 */
    uint32_t quantum; /* the unit of steps of the pc */
    uint64_t text_start;
    size_t count;
    struct byte_reader names;
    struct byte_reader pc_tables;
    struct byte_reader functions;
};

struct go_function {
    uint64_t entry; /* addresses, as in the ELF's symbols */
    uint64_t end;
    const char *name; /* not to be read past name_size */
    size_t name_size;
    struct byte_reader pcsp; /* its table of stack depths, and on to the end of all tables */
    uint8_t id;              /* funcID */
    uint8_t flags;           /* 1: outermost frame. 2: writes the stack pointer */
};

/* False if it is no such table. */
bool go_table_parse(struct go_table *table, const void *bytes, size_t size);

/* False if the file has none. Lasts as long as the Elf. */
bool go_table_of(struct go_table *table, Elf *elf);

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);
