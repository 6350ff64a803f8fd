/*
 * Steps through code that has no table. A word on the stack is taken for a return address only if
 * the call before it could have led to the frame in hand.
 */
#include "collect/unwind/table.h"
#include "collect/unwind/walk.h"

#define BARE_FUNCTION_LIMIT (64 << 10)
#define SYSCALL_WRAPPER_LIMIT 256
#define NEARBY 4096
#define PROLOGUE_SIZE 96

enum fit {
    FIT_NONE,     /* no call is before it, or the call led to some other function */
    FIT_INDIRECT, /* the call does not say where it led */
    FIT_FRAMED,   /* it led to bare code that makes a frame, or that jumped here */
    FIT_LEAF,     /* it led to this function, which makes none */
};

static enum fit fit_of_target(struct walk *walk, uint64_t target, uint64_t return_address)
{
    const struct mapping *mapping = maps_find(walk->maps, target);
    uint64_t into = walk_pc(walk) - target;
    struct code code;

    if (!mapping || !code_at(walk->maps, mapping, target, &code))
        return FIT_NONE;
    if (arch_is_stub(&code) || mapping_is_jit(mapping))
        return FIT_INDIRECT;

    bool can_be_here = into < BARE_FUNCTION_LIMIT && return_address - target > into;

    /* C enters JIT code through a pointer, so a direct call led to a function that jumped on. */
    if (mapping_is_jit(walk_mapping(walk)))
        return FIT_INDIRECT;
    /* Looked up as a return address, so that no rule comes from a prologue's instructions. */
    if (rules_at(walk->rules, walk->maps, mapping, target + 1, true)->kind != RULE_BARE)
        /* glibc ends clone's table before the system call, after which there are two threads. */
        return can_be_here && into < SYSCALL_WRAPPER_LIMIT &&
                       code_follows_syscall(walk->maps, walk_mapping(walk), walk_pc(walk))
                   ? FIT_LEAF
                   : FIT_NONE;
    return can_be_here && !arch_opens_frame(&code) ? FIT_LEAF : FIT_FRAMED;
}

static enum fit fit_of(struct walk *walk, const struct mapping *mapping, uint64_t return_address)
{
    struct code code;
    int64_t distance;

    if (!mapping || !code_at(walk->maps, mapping, return_address, &code))
        return FIT_NONE;
    switch (arch_call_before(&code, &distance)) {
    case CALL_DIRECT:
        return fit_of_target(walk, return_address + (uint64_t)distance, return_address);
    case CALL_INDIRECT:
        return FIT_INDIRECT;
    default:
        return FIT_NONE;
    }
}

bool guess_fits_record(struct walk *walk, uint64_t return_address)
{
    const struct mapping *mapping = maps_find(walk->maps, return_address - 1);

    /* Interpreters push return addresses of their own making, and so does the kernel. */
    return mapping &&
           (mapping_is_jit(mapping) || fit_of(walk, mapping, return_address) != FIT_NONE ||
            rules_at(walk->rules, walk->maps, mapping, return_address, true)->kind == RULE_SIGNAL);
}

bool guess_is_jit_frame(struct walk *walk, uint64_t return_address)
{
    const struct mapping *mapping = maps_find(walk->maps, return_address - 1);

    return mapping && mapping_is_jit(mapping) &&
           rules_at(walk->rules, walk->maps, mapping, return_address, true)->kind == RULE_JIT_FRAME;
}

static bool is_leaf(struct walk *walk)
{
    const struct registers *registers = &walk->registers;
    uint64_t caller = arch_strip(registers->value[REGISTER_RA]);

    if (walk->is_return)
        return false;
    if (HAS_LINK_REGISTER ? !registers_have(registers, REGISTER_RA)
                          : !stack_read(&walk->stack, registers->value[REGISTER_SP], &caller))
        return false;
    /*
     * A JIT's frames hold stale return addresses in slots that they have not yet written. But under
     * a method that keeps no frame pointer, this is a stub, and that register is of no use.
     */
    if (mapping_is_jit(maps_find(walk->maps, walk_pc(walk))))
        return guess_is_jit_frame(walk, caller);

    enum fit fit = fit_of(walk, maps_find(walk->maps, caller - 1), caller);

    /* After a call of the function's own, the link register points into the function itself. */
    return fit == FIT_LEAF ||
           (fit == FIT_INDIRECT &&
            !(HAS_LINK_REGISTER && caller + NEARBY - walk_pc(walk) < 2 * NEARBY));
}

struct rule guess_rule(struct walk *walk)
{
    const struct registers *registers = &walk->registers;
    uint64_t fp = registers->value[REGISTER_FP];
    uint64_t caller;

    if (is_leaf(walk))
        return rule_of_leaf(0);
    if (registers_have(registers, REGISTER_FP) && fp % WORD_SIZE == 0 &&
        fp >= registers->value[REGISTER_SP] && stack_read(&walk->stack, fp + WORD_SIZE, &caller) &&
        guess_fits_record(walk, arch_strip(caller)))
        return rule_of_record(REGISTER_FP);
    return (struct rule){.kind = RULE_BARE};
}

void guess_frame_pointer(struct walk *walk, const struct rule *rule)
{
    const struct mapping *mapping = walk_mapping(walk);
    uint64_t start = remote_function_start(walk->remote, mapping, walk_address(walk));
    uint64_t length = walk_pc(walk) - start;
    uint8_t prologue[PROLOGUE_SIZE];
    int32_t lowest = -rule->cfa_offset;

    if (!start || !registers_have(&walk->registers, REGISTER_SP) ||
        !table_read(mapping->dso, mapping_offset(mapping, start), prologue, sizeof prologue))
        return;
    for (int i = 0; i < rule->save_count; i++)
        if (rule->save_offsets[i] < lowest)
            lowest = rule->save_offsets[i];

    uint64_t cfa = walk->registers.value[REGISTER_SP] - (uint64_t)lowest +
                   arch_locals_size(prologue, length < sizeof prologue ? length : sizeof prologue);
    uint64_t caller;
    struct code code;
    int64_t distance;

    /* This fails where the frame has grown since its prologue, as with alloca(). */
    if (!stack_read(&walk->stack, cfa + (uint64_t)rule->return_offset, &caller))
        return;
    caller = arch_strip(caller);
    mapping = maps_find(walk->maps, caller - 1);
    if (mapping && code_at(walk->maps, mapping, caller, &code) &&
        arch_call_before(&code, &distance) != CALL_NONE)
        registers_set(&walk->registers, REGISTER_FP, cfa - (uint64_t)rule->cfa_offset);
}
