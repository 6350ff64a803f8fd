/* Remembers the frames of whole stacks, to finish truncated stacks of the same thread. Bounded. */
#pragma once

#include "collect/unwind/walk.h"

/* The C library's frames around main(), or around a thread's function. */
#define ROOT_DEPTH 3
#define ROOT_SLOTS 256

/* A zeroed one is empty. */
struct joins {
    VEC(struct join_frame {
        uint64_t file_key;
        uint64_t offset;
        uint32_t caller; /* an index plus one; 0 for the outermost */
        uint32_t depth;
    }) frames;
    struct map by_path;     /* by a hash of the positions of a frame and of all its callers */
    struct map by_position; /* gives JOIN_AMBIGUOUS where the callers have differed */
    struct map truncated_threads;
    unsigned passed_over;
    struct root {
        uint64_t generation;      /* of the process's maps */
        uint64_t pcs[ROOT_DEPTH]; /* from the outermost in */
    } roots[ROOT_SLOTS][2];
};

void joins_fini(struct joins *joins);

/* For a walk that reached the outermost frame. `is_deep`: it came near the end of its copy. */
void joins_remember(struct joins *joins, uint64_t thread_key, const struct walk *walk,
                    bool is_deep);

/*
 * Adds the callers that the walk's last frame had, at the same address and stack pointer, in every
 * whole stack remembered. False, with nothing added, if there are none.
 */
bool joins_finish(struct joins *joins, uint64_t thread_key, struct walk *walk);

/*
 * For a walk that frame pointers led to the C library's start-up code, where they end. Adds the
 * one or two frames beyond, if the process has shown them, so that its stacks have one root.
 */
void joins_add_root(struct joins *joins, struct walk *walk);
