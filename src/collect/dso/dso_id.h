/* What a record says was mapped, and the search for the file that really is that. */
#pragma once

#include "collect/dso/dso.h"

/* Shared by the mappings that say the same. */
struct dso_id {
    uint64_t key;
    size_t references;
    char *path;
    char *build_id; /* or NULL, and then the rest tells the file */
    dev_t device;
    uint64_t inode;
    uint64_t generation; /* 0 if unknown */
    uint64_t found_version;
    uint64_t found_key; /* of the DSO that it led to last */
};

/* Where to look. */
struct search_hints {
    int pid;
    int parent_pid; /* likely to have the same root, and to outlive the process; or 0 */
    uint64_t start;
    uint64_t end;
    uint64_t mapped_ns; /* wall clock */
};

struct dso_id *dso_id_new(struct dsos *dsos, const struct record_mmap *mmap);
void dso_id_release(struct dsos *dsos, struct dso_id *dso_id);

/* Never NULL: a file that cannot be had is a DSO with a `problem`. */
struct dso *dso_id_resolve(struct dsos *dsos, struct dso_id *dso_id,
                           const struct search_hints *where);

/* For the systems' find_dso(). */
struct dso_search {
    struct dsos *dsos;
    struct dso_id *dso_id;
    const char *build_id; /* the one wanted, or NULL */
    int pid;              /* whose view the DSO gets, or 0 */
    bool saw_another;     /* a file was at the path, but not this one */
    bool is_in_our_root;
    uint64_t mapped_ns;
    const struct recorded_time *time; /* a file that has changed since is another; or NULL */
    uint64_t attempts;
    int error; /* of an open that says more than that the file is not there, or 0 */
    struct dso *dso;
    const char *problem; /* without a DSO: the reason, for the user */
};

/* Looks for the file once. */
struct dso_search dso_id_search(struct dsos *dsos, struct dso_id *dso_id,
                                const struct search_hints *where);

/* Its file system has not answered, and another way to the file would hang as well. */
bool dso_search_is_stuck(const struct dso_search *search);

/* As safe_open_query(), which it completes. Each search must make its attempts in one order. */
int dso_search_open(struct dso_search *search, struct file_query query, struct stat *status);

/* Takes what dso_search_open() gave. True if it is the file. */
bool dso_search_consider(struct dso_search *search, int fd, const struct stat *status);
struct dso *dso_search_earlier(const struct dso_search *search);
