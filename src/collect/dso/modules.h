/* Where the kernel's modules are. */
#pragma once

#include "base/vec.h"
#include "collect/abi/record.h"

#include <stdint.h>

struct module {
    uint64_t start;
    uint64_t end;
    uint64_t key;  /* of its file: differs when it is loaded elsewhere */
    char path[64]; /* "[xfs]" */
    struct dso *dso;
};

/* By start. Laid out as a VEC. */
struct module_list {
    struct module *items;
    size_t count;
    size_t capacity;
};

/* Adds those loaded now, without DSOs; none where their addresses are hidden. Any thread. */
void modules_read(struct module_list *modules);

/* Adds a recorded mapping, if it is a module's. */
void modules_map(struct module_list *modules, const struct record_mmap *mmap);
