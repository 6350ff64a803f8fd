/* Bytes as a file, for the parsers that take a descriptor. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static inline void memory_file_add(int fd, const void *bytes, size_t size)
{
    if (write(fd, bytes, size) != (ssize_t)size)
        abort();
}

static inline int memory_file(const void *bytes, size_t size)
{
    int fd = memfd_create("test", MFD_CLOEXEC);

    memory_file_add(fd, bytes, size);
    return fd;
}
