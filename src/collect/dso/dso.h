/*
 * Files of code, each known by its identity and shared by all processes that map it.
 * Collector thread only. An image lasts while a mapping holds it, and at least until images_cut().
 */
#pragma once

#include "base/map.h"
#include "collect/abi/record.h"
#include "collect/dso/binary.h"
#include "collect/dso/modules.h"
#include "model/builder.h"

struct unwind_table;
struct naming;

enum image_kind {
    IMAGE_FILE, /* offsets are the file's. The vDSO is one too */
    IMAGE_JIT,  /* all of one process's code that is in no file; offsets are addresses */
    IMAGE_KERNEL,
    IMAGE_MODULE, /* here too, offsets are addresses */
};

struct image {
    struct file file;
    enum image_kind kind;

    /* The unwinder's. It is freed, and set to NULL, before the Elf ends. */
    struct unwind_table *unwind_table;
    void (*free_unwind_table)(struct unwind_table *table);
    /* The symbolizer's. It is unloaded when the file is closed. */
    struct naming *naming;
    void (*unload_symbols)(struct naming *naming);
    void (*free_symbols)(struct naming *naming);

    /* The rest is for this folder and the symbolizer. */
    struct binary binary;
    const char *problem;   /* why the file cannot be had, or NULL */
    struct file lock_file; /* its variables, as the locks that threads wait for */
    uint64_t first_key;    /* a JIT's file gets a new key when its addresses are reused */
    size_t references;
    uint64_t last_use;
    Elf *elf;
    struct {
        int pid;
        uint64_t since_ns; /* wall clock: an older map is another process's */
        char *dump_path;
        char *program;
        bool was_sampled;
    } jit;
};

/* On the wall clock. Each is rather too late than too early. */
struct recorded_time {
    uint64_t begun_ns;
    uint64_t written_ns;
};

struct images {
    struct map by_key;
    struct image *kernel;

    /* The rest is for this folder and the symbolizer. */
    struct map claims;
    uint64_t counter; /* gives out generations and orders uses */
    uint64_t cuts;
    char lock_name[32];
    struct {
        struct module_list list;
        uint64_t read_at_ns;
        bool is_checked; /* in this interval */
        struct map seen_pages;
        uint64_t core_start; /* the kernel's own text, once the namer has told it */
        uint64_t core_end;
    } modules;
    struct {
        bool is_on;
        struct recorded_time time;
        struct map build_ids;
        char *anchor_name; /* a kernel symbol, and where it was at the time */
        uint64_t anchor_address;
    } offline;
};

void images_init(struct images *images);
void images_fini(struct images *images);

/* Once an interval, after namer_submit(): lets go of what has long been unused. */
void images_cut(struct images *images);

/*
 * The file, mapped so that it cannot fault if cut short. NULL if it cannot be had, and for any
 * kind but IMAGE_FILE. It lasts as long as image->unwind_table.
 */
Elf *image_elf(struct image *image);

/* A frame in the kernel, or in the module that is there. */
struct place images_kernel_place(struct images *images, uint64_t address);

/*
 * For records from a file. Call it before any record. /proc is not read for processes, and a local
 * file lends names only if it has the recorded build id or, where none was recorded, is the
 * recorded inode and has not changed since.
 */
void images_set_offline(struct images *images, struct recorded_time time);

/* The build id that a path had; also for "[kernel.kallsyms]" and "[vdso]". Before its samples. */
void images_expect(struct images *images, const char *path, const uint8_t *build_id, size_t size);

/* A recorded mapping of the kernel ("[kernel.kallsyms]_text") or of a module. */
void images_map_kernel(struct images *images, const struct record_mmap *mmap);

/* For this folder and the symbolizer. */

#define JIT_PATH "[jit]"
#define KERNEL_RECORDED_PATH "[kernel.kallsyms]"

/* Finds or adds the image. A new one has no reference and no open file. */
struct image *images_add(struct images *images, uint64_t key, enum image_kind kind,
                         const char *path);

/* By the key of its file or lock_file. */
struct image *images_find(const struct images *images, uint64_t key);

/* Takes the descriptor and the view. */
void image_set_file(struct image *image, int fd, const struct stat *status, struct view view);

/* Opens again a file that images_cut() has closed, if it is still at its path. */
void image_reopen(struct image *image);

/* Makes frames from now on differ from the earlier ones at the same offsets. */
void image_renew_key(struct images *images, struct image *image);

struct image *image_hold(struct image *image);
void image_release(struct images *images, struct image *image);

/* The recorded build id of a path, or NULL. */
const char *images_expected(const struct images *images, const char *path);

void modules_cut(struct images *images);
