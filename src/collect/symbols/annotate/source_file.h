/* The text of a source file whose path a binary gave. */
#pragma once

#include "base/vec.h"

#include <stdint.h>
#include <sys/stat.h>

#define SOURCE_SIZE_LIMIT (32 << 20)

struct source_file {
    char *text;
    VEC(uint32_t) line_starts;
};

/* 0, or -errno: -EFBIG past the limit. A failed or zeroed file has no lines. */
int source_file_read(struct source_file *file, int fd);
void source_file_fini(struct source_file *file);

/* A line, counted from 1, clean and with its tabs expanded. The caller frees it. NULL if none. */
char *source_file_line(const struct source_file *file, uint32_t number);
