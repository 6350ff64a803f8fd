/* What a record says was mapped, and the search for the file that really is that. */
#pragma once

#include "collect/dso/dso.h"

/* Shared by the mappings that say the same. */
struct claim {
    uint64_t key;
    size_t references;
    char *path;
    char *build_id; /* or NULL, and then the rest tells the file */
    dev_t device;
    uint64_t inode;
    uint64_t generation; /* 0 if unknown */
    uint64_t found_version;
    uint64_t found_key; /* of the image that it led to last */
};

/* Where to look. */
struct whereabouts {
    int pid;
    int parent_pid; /* likely to have the same root, and to outlive the process; or 0 */
    uint64_t start;
    uint64_t end;
    uint64_t mapped_ns; /* wall clock */
};

struct claim *claim_new(struct images *images, const struct record_mmap *mmap);
void claim_release(struct images *images, struct claim *claim);

/* Never NULL: a file that cannot be had is an image with a `problem`. */
struct image *claim_resolve(struct images *images, struct claim *claim,
                            const struct whereabouts *where);
