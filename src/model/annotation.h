/* A function's instructions and source, without weights: those come from a query. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

/* Whoever builds an annotation cleans its text (base/text.h). */
struct source_line {
    char *path;
    uint32_t number;
    char *text;    /* with tabs expanded; NULL if the file cannot be read */
    char *inlined; /* the inlined function that the line is in, or NULL */
    bool is_stale; /* the file is newer than the binary */
};

struct instruction {
    uint64_t offset;  /* like a frame's */
    uint64_t address; /* as objdump shows it */
    uint32_t size;
    int32_t line; /* index into `lines`, or -1 */
    char *text;
};

struct annotation {
    uint64_t file_key;
    uint64_t start;
    char *problem; /* why there is no source, or nothing at all, and the fix; or NULL */
    VEC(struct source_line) lines;        /* by file and number, with some lines of context */
    VEC(struct instruction) instructions; /* by offset */
};

void annotation_free(struct annotation *annotation);
