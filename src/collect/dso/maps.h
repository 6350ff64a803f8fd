/* What code a process has mapped, and where. Collector thread only. */
#pragma once

#include "base/vec.h"
#include "collect/dso/dso.h"

/* Above the kernel's default vm.max_map_count. There is no record of an unmapping. */
#define MAPPING_LIMIT 131072

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    struct dso *dso;       /* never NULL in a mapping from maps_find() */
    struct dso_id *dso_id; /* NULL for code that is in no file */
    uint64_t mapped_ns;    /* wall clock: when it was made, or else found */
};

struct maps {
    struct dsos *dsos;
    int pid;

    /* Changes when a mapping is replaced or dropped. Never 0, and no two processes share one. */
    uint64_t generation;

    /* The rest is for this folder. */
    int parent_pid;
    int live_tid;         /* stands for the process in /proc: the main thread may have exited */
    bool needs_scan;      /* read /proc when next needed */
    uint64_t scan_due_ns; /* not before, as the last try got no answer */
    VEC(struct mapping_slot {
        uint64_t start;
        struct mapping *mapping;
    }) slots;
    struct mapping *last_found;
    struct dso *jit;
    char *jitdump_path;
};

/* `needs_scan`: the process is older than our records. It may be moved. */
void maps_init(struct maps *maps, struct dsos *dsos, int pid, bool needs_scan);

/* For a fork. `child` is not initialised yet. */
void maps_copy(struct maps *child, struct maps *parent, int pid);

/* For an exec: forgets every mapping. */
void maps_exec(struct maps *maps);

/* After lost records: /proc is read again when the maps are next used. Costs nothing till then. */
void maps_rescan(struct maps *maps);

/* For an exit. Names that are still to come do not need the maps. */
void maps_fini(struct maps *maps);

/*
 * Replaces whatever it overlaps. One that is not executable is ignored. The time is the record's
 * own, or 0 for now: a file written since then is another.
 */
void maps_map_at(struct maps *maps, const struct record_mmap *mmap, uint64_t time_ns);

/* The same on the wall clock. `is_new`: it was made then, and not just found to be there. */
void maps_add(struct maps *maps, const struct record_mmap *mmap, uint64_t mapped_ns, bool is_new);

/* NULL if no code is there. Opens the file on first need. Valid while the generation stands. */
const struct mapping *maps_find(struct maps *maps, uint64_t address);

/* The frame at an address: that of its mapping, or the one "[unknown]" mark. */
struct place maps_place(struct maps *maps, uint64_t address);

/*
 * The wait for the lock at an address: "[lock NAME]" or "[lock NAME+0x28]" in a variable, else
 * "[lock 0xADDRESS]". Valid until the next call, for any process.
 */
struct place maps_lock_place(struct maps *maps, uint64_t address);

/* Reads the process's memory, as far as it is mapped. Gives the bytes read: none if recorded. */
size_t memory_read(const struct maps *maps, uint64_t address, void *bytes, size_t size);

/* What is added to the file's addresses in this process. False if the file cannot tell. */
bool mapping_bias(const struct mapping *mapping, uint64_t *bias);

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->file_offset;
}

/* Anonymous memory: there is no ELF, and so there are no unwind tables. */
static inline bool mapping_is_jit(const struct mapping *mapping)
{
    return mapping->dso->kind == DSO_JIT;
}

static inline struct place mapping_place(const struct mapping *mapping, uint64_t address)
{
    mapping->dso->jit.was_sampled = true;
    return (struct place){.file = &mapping->dso->file, .offset = mapping_offset(mapping, address)};
}
