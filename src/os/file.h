/* Small files of the kernel's, read in one call. */
#pragma once

#include "base/alloc.h"

#include <sys/types.h>

/* Reads up to size - 1 bytes of the file at the formatted path and adds a NUL. Length or -errno. */
ssize_t file_read(char *buffer, size_t size, const char *path_format, ...) PRINTF_LIKE(3);
