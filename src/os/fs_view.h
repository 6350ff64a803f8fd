/* A process's root and rights, for opening the paths that it chose. */
#pragma once

#include <stddef.h>
#include <sys/stat.h>

#define FS_GROUP_LIMIT 32

/* The file system as some process sees it. */
struct fs_view {
    int root_fd; /* -1 for our own root */
    uid_t uid;   /* 0 for our own rights */
    gid_t gid;
    gid_t groups[FS_GROUP_LIMIT];
    size_t group_count;
    int pid;       /* whose it is, or 0 */
    int inner_pid; /* the process's number in its own namespace; 0 if it was not found */
};

#define OWN_FS_VIEW ((struct fs_view){.root_fd = -1})

/* Our own view if the process is gone. */
struct fs_view fs_view_of_process(int pid);
/* The same with our own root, which is quicker. */
struct fs_view fs_view_without_root(int pid);
struct fs_view fs_view_copy(const struct fs_view *fs_view);
void fs_view_fini(struct fs_view *fs_view);

/* Where the view has root's rights, takes those of the file's owner, who chose the paths in it. */
void fs_view_limit_to_owner(struct fs_view *fs_view, const struct stat *status);

/* Leaves it only what anyone may read. */
void fs_view_limit_to_anyone(struct fs_view *fs_view);
