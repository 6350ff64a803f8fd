/* Reads what a runtime writes about the code that it compiles, as the file grows. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum jit_format {
    JIT_MAP,  /* lines of "START SIZE NAME", in hex */
    JIT_DUMP, /* perf's jitdump */
    JIT_FORMAT_COUNT,
};

struct jit_entry {
    uint64_t start;
    uint32_t size;
    uint64_t name_at; /* in the file */
};

struct jit_file {
    enum jit_format format;
    int fd; /* the caller's */
    uint64_t read_to;
    uint64_t tail_hash;            /* of what lies just before read_to */
    VEC(struct jit_entry) entries; /* oldest first; the oldest are dropped past a limit */
};

/* Reads what is new, or all if the file was rewritten. Gives the first new entry's index. */
size_t jit_file_update(struct jit_file *file);

/* For the caller to free. NULL if it cannot be read. */
char *jit_file_name(const struct jit_file *file, const struct jit_entry *entry);
