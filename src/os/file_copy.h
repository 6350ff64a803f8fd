/* Copies in memory, of files whose file system may stop answering. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#define FILE_COPY_LIMIT (1 << 30)

/* Whether this kernel serves the file by itself, from a disk or from memory. */
bool file_is_local(int fd);

/* An empty copy of the file that the handle locates, or -errno. */
int file_copy_new(int handle);

/* Fills it, and seals it. 0 or -errno: -EFBIG past the limit. Makes only system calls. */
int file_copy_fill(int copy, int fd, const struct stat *status);

/* True for any file that can never change. */
bool file_is_sealed(int fd);

/* Where an open file is or, for a copy, where its original was. Empty if that is not known. */
void file_path(int fd, char *path, size_t size);
