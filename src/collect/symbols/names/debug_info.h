/* Source lines and inlined functions, from DWARF. For a worker: it takes time and memory. */
#pragma once

#include "collect/dso/binary.h"

#include <stdatomic.h>

struct debug_info;

/* From the separate debug file, or the binary if `debug_fd` is -1. NULL if it has none. */
struct debug_info *debug_info_new(const struct binary *binary, int debug_fd,
                                  atomic_bool *is_cancelled);
void debug_info_free(struct debug_info *info);

/* The path of the address's source, for the caller to free, and its line. NULL if it has none. */
char *debug_info_line(struct debug_info *info, uint64_t address, uint32_t *line);

struct inlined_range {
    uint64_t start;
    uint64_t end;
    const char *name;      /* lasts as long as the debug information */
    const char *call_path; /* lasts for the visit; NULL if unknown */
    uint32_t call_line;
};

typedef void inline_visitor(void *context, const struct inlined_range *range);

/* Tells each range of inlined code in the function at an address, outer ones first. */
void debug_info_inlines(struct debug_info *info, uint64_t address, inline_visitor *visit,
                        void *context);
