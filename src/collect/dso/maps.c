#include "collect/dso/maps.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "collect/dso/dso_id.h"
#include "os/procfs.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

/* Above the kernel's default vm.max_map_count. There is no record of an unmapping. */
#define MAPPING_LIMIT 131072

#define LOCK_SEARCH_LIMIT 8

/* A process that is already gone began no longer ago than records may lag. */
#define RECORD_LAG_NS (5 * NS_PER_S)

void space_init(struct space *space, struct images *images, int pid, bool needs_scan)
{
    *space = (struct space){
        .images = images,
        .pid = pid,
        .generation = ++images->counter,
        .live_tid = pid,
        .needs_scan = needs_scan && !images->offline.is_on,
    };
}

static struct mapping_slot slot_of(const struct mapping *like)
{
    image_hold(like->image);
    if (like->claim)
        like->claim->references++;
    return (struct mapping_slot){like->start, xmemdup(like, sizeof *like)};
}

static void drop(struct space *space, struct mapping *mapping)
{
    image_release(space->images, mapping->image);
    claim_release(space->images, mapping->claim);
    free(mapping);
}

static void drop_all(struct space *space)
{
    vec_each (slot, &space->slots)
        drop(space, slot->mapping);
    vec_free(&space->slots);
    space->last_found = NULL;
    space->generation = ++space->images->counter;
}

void space_fini(struct space *space)
{
    drop_all(space);
    image_release(space->images, space->jit);
    free(space->jitdump_path);
}

void space_exec(struct space *space)
{
    int parent_pid = space->parent_pid;

    space_fini(space);
    space_init(space, space->images, space->pid, false);
    space->parent_pid = parent_pid;
}

void space_rescan(struct space *space)
{
    space->needs_scan = !space->images->offline.is_on;
    space->generation = ++space->images->counter;
}

/* What lies of a mapping between two addresses. */
static struct mapping_slot part_of(const struct mapping *mapping, uint64_t start, uint64_t end)
{
    return slot_of(&(struct mapping){start, end, mapping_offset(mapping, start), mapping->image,
                                     mapping->claim, mapping->mapped_ns});
}

static void insert(struct space *space, const struct mapping *mapping)
{
    struct mapping_slot *slots = space->slots.items;
    size_t first = COUNT_UP_TO(&space->slots, start, mapping->start);
    size_t after = COUNT_UP_TO(&space->slots, start, mapping->end - 1);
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
        drop(space, slots[i].mapping);
    if (first < after) {
        space->last_found = NULL;
        space->generation = ++space->images->counter;
    }
    vec_reserve(&space->slots, space->slots.count + count);
    slots = space->slots.items;
    memmove(slots + first + count, slots + after, (space->slots.count - after) * sizeof *slots);
    memcpy(slots + first, added, count * sizeof *slots);
    space->slots.count += count - (after - first);
}

static struct mapping *mapping_at(const struct space *space, uint64_t address)
{
    size_t after = COUNT_UP_TO(&space->slots, start, address);
    struct mapping *mapping = after ? space->slots.items[after - 1].mapping : NULL;

