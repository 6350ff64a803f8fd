/* Names the frames of the kernel, its modules and BPF programs. For a worker. */
#pragma once

#include "collect/symbols/names/answers.h"

/* Which kernel the frames are from. The strings are owned. */
struct kernel_identity {
    uint64_t file_key; /* of the kernel itself; any other is a module's */
    bool is_recorded;  /* and then: */
    char *build_id;
    char *anchor_name;
    uint64_t anchor_address;
    bool may_be_of_this_boot; /* with the anchor in its place, that does for a build id */
};

struct kernel_names;

/* The path is borrowed. Nothing is read until it is needed. */
struct kernel_names *kernel_names_new(const char *kallsyms_path);
void kernel_names_free(struct kernel_names *names);

void kernel_names_answer(struct kernel_names *names, const struct kernel_identity *identity,
                         const struct questions *questions, struct answers *answers);

/* Where the kernel's own code lies, in the frames' terms. Both are 0 while that is not known. */
void kernel_names_core(const struct kernel_names *names, uint64_t *start, uint64_t *end);

bool kernel_is_running(const char *recorded_build_id);
