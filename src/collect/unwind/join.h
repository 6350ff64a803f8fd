/* Remembers the frames of whole stacks, to finish cut stacks of the same thread. Bounded. */
#pragma once

#include "collect/unwind/walk.h"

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
    struct map cut_threads;
    unsigned passed_over;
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
