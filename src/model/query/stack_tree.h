/* The samples in focus as a tree of names under their threads' names, for flame graph formats. */
#pragma once

#include "model/query/profile.h"

struct stack_node {
    char *name; /* a Python function's includes its file */
    enum file_kind kind;
    uint32_t parent;
    uint32_t depth;
    uint64_t self;
    uint64_t total;
};

/* Node 0 is the root. Nodes are in depth-first order, with siblings by name. */
struct stack_tree {
    VEC(struct stack_node) nodes;
    struct unit unit;
};

void stack_tree_query(struct stack_tree *tree, const struct scope *scope);
void stack_tree_fini(struct stack_tree *tree);

/* A function as exports name it. The caller frees it. */
char *exported_name(const struct function *function);
