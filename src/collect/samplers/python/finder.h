/* Finds CPython among the files that a process's samples have been in. */
#pragma once

#include "collect/dso/maps.h"

struct interpreter_symbols {
    int minor; /* of Python 3; 0 for any before 3.9 */
    uint64_t runtime;
    uint64_t code_type;
};

/* Remembers what each file holds. A zeroed one is empty. */
struct finder {
    struct map by_file;
};

void finder_fini(struct finder *finder);

/* Gives the addresses in the process. False if it has no interpreter, or none yet. */
bool finder_search(struct finder *finder, struct maps *maps, struct interpreter_symbols *found);