    return mapping && address < mapping->end ? mapping : NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool is_anonymous(const char *path)
{
    static const char *const starts[] = {"//anon", "[anon",          "[heap]",   "[stack",
                                         "/SYSV",  "/anon_hugepage", "/dev/zero"};

    for (size_t i = 0; i < LENGTH(starts); i++)
        if (starts_with(path, starts[i]))
            return true;
    return !*path;
}

/* A runtime maps its jitdump file only to say where that is. */
static void note_jitdump(struct space *space, const char *path)
{
    free(space->jitdump_path);
    space->jitdump_path = xstrdup(path);
    if (space->jit) {
        free(space->jit->jit.dump_path);
        space->jit->jit.dump_path = xstrdup(path);
    }
}

static bool is_known(const struct space *space, const struct mapping *mapping)
{
    const struct mapping *old = mapping_at(space, mapping->start);

    return old && old->claim == mapping->claim && old->end >= mapping->end &&
           mapping_offset(old, mapping->start) == mapping->file_offset;
}

/* `is_new`: it was made at `mapped_ns`, and not just found to be there. */
static void add(struct space *space, const struct record_mmap *mmap, uint64_t mapped_ns,
                bool is_new)
{
    struct mapping mapping = {.start = mmap->start,
                              .end = mmap->start + mmap->length,
                              .file_offset = mmap->start,
                              .mapped_ns = mapped_ns};

    if (!mmap->is_executable || mapping.end <= mapping.start)
        return;
    if (space->slots.count >= MAPPING_LIMIT) {
        if (space->images->offline.is_on)
            return;
        drop_all(space);
        space->needs_scan = true;
    }
    if (!is_anonymous(mmap->path)) {
        if (!fnmatch("jit-*.dump", basename(mmap->path), 0))
            note_jitdump(space, mmap->path);
        mapping.claim = claim_new(space->images, mmap);
        mapping.file_offset = mmap->file_offset;
    }
    /*
     * A JIT that makes its pages writable and executable by turns says the same again and again.
     * So does a library that is unloaded, copied over and loaded again, but that is other code.
     */
    if ((is_new && mapping.claim) || !is_known(space, &mapping))
        insert(space, &mapping);
    claim_release(space->images, mapping.claim);
}

void space_map_at(struct space *space, const struct record_mmap *mmap, uint64_t time_ns)
{
    uint64_t now_ns = monotonic_ns();
    uint64_t age_ns = time_ns && time_ns < now_ns ? now_ns - time_ns : 0;

    add(space, mmap, clock_ns(CLOCK_REALTIME) - age_ns, true);
}

void space_map(struct space *space, const struct record_mmap *mmap)
{
    space_map_at(space, mmap, 0);
}

/* "7f3a1000-7f3a2000 r-xp 00026000 fe:00 14884973    /usr/lib/libc.so.6" */
static struct record_mmap parse_maps_line(char *at)
{
    struct record_mmap mmap = {.start = strtoull(at, &at, 16)};

    mmap.length = strtoull(at + 1, &at, 16) - mmap.start;
    mmap.is_executable = strnlen(at, 6) == 6 && at[3] == 'x';
    if (mmap.is_executable) {
        mmap.file_offset = strtoull(at + 5, &at, 16);
        mmap.major = (uint32_t)strtoul(at, &at, 16);
        mmap.minor = (uint32_t)strtoul(at + 1, &at, 16);
        mmap.inode = strtoull(at, &at, 10);
        at[strcspn(at, "\n")] = '\0';
        mmap.path = at + strspn(at, " ");
    }
    return mmap;
}

/* False if the thread shows no memory at all. */
static bool scan_through(struct space *space, int tid)
{
    char path[64];
    char *line = NULL;
    size_t room = 0;
    size_t count = 0;
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);

    snprintf(path, sizeof path, "/proc/%d/maps", tid);

    FILE *maps = fopen(path, "re");

    if (!maps)
        return false;
    for (; space->slots.count < MAPPING_LIMIT && getline(&line, &room, maps) > 0; count++) {
        struct record_mmap mmap = parse_maps_line(line);

        add(space, &mmap, now_ns, false);
    }
    free(line);
    fclose(maps);
    if (count)
        space->live_tid = tid;
    return count;
}

static void scan(struct space *space)
{
    struct id_list threads = {0};

    space->needs_scan = false;
    if (scan_through(space, space->pid))
        return;
    proc_list_threads(&threads, space->pid);
    vec_each (tid, &threads.ids)
        if (*tid != space->pid && scan_through(space, *tid))
            break;
    vec_free(&threads.ids);
}

void space_copy(struct space *child, struct space *parent, int pid)
{
    /* The child may be gone before it is first sampled. */
    if (parent->needs_scan)
        scan(parent);
    space_init(child, parent->images, pid, !parent->slots.count);
    child->parent_pid = parent->pid;
    vec_each (slot, &parent->slots) {
        struct mapping mapping = *slot->mapping;

        if (mapping.image == parent->jit)
            mapping.image = NULL;
        vec_push(&child->slots, slot_of(&mapping));
    }
}

