/* What code a process has mapped, and where. */
#pragma once

#include "base/vec.h"
#include "collect/symbols/image.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    struct image *image;
};

struct space {
    struct images *images;
    int pid;
    bool needs_scan; /* the process is older than our records: read /proc when first needed */
    VEC(struct mapping) mappings;
};

void space_init(struct space *space, struct images *images, int pid, bool needs_scan);

/* For a fork. `child` is not initialised yet. */
void space_copy(struct space *child, struct space *parent, int pid);
void space_fini(struct space *space);

/* Replaces whatever it overlaps. */
void space_map(struct space *space, const struct record_mmap *mmap);

/* NULL if no code is there. Valid until the space changes. */
const struct mapping *space_find(struct space *space, uint64_t address);

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->file_offset;
}
