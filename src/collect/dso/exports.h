/* Single symbols by name, for the few that mark out a runtime. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/*
 * Goes once through the table of that type, SHT_DYNSYM or SHT_SYMTAB. Fills in the symbols that it
 * defines, and leaves the others as they were.
 */
void exports_find(Elf *elf, GElf_Word type, const char *const *names, GElf_Sym *symbols,
                  size_t count);
