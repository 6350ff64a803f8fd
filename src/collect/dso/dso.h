/*
 * Files of code, each known by its identity and shared by all processes that map it.
 * Collector thread only. A DSO lasts while a mapping holds it, and at least until dsos_flush().
 */
#pragma once

#include "base/map.h"
#include "collect/abi/record.h"
#include "collect/dso/binary.h"
#include "collect/dso/modules.h"
#include "model/builder.h"

struct unwind_table;
struct dso_symbols;
struct awaited_dso;

enum dso_kind {
    DSO_FILE, /* offsets are the file's. The vDSO is one too */
    DSO_JIT,  /* all of one process's code that is in no file; offsets are addresses */
    DSO_KERNEL,
    DSO_MODULE, /* here too, offsets are addresses */
};

struct dso {
    struct file file;
    enum dso_kind kind;

    /* The unwinder's. It is freed, and set to NULL, before the Elf ends. */
    struct unwind_table *unwind_table;
    void (*free_unwind_table)(struct unwind_table *table);
    /* The symbolizer's. It is unloaded when the file is closed. */
    struct dso_symbols *symbols;
    void (*unload_symbols)(struct dso_symbols *symbols);
    void (*free_symbols)(struct dso_symbols *symbols);

    /* The rest is for this folder and the symbolizer. */
    struct binary binary;
    const char *problem;   /* why the file cannot be had, or NULL */
    bool is_awaited;       /* its file system has not answered yet */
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

struct dsos {
    const struct system_ops *system; /* the live one, unless dsos_set_recorded() was called */
    struct map by_key;
    struct dso *kernel;

    /* The rest is for this folder and the symbolizer. */
    struct map dso_ids;
    VEC(struct awaited_dso *) awaited;
    uint64_t counter; /* gives out generations and orders uses */
    uint64_t flushes;
    char lock_name[32];
    struct {
        struct module_list list;
        uint64_t read_at_ns;
        bool is_checked; /* in this interval */
        struct map seen_pages;
        uint64_t core_start; /* the kernel's own text, once the symbolizer has told it */
        uint64_t core_end;
    } modules;
    struct {
        struct recorded_time time;
        struct map build_ids;
        char *anchor_name; /* a kernel symbol, and where it was at the time */
        uint64_t anchor_address;
        bool may_be_of_this_boot;
    } recorded;
};

void dsos_init(struct dsos *dsos);
void dsos_fini(struct dsos *dsos);

/* Once an interval, after symbolizer_submit(): lets go of what has long been unused. */
void dsos_flush(struct dsos *dsos);

/* Takes the files that have come late. Never during a walk, as their unwind tables are replaced. */
void dsos_retry(struct dsos *dsos, uint64_t now_ns);

/* Names the files that have been awaited for long, for the caller to free. NULL if none has. */
char *dsos_notice(const struct dsos *dsos, uint64_t now_ns);

/*
 * The file, mapped so that it cannot fault if cut short. NULL if it cannot be had, and for any
 * kind but DSO_FILE. It lasts as long as dso->unwind_table.
 */
Elf *dso_elf(struct dso *dso);

/* A frame in the kernel, or in the module that is there. */
struct place dsos_kernel_place(struct dsos *dsos, uint64_t address);

/*
 * For records from a file. Call it before any record. /proc is not read for processes, and a local
 * file lends names only if it has the recorded build id or, where none was recorded, is the
 * recorded inode and has not changed since.
 */
void dsos_set_recorded(struct dsos *dsos, struct recorded_time time);

/* The build id that a path had; also for "[kernel.kallsyms]" and "[vdso]". Before its samples. */
void dsos_expect(struct dsos *dsos, const char *path, const uint8_t *build_id, size_t size);

/* For this folder and the symbolizer. */

#define JIT_PATH "[jit]"
#define KERNEL_RECORDED_PATH "[kernel.kallsyms]"

/* Finds or adds the DSO. A new one has no reference and no open file. */
struct dso *dsos_add(struct dsos *dsos, uint64_t key, enum dso_kind kind, const char *path);

/* By the key of its file or lock_file. */
struct dso *dsos_find(const struct dsos *dsos, uint64_t key);

/* Lets go of the file, and of all that was loaded from it. */
void dso_close(struct dso *dso);

/* Takes the descriptor and the view. */
void dso_set_file(struct dso *dso, int fd, const struct stat *status, struct fs_view fs_view);

/* Opens again a file that dsos_flush() has closed, if it is still at its path. */
void dso_reopen(struct dso *dso);

/* Makes frames from now on differ from the earlier ones at the same offsets. */
void dso_renew_key(struct dsos *dsos, struct dso *dso);

struct dso *dso_hold(struct dso *dso);
void dso_release(struct dsos *dsos, struct dso *dso);

/* The recorded build id of a path, or NULL. */
const char *dsos_expected(const struct dsos *dsos, const char *path);
