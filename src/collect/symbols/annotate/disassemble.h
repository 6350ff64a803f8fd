/* Machine code as text, for x86-64 and arm64 whichever we run on. For a worker. */
#pragma once

#include "collect/symbols/names/elf_names.h"
#include "model/annotation.h"

struct machine_code {
    const uint8_t *bytes;
    size_t size;
    uint64_t offset;
    uint64_t address;
    uint16_t machine; /* EM_ */
};

/* Adds the instructions, with the targets of calls and jumps named. Gives why not, or NULL. */
const char *disassemble(struct annotation *annotation, struct machine_code code,
                        struct elf_names *names);
