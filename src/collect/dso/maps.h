/* What code a process has mapped, and where. Collector thread only. */
#pragma once

#include "base/vec.h"
#include "collect/dso/dso.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    struct image *image; /* never NULL in a mapping from space_find() */
    struct claim *claim; /* NULL for code that is in no file */
    uint64_t mapped_ns;  /* wall clock: when it was made, or else found */
};

struct space {
    struct images *images;
    int pid;

    /* Changes whenever a mapping is replaced or dropped. Never 0, and no two spaces share one. */
    uint64_t generation;

    /* The rest is for this folder. */
    int parent_pid;
    int live_tid;    /* stands for the process in /proc: the main thread may have exited */
    bool needs_scan; /* read /proc when next needed */
    VEC(struct mapping_slot {
        uint64_t start;
        struct mapping *mapping;
    }) slots;
    struct mapping *last_found;
    struct image *jit;
    char *jitdump_path;
};

/* `needs_scan`: the process is older than our records. Ignored offline. A space may be moved. */
void space_init(struct space *space, struct images *images, int pid, bool needs_scan);

/* For a fork. `child` is not initialised yet. */
void space_copy(struct space *child, struct space *parent, int pid);

/* For an exec: forgets every mapping. */
void space_exec(struct space *space);

/* After lost records: /proc is read again when the space is next used. Costs nothing till then. */
void space_rescan(struct space *space);

/* For an exit. Names that are still to come do not need the space. */
void space_fini(struct space *space);

/* Replaces whatever it overlaps. One that is not executable is ignored. */
void space_map(struct space *space, const struct record_mmap *mmap);

/* The same with the record's own time, or 0 for now. A file written since then is another. */
void space_map_at(struct space *space, const struct record_mmap *mmap, uint64_t time_ns);

/* NULL if no code is there. Opens the file on first need. Valid while the generation stands. */
const struct mapping *space_find(struct space *space, uint64_t address);

/* The frame at an address: that of its mapping, or the one "[unknown]" mark. */
struct place space_place(struct space *space, uint64_t address);

/*
 * The wait for the lock at an address: "[lock NAME]" or "[lock NAME+0x28]" in a variable, else
 * "[lock 0xADDRESS]". Valid until the next call, on any space.
 */
struct place space_lock_place(struct space *space, uint64_t address);

/* What is added to the file's addresses in this process. False if the file cannot tell. */
bool mapping_bias(const struct mapping *mapping, uint64_t *bias);

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->file_offset;
}

/* Anonymous memory: there is no ELF, and so there are no unwind tables. */
static inline bool mapping_is_jit(const struct mapping *mapping)
{
    return mapping->image->kind == IMAGE_JIT;
}

static inline struct place mapping_place(const struct mapping *mapping, uint64_t address)
{
    mapping->image->jit.was_sampled = true;
    return (struct place){.file = &mapping->image->file,
                          .offset = mapping_offset(mapping, address)};
}
