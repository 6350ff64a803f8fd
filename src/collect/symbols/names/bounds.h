/* Where functions begin and end, from the unwind tables, which stripping leaves in. */
#pragma once

#include "collect/symbols/names/symbol_table.h"

#include <gelf.h>

/* An index of .eh_frame, made only for a file that has none of its own. Zeroed, it is empty. */
struct bounds {
    VEC(struct bounds_entry {
        int32_t start; /* both count from the section that the index belongs to */
        int32_t record;
    }) entries;
    bool is_made;
};

/* True with the function's span, or false with the gap between functions. There is no name. */
bool bounds_find(struct bounds *bounds, Elf *elf, uint64_t address, struct symbol_range *span);
