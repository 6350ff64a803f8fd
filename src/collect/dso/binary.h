/* An open program or library, with what it takes to find the files that belong to it. */
#pragma once

#include "collect/dso/elf_file.h"
#include "os/safe_open.h"

#include <stdatomic.h>

#define PROBLEM_NO_DESCRIPTOR "pmutop has too many files open. Raise the limit with ulimit -n."

struct binary {
    int fd; /* -1 if the file cannot be had */
    uint64_t version;
    off_t size;
    char *path;             /* as the process named it */
    char *build_id;         /* or NULL */
    struct fs_view fs_view; /* for the paths that the file names */
};

/* A copy that another thread can own. */
struct binary binary_copy(const struct binary *binary);
void binary_fini(struct binary *binary);

/* False if it is not open, or has been overwritten with something else. */
bool binary_is_intact(const struct binary *binary);

/* Opens a path with the process's root and rights, or else in our root as anyone. Or -errno. */
int binary_open_related(const struct binary *binary, const char *path, struct stat *status);

bool file_has_build_id(int fd, const char *wanted);

/*
 * Its separate debug file on this machine, checked by build id or checksum; or -1. A checksum can
 * take seconds, unless `is_cancelled` (may be NULL) is set meanwhile.
 */
int binary_find_debug_file(const struct binary *binary, Elf *elf, atomic_bool *is_cancelled);

/* The same, but -EAGAIN where that would take long. */
int binary_find_debug_file_quickly(const struct binary *binary, Elf *elf);

/* The installed debug file with that build id, or else `path` (may be NULL) if it has it; or -1. */
int binary_find_by_build_id(const struct binary *binary, const char *build_id, const char *path);
