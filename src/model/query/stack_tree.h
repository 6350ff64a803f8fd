/* The call tree as flame graph formats have it: by names alone, under their threads' names. */
#pragma once

#include "model/query/call_tree.h"

/* A frame of the tree. Its name lasts for the visit. */
struct stack_frame {
    const char *name; /* see exported_name() */
    enum file_kind kind;
    uint32_t depth;
    uint64_t start; /* the weight to its left */
    uint64_t self;
    uint64_t total;
};

/* Functions of one name in different files are one node, as they read the same. */
void profile_query_by_name(struct profile *profile, const struct scope *scope);

/* Depth first from the root, "all", with siblings by name. False skips a frame's callees. */
void stacks_visit(const struct profile *profile,
                  bool (*visit)(void *context, const struct stack_frame *frame), void *context);

/* A function as exports name it. The caller frees it. */
char *exported_name(const struct function *function);
