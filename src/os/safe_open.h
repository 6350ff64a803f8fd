/*
 * The one way to open a file whose path someone else chose. It gives only regular files, never
 * waits on a FIFO or opens a device, stays inside a process's root, and uses that process's rights.
 * The helper does the opening, and gives a copy of a file that is not local: so no use of the
 * descriptor can hang on a server.
 */
#pragma once

#include "os/fs_view.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum links {
    LINKS_REFUSED,
    LINKS_ON_THE_WAY, /* to the directory, but not to the file */
    LINKS_FOLLOWED,
};

/*
 * A descriptor to read from, or -errno: -ENOTSUP for what is not a regular file, and -ETIMEDOUT
 * until its file system answers. The status is the original's. Any thread.
 */
int safe_open(const struct fs_view *fs_view, const char *path, enum links links,
              struct stat *status);

struct file_query {
    struct fs_view fs_view;
    const char *path;
    enum links links;
    int proc_pid;           /* unless 0, the path is a link under /proc/PID, such as `exe` */
    uint64_t key;           /* a query that timed out answers the next one with its key */
    uint64_t known_version; /* for this one, -EALREADY and the status will do */
};

int safe_open_query(const struct file_query *query, struct stat *status);

/* A descriptor of the same file that is closed apart. -1 gives -1. */
int fd_copy(int fd);

/* Closes it unless it is negative, and sets it to -1. */
void fd_close(int *fd);

uint64_t modified_ns(const struct stat *status);

/* Changes when the file is replaced or written to. */
uint64_t file_version(const struct stat *status);
