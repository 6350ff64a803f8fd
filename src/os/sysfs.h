/* Reads sysfs, under a root that tests can replace. Paths begin with "/", below /sys. */
#pragma once

#include "base/cpu_set.h"
#include "base/vec.h"

/* Borrows the path; NULL is /sys again. Not while another thread reads. */
void sysfs_set_root(const char *path);

/* The file's text without its last newline. False if it cannot be read. */
bool sysfs_read(char *buffer, size_t size, const char *path_format, ...) PRINTF_LIKE(3);

/* -1 if it cannot be read. */
long sysfs_number(const char *path_format, ...) PRINTF_LIKE(1);

/* False, with an empty set, if the file holds no list of CPUs. */
bool sysfs_cpus(struct cpu_set *set, const char *path_format, ...) PRINTF_LIKE(2);

/* 0 if the path can be read, or -errno. */
int sysfs_access(const char *path_format, ...) PRINTF_LIKE(1);

struct name_list {
    VEC(char *) names;
};

/* A folder's entries in order, without hidden ones. Empty if it cannot be read. */
struct name_list sysfs_list(const char *path_format, ...) PRINTF_LIKE(1);
void name_list_fini(struct name_list *list);
