#include "collect/dso/maps.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "base/text.h"
#include "collect/dso/system.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#define LOCK_SEARCH_LIMIT 8
#define SCAN_PAUSE_NS (20 * NS_PER_MS)

void maps_init(struct maps *maps, struct dsos *dsos, int pid, bool needs_scan)
{
    *maps = (struct maps){
        .dsos = dsos,
        .pid = pid,
        .generation = ++dsos->counter,
        .live_tid = pid,
        .needs_scan = needs_scan,
    };
}

static struct mapping_slot slot_of(const struct mapping *like)
{
    dso_hold(like->dso);
    if (like->dso_id)
        like->dso_id->references++;
    return (struct mapping_slot){like->start, xmemdup(like, sizeof *like)};
}

static void drop(struct maps *maps, struct mapping *mapping)
{
    dso_release(maps->dsos, mapping->dso);
    dso_id_release(maps->dsos, mapping->dso_id);
    free(mapping);
}

static void drop_all(struct maps *maps)
{
    vec_each (slot, &maps->slots)
        drop(maps, slot->mapping);
    vec_free(&maps->slots);
    maps->last_found = NULL;
    maps->generation = ++maps->dsos->counter;
}

void maps_fini(struct maps *maps)
{
    drop_all(maps);
    dso_release(maps->dsos, maps->jit);
    free(maps->jitdump_path);
}

void maps_exec(struct maps *maps)
{
    int parent_pid = maps->parent_pid;

    maps_fini(maps);
    maps_init(maps, maps->dsos, maps->pid, false);
    maps->parent_pid = parent_pid;
}

void maps_rescan(struct maps *maps)
{
    maps->needs_scan = true;
    maps->generation = ++maps->dsos->counter;
}

/* What lies of a mapping between two addresses. */
static struct mapping_slot part_of(const struct mapping *mapping, uint64_t start, uint64_t end)
{
    return slot_of(&(struct mapping){start, end, mapping_offset(mapping, start), mapping->dso,
                                     mapping->dso_id, mapping->mapped_ns});
}

static void insert(struct maps *maps, const struct mapping *mapping)
{
    struct mapping_slot *slots = maps->slots.items;
    size_t first = COUNT_UP_TO(&maps->slots, start, mapping->start);
    size_t after = COUNT_UP_TO(&maps->slots, start, mapping->end - 1);
    struct mapping_slot added[3];
    size_t count = 0;

    if (first && slots[first - 1].mapping->end > mapping->start)
        first--;
    if (first < after && slots[first].start < mapping->start)
        added[count++] = part_of(slots[first].mapping, slots[first].start, mapping->start);
    added[count++] = slot_of(mapping);
    if (first < after && slots[after - 1].mapping->end > mapping->end)
        added[count++] =
            part_of(slots[after - 1].mapping, mapping->end, slots[after - 1].mapping->end);
    for (size_t i = first; i < after; i++)
        drop(maps, slots[i].mapping);
    if (first < after) {
        maps->last_found = NULL;
        maps->generation = ++maps->dsos->counter;
    }
    vec_reserve(&maps->slots, maps->slots.count + count);
    slots = maps->slots.items;
    memmove(slots + first + count, slots + after, (maps->slots.count - after) * sizeof *slots);
    memcpy(slots + first, added, count * sizeof *slots);
    maps->slots.count += count - (after - first);
}

static struct mapping *mapping_at(const struct maps *maps, uint64_t address)
{
    size_t after = COUNT_UP_TO(&maps->slots, start, address);
    struct mapping *mapping = after ? maps->slots.items[after - 1].mapping : NULL;

    return mapping && address < mapping->end ? mapping : NULL;
}

static bool is_anonymous(const char *path)
{
    static const char *const starts[] = {"//anon", "[anon",          "[heap]",   "[stack",
                                         "/SYSV",  "/anon_hugepage", "/dev/zero"};

    for (size_t i = 0; i < LENGTH(starts); i++)
        if (text_starts_with(path, starts[i]))
            return true;
    return !*path;
}

/* A runtime maps its jitdump file only to say where that is. */
static void note_jitdump(struct maps *maps, const char *path)
{
    free(maps->jitdump_path);
    maps->jitdump_path = xstrdup(path);
    if (maps->jit) {
        free(maps->jit->jit.dump_path);
        maps->jit->jit.dump_path = xstrdup(path);
    }
}

static bool is_known(const struct maps *maps, const struct mapping *mapping)
{
    const struct mapping *old = mapping_at(maps, mapping->start);

    return old && old->dso_id == mapping->dso_id && old->end >= mapping->end &&
           mapping_offset(old, mapping->start) == mapping->file_offset;
}

void maps_add(struct maps *maps, const struct record_mmap *mmap, uint64_t mapped_ns, bool is_new)
{
    struct mapping mapping = {.start = mmap->start,
                              .end = mmap->start + mmap->length,
                              .file_offset = mmap->start,
                              .mapped_ns = mapped_ns};

    if (!mmap->is_executable || mapping.end <= mapping.start)
        return;
    if (maps->slots.count >= MAPPING_LIMIT) {
        if (!maps->dsos->system->scan_maps)
            return;
        drop_all(maps);
        maps->needs_scan = true;
    }
    if (!is_anonymous(mmap->path)) {
        if (!fnmatch("jit-*.dump", basename(mmap->path), 0))
            note_jitdump(maps, mmap->path);
        mapping.dso_id = dso_id_new(maps->dsos, mmap);
        mapping.file_offset = mmap->file_offset;
    }
    /*
     * A JIT that makes its pages writable and executable by turns says the same again and again.
     * So does a library that is unloaded, copied over and loaded again, but that is other code.
     */
    if ((is_new && mapping.dso_id) || !is_known(maps, &mapping))
        insert(maps, &mapping);
    dso_id_release(maps->dsos, mapping.dso_id);
}