/* On the wall clock, and rather too early than too late. */
static uint64_t process_start_ns(int pid)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    struct proc_stat stat;

    if (!proc_read_stat(&stat, pid, pid))
        return now_ns - RECORD_LAG_NS;
    return now_ns - clock_ns(CLOCK_BOOTTIME) - NS_PER_S + stat.start_ns;
}

/* What tells the runtime: the JVM's library, or else the lowest file, which is the program. */
static const char *program_of(const struct space *space)
{
    const char *program = NULL;

    vec_each (slot, &space->slots) {
        const char *name = slot->mapping->claim ? basename(slot->mapping->claim->path) : "[";

        if (name[0] != '[' && (!program || !strcmp(name, "libjvm.so")))
            program = name;
    }
    return program ? program : "";
}

static struct image *jit_of(struct space *space)
{
    struct images *images = space->images;

    if (space->jit)
        return space->jit;

    uint64_t key = hash_pair(hash_pair((uint32_t)space->pid, FILE_JIT), space->generation);
    struct image *image = image_hold(images_add(images, key, IMAGE_JIT, JIT_PATH));

    image->jit.pid = space->pid;
    image->jit.dump_path = xstrdup(space->jitdump_path);
    image->jit.program = xstrdup(program_of(space));
    if (!images->offline.is_on) {
        image->jit.since_ns = process_start_ns(space->pid);
        image->binary.view = view_of_process(space->pid);
    }
    return space->jit = image;
}

static void resolve(struct space *space, struct mapping *mapping)
{
    struct whereabouts where = {space->live_tid, space->parent_pid, mapping->start, mapping->end,
                                mapping->mapped_ns};
    struct image *image =
        mapping->claim ? claim_resolve(space->images, mapping->claim, &where) : NULL;

    /* Some runtimes compile into a memory file, to map it both writable and executable. */
    if (!image || (starts_with(image->file.path, "/memfd:") && !image_elf(image))) {
        image = jit_of(space);
        mapping->file_offset = mapping->start;
    }
    mapping->image = image_hold(image);
}

const struct mapping *space_find(struct space *space, uint64_t address)
{
    if (space->needs_scan)
        scan(space);

    struct mapping *mapping = space->last_found;

    if (mapping && address >= mapping->start && address < mapping->end)
        return mapping;
    mapping = mapping_at(space, address);
    if (!mapping)
        return NULL;
    if (!mapping->image)
        resolve(space, mapping);
    return space->last_found = mapping;
}

struct place space_place(struct space *space, uint64_t address)
{
    const struct mapping *mapping = space_find(space, address);

    return mapping ? mapping_place(mapping, address) : place_of_mark(FILE_MARK, "[unknown]");
}

bool mapping_bias(const struct mapping *mapping, uint64_t *bias)
{
    Elf *elf = image_elf(mapping->image);
    GElf_Phdr code;

    for (int i = 0; elf && gelf_getphdr(elf, i, &code); i++) {
        if (code.p_type == PT_LOAD && code.p_flags & PF_X &&
            code.p_offset < mapping_offset(mapping, mapping->end) &&
            code.p_offset + code.p_filesz > mapping->file_offset) {
            *bias = mapping->start - mapping->file_offset + code.p_offset - code.p_vaddr;
            return true;
        }
    }
    return false;
}

struct place space_lock_place(struct space *space, uint64_t address)
{
    if (space->needs_scan)
        scan(space);

    /* Only code is recorded, but a file's variables follow its code at a known distance. */
    size_t after = COUNT_UP_TO(&space->slots, start, address);

    for (size_t i = after; i > 0 && after - i < LOCK_SEARCH_LIMIT; i--) {
        const struct mapping *mapping = space->slots.items[i - 1].mapping;
        uint64_t bias;

        if (!mapping->claim)
            continue;
        if (mapping_bias(space_find(space, mapping->start), &bias) &&
            elf_is_variable(image_elf(mapping->image), address - bias))
            return (struct place){.file = &mapping->image->lock_file, .offset = address - bias};
        break;
    }
    snprintf(space->images->lock_name, sizeof space->images->lock_name, "[lock 0x%" PRIx64 "]",
             address);
    return place_of_mark(FILE_WAIT, space->images->lock_name);
}
