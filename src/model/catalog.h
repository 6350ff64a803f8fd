/*
 * The model's dictionaries. Every array is indexed by id, and entry 0 is a blank. All text is clean
 * (base/text.h). Ids and pointers last only until the model's next update: keep keys.
 */
#pragma once

#include "base/map.h"
#include "base/numbering.h"
#include "model/definitions.h"

/* One name in one file name, so that a rebuilt program has the same functions. */
struct function {
    uint64_t key;
    uint64_t name_key;    /* of the name alone */
    uint64_t library_key; /* of `library` */
    const char *name;
    const char *library; /* the file's name without its folder; "" for marks and waits */
    enum file_kind kind;
    bool lacks_symbol;
    bool is_pending;     /* stands for a file's frames until their names arrive */
    bool is_kernel_step; /* stands for folded kernel frames */
    bool is_idle_fold;   /* stands for all idle waits */
};

/* Whether an interpreter runs it: its library is then its source file, and it has no code. */
static inline bool is_interpreted(const struct function *function)
{
    return function->kind == FILE_PYTHON;
}

struct catalog_file {
    struct file file;
    const char *library;
    char *advice; /* why its frames lack names, or NULL */
    uint32_t pending_function;
};

struct catalog_frame {
    uint32_t file;
    uint32_t function; /* the file's pending function until the name arrives */
    uint64_t offset;
    uint64_t start;
    uint32_t size;
    uint32_t line;
    const char *source;
};

#define DEEP_STACK_DEPTH 128

struct catalog_stack {
    uint32_t parent;
    uint32_t frame;
    uint32_t path; /* 0 until worked out: use catalog_path() */
    uint32_t depth;
};

/* A stack by its functions. A parent's id is below its children's. */
struct path {
    uint32_t parent;
    uint32_t function;
    uint32_t folded; /* the same path with its kernel frames folded into one step */
    bool is_repeat;  /* its function is among its callers */
    bool is_pending; /* it or a caller still waits for a name */
};

struct catalog {
    VEC(struct counter) counters;
    VEC(struct cgroup) cgroups;
    VEC(struct process) processes;
    VEC(struct thread) threads;
    VEC(struct catalog_file) files;
    VEC(struct catalog_frame) frames;
    VEC(struct catalog_stack) stacks;
    VEC(struct function) functions;
    VEC(struct path) paths;

    size_t deep_stacks; /* how many are deeper than DEEP_STACK_DEPTH */
    uint64_t renames;   /* rises when a frame that had a name gets another */

    struct numbering ids[ID_KIND_COUNT];
    struct numbering function_ids;
    struct numbering path_ids;
    struct map strings;
    VEC(uint32_t) provisional; /* stacks whose path may change with the next names */
    size_t text_bytes;
};

void catalog_init(struct catalog *catalog);
void catalog_fini(struct catalog *catalog);
size_t catalog_bytes(const struct catalog *catalog);

/* Each finds or adds an entry and returns its id. References are the catalog's own ids. */
uint32_t catalog_add_counter(struct catalog *catalog, const struct counter *counter);
uint32_t catalog_add_cgroup(struct catalog *catalog, const struct cgroup *cgroup);
uint32_t catalog_add_process(struct catalog *catalog, const struct process *process);
uint32_t catalog_add_thread(struct catalog *catalog, const struct thread *thread);
uint32_t catalog_add_file(struct catalog *catalog, const struct file *file);
uint32_t catalog_add_frame(struct catalog *catalog, uint32_t file, uint64_t offset);
uint32_t catalog_add_stack(struct catalog *catalog, uint32_t parent, uint32_t frame);

/* `like` gives the kind and flags. The name and library must be clean. */
uint32_t catalog_add_function(struct catalog *catalog, const char *name, const char *library,
                              struct function like);

/* Both ignore what the catalog does not hold. */
void catalog_name_frame(struct catalog *catalog, const struct frame_name *name);
void catalog_advise(struct catalog *catalog, const struct file_advice *advice);

/* Each gives 0 if there is none. */
uint32_t catalog_find_counter(const struct catalog *catalog, const char *name);
uint32_t catalog_find_process(const struct catalog *catalog, uint64_t key);
uint32_t catalog_find_stack(const struct catalog *catalog, uint32_t parent, uint32_t frame);
uint32_t catalog_find_function(const struct catalog *catalog, uint64_t key);

/* Parents come from other people's data, which may hold a loop: follow at most so many. */
#define TREE_DEPTH_LIMIT 256

static inline uint32_t catalog_parent(const struct catalog *catalog, uint32_t process)
{
    uint64_t key = catalog->processes.items[process].parent_key;

    return key ? catalog_find_process(catalog, key) : 0;
}

#define NO_CGROUP_KEY 1

/* NO_CGROUP_KEY for the blank entry. */
uint64_t cgroup_key(const struct cgroup *cgroup);

/* The arguments separated by spaces, or the name if they are unknown. The caller frees it. */
char *process_command_line(const struct process *process);
