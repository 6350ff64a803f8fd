/* The stubs through which calls leave a file. They have no symbols: relocations name them. */
#pragma once

#include "collect/symbols/names/symbol_table.h"

#include <gelf.h>

/* What the loader puts in a slot of the global offset table. */
struct import {
    const char *name;  /* lasts as long as the Elf; or NULL, and then: */
    uint64_t resolver; /* the function that picks a variant for this CPU */
};

bool import_at_slot(Elf *elf, uint64_t slot, struct import *import);

/* The bounds of the stub at an address, and the slot that it jumps through. */
bool plt_stub_at(Elf *elf, Elf_Scn *section, uint64_t address, struct symbol_range *stub,
                 uint64_t *slot);
