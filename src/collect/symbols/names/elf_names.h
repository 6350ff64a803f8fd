/* All that names the code and variables of one ELF file. For a worker: loading may be slow. */
#pragma once

#include "collect/dso/binary.h"
#include "collect/symbols/names/symbol_table.h"

struct elf_names;

/* `fetched_fd` is a debug file from a server, or -1. It is borrowed for the call. */
struct elf_names *elf_names_new(const struct binary *binary, Elf *elf, int fetched_fd);
void elf_names_free(struct elf_names *names);

/* Call it before look-ups, with the file and its Elf. Both are borrowed until the next call. */
void elf_names_attach(struct elf_names *names, const struct binary *binary, Elf *elf);

/*
 * The function at an address, demangled. Without a name, the span is still the function's where
 * the unwind tables tell, and else empty.
 */
struct symbol_range elf_names_function(struct elf_names *names, uint64_t address);

struct symbol_range elf_names_variable(struct elf_names *names, uint64_t address);

/* The function that the loader puts in a slot, for the caller to free; or NULL. */
char *elf_names_import(struct elf_names *names, uint64_t slot);

/* The separate debug file, or -1. Borrowed. */
int elf_names_debug_fd(const struct elf_names *names);
