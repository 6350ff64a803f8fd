/* The walk from a thread's registers out through its user frames. */
#pragma once

#include "collect/unwind/registers.h"
#include "collect/unwind/remote.h"
#include "collect/unwind/rules.h"

/* Where a frame was. `sp` is 0 if that is not known. */
struct position {
    uint64_t pc;
    uint64_t sp;
};

struct walk {
    struct rules *rules;
    struct remote *remote;
    struct maps *maps;
    struct stack_copy stack;

    /* Of the last frame placed, or before that of the first. */
    struct registers registers;
    bool is_return; /* its pc follows a call, and was not interrupted */

    struct place *places;
    struct position *positions;
    size_t count;
    size_t limit;
};

/* Goes as far as the stack copy leads. True if that is the outermost frame. */
bool walk_copy(struct walk *walk);

/*
 * The user part of the kernel's chain: the pc, then the return address of each frame record.
 * `first_fp` is the sampled frame pointer, where it began.
 */
struct chain {
    const uint64_t *addresses;
    size_t count;
    uint64_t first_fp;
};

/*
 * Goes on from the last frame with the chain, if that passed through this frame's own record, and
 * for as long as each function keeps one. True if it reaches the start of the thread.
 */
bool walk_splice(struct walk *walk, const struct chain *chain);

/* Takes the chain as it is, for a sample that has nothing else. True as above. */
bool walk_chain(struct walk *walk, const struct chain *chain);

/* The rule that the stack bears out for a frame that has no table; RULE_BARE if there is none. */
struct rule guess_rule(struct walk *walk);

/* Whether a frame record with this return address can be that of the last frame. */
bool guess_fits_record(struct walk *walk, uint64_t return_address);

/* Whether the address is in a JIT's method whose frame is known by its size alone. */
bool guess_is_jit_frame(struct walk *walk, uint64_t return_address);

/* Works out a frame pointer that is not known from the stack pointer and the prologue. */
void guess_frame_pointer(struct walk *walk, const struct rule *rule);

static inline uint64_t walk_pc(const struct walk *walk)
{
    return walk->registers.value[REGISTER_PC];
}

/* An address inside the instruction that the frame is at. */
static inline uint64_t walk_address(const struct walk *walk)
{
    return walk_pc(walk) - walk->is_return;
}

/* The mapping that has that instruction, or NULL. */
static inline const struct mapping *walk_mapping(const struct walk *walk)
{
    return maps_find(walk->maps, walk_address(walk));
}