void maps_map_at(struct maps *maps, const struct record_mmap *mmap, uint64_t time_ns)
{
    uint64_t now_ns = monotonic_ns();
    uint64_t age_ns = time_ns && time_ns < now_ns ? now_ns - time_ns : 0;

    maps_add(maps, mmap, clock_ns(CLOCK_REALTIME) - age_ns, true);
}

static void scan_if_needed(struct maps *maps)
{
    if (!maps->needs_scan || monotonic_ns() < maps->scan_due_ns)
        return;
    maps->needs_scan = false;
    if (maps->dsos->system->scan_maps && !maps->dsos->system->scan_maps(maps)) {
        maps->needs_scan = true;
        maps->scan_due_ns = monotonic_ns() + SCAN_PAUSE_NS;
    }
}

void maps_copy(struct maps *child, struct maps *parent, int pid)
{
    /* The child may be gone before it is first sampled. */
    scan_if_needed(parent);
    maps_init(child, parent->dsos, pid, parent->needs_scan || !parent->slots.count);
    child->parent_pid = parent->pid;
    vec_each (slot, &parent->slots) {
        struct mapping mapping = *slot->mapping;

        if (mapping.dso == parent->jit)
            mapping.dso = NULL;
        vec_push(&child->slots, slot_of(&mapping));
    }
}

/* What tells the runtime: the JVM's library, or else the lowest file, which is the program. */
static const char *program_of(const struct maps *maps)
{
    const char *program = NULL;

    vec_each (slot, &maps->slots) {
        const char *name = slot->mapping->dso_id ? basename(slot->mapping->dso_id->path) : "[";

        if (name[0] != '[' && (!program || !strcmp(name, "libjvm.so")))
            program = name;
    }
    return program ? program : "";
}

static struct dso *jit_of(struct maps *maps)
{
    struct dsos *dsos = maps->dsos;

    if (maps->jit)
        return maps->jit;

    uint64_t key = hash_pair(hash_pair((uint32_t)maps->pid, FILE_JIT), maps->generation);
    struct dso *dso = dso_hold(dsos_add(dsos, key, DSO_JIT, JIT_PATH));

    dso->jit.pid = maps->pid;
    dso->jit.dump_path = xstrdup(maps->jitdump_path);
    dso->jit.program = xstrdup(program_of(maps));
    if (dsos->system->locate_jit)
        dsos->system->locate_jit(dso);
    return maps->jit = dso;
}

static void resolve(struct maps *maps, struct mapping *mapping)
{
    struct search_hints where = {maps->live_tid, maps->parent_pid, mapping->start, mapping->end,
                                 mapping->mapped_ns};
    struct dso *dso = mapping->dso_id ? dso_id_resolve(maps->dsos, mapping->dso_id, &where) : NULL;

    /* Some runtimes compile into a memory file, to map it both writable and executable. */
    if (!dso ||
        (text_starts_with(dso->file.path, "/memfd:") && !dso->is_awaited && !dso_elf(dso))) {
        dso = jit_of(maps);
        mapping->file_offset = mapping->start;
    }
    mapping->dso = dso_hold(dso);
}

const struct mapping *maps_find(struct maps *maps, uint64_t address)
{
    scan_if_needed(maps);

    struct mapping *mapping = maps->last_found;

    if (mapping && address >= mapping->start && address < mapping->end)
        return mapping;
    mapping = mapping_at(maps, address);
    if (!mapping)
        return NULL;
    if (!mapping->dso)
        resolve(maps, mapping);
    return maps->last_found = mapping;
}

struct place maps_place(struct maps *maps, uint64_t address)
{
    const struct mapping *mapping = maps_find(maps, address);

    return mapping ? mapping_place(mapping, address) : place_of_mark(FILE_MARK, "[unknown]");
}

size_t memory_read(const struct maps *maps, uint64_t address, void *bytes, size_t size)
{
    const struct system_ops *system = maps->dsos->system;

    return system->read_memory ? system->read_memory(maps->live_tid, address, bytes, size) : 0;
}

bool mapping_bias(const struct mapping *mapping, uint64_t *bias)
{
    Elf *elf = dso_elf(mapping->dso);
    GElf_Phdr code;

    for (int i = 0; elf_next_segment(elf, PT_LOAD, &i, &code);) {
        if (code.p_flags & PF_X && code.p_offset < mapping_offset(mapping, mapping->end) &&
            code.p_offset + code.p_filesz > mapping->file_offset) {
            *bias = mapping->start - mapping->file_offset + code.p_offset - code.p_vaddr;
            return true;
        }
    }
    return false;
}

struct place maps_lock_place(struct maps *maps, uint64_t address)
{
    scan_if_needed(maps);

    /* Only code is recorded, but a file's variables follow its code at a known distance. */
    size_t after = COUNT_UP_TO(&maps->slots, start, address);

    for (size_t i = after; i > 0 && after - i < LOCK_SEARCH_LIMIT; i--) {
        const struct mapping *mapping = maps->slots.items[i - 1].mapping;
        uint64_t bias;

        if (!mapping->dso_id)
            continue;
        if (mapping_bias(maps_find(maps, mapping->start), &bias) &&
            elf_is_variable(dso_elf(mapping->dso), address - bias))
            return (struct place){.file = &mapping->dso->lock_file, .offset = address - bias};
        break;
    }
    snprintf(maps->dsos->lock_name, sizeof maps->dsos->lock_name, "[lock 0x%" PRIx64 "]", address);
    return place_of_mark(FILE_WAIT, maps->dsos->lock_name);
}
