#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

ssize_t file_read(char *buffer, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    buffer[0] = '\0';

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return -errno;

    ssize_t length = read(fd, buffer, size - 1);

    if (length < 0)
        length = -errno;
    else
        buffer[length] = '\0';
    close(fd);
    return length;
}
