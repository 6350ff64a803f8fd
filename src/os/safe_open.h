/*
 * The one way to open a file whose path someone else chose. It gives only regular files, never
 * waits on a FIFO or opens a device, stays inside a process's root, and uses that process's rights.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define FS_GROUP_LIMIT 32

/* The file system as some process sees it. */
struct fs_view {
    int root_fd; /* -1 for our own root */
    uid_t uid;   /* 0 for our own rights */
    gid_t gid;
    gid_t groups[FS_GROUP_LIMIT];
    size_t group_count;
    int inner_pid; /* the process's number in its own namespace; 0 if it was not found */
};

#define OWN_FS_VIEW ((struct fs_view){.root_fd = -1})

/* Our own view if the process is gone. */
struct fs_view fs_view_of_process(int pid);
struct fs_view fs_view_copy(const struct fs_view *fs_view);
void fs_view_fini(struct fs_view *fs_view);

/* Where the view has root's rights, takes those of the file's owner, who chose the paths in it. */
void fs_view_limit_to_owner(struct fs_view *fs_view, const struct stat *status);

/* Leaves it only what anyone may read. */
void fs_view_limit_to_anyone(struct fs_view *fs_view);

enum links {
    LINKS_REFUSED,
    LINKS_ON_THE_WAY, /* to the directory, but not to the file */
    LINKS_FOLLOWED,
};

/* A descriptor to read from, or -errno: -ENOTSUP for what is not a regular file. Any thread. */
int safe_open(const struct fs_view *fs_view, const char *path, enum links links,
              struct stat *status);

/* Likewise for one of the kernel's links under /proc/PID, such as `exe`. */
int safe_open_proc(int pid, const char *link, struct stat *status);

/* A descriptor of the same file that is closed apart. -1 gives -1. */
int fd_copy(int fd);

/* Closes it unless it is negative, and sets it to -1. */
void fd_close(int *fd);

uint64_t modified_ns(const struct stat *status);

/* Changes when the file is replaced or written to. */
uint64_t file_version(const struct stat *status);
