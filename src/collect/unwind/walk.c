#include "collect/unwind/walk.h"

#define INTERPRETER_ROOM_LIMIT 4096

/* Adds the frame that the registers point to. NULL if there is no code there, or no room. */
static const struct rule *walk_place(struct walk *walk)
{
    const struct registers *registers = &walk->registers;
    uint64_t pc = walk_pc(walk);
    const struct mapping *mapping = walk_mapping(walk);

    if (!mapping || walk->count == walk->limit)
        return NULL;

    const struct rule *rule = rules_at(walk->rules, walk->maps, mapping, pc, walk->is_return);

    /* A handler returns to the first instruction of its trampoline, which no call is before. */
    walk->places[walk->count] =
        mapping_place(mapping, rule->kind == RULE_SIGNAL ? pc : walk_address(walk));
    walk->positions[walk->count++] = (struct position){
        pc, registers_have(registers, REGISTER_SP) ? registers->value[REGISTER_SP] : 0};
    return rule;
}

static bool find_cfa(struct walk *walk, const struct rule *rule, uint64_t *cfa)
{
    const struct registers *registers = &walk->registers;

    if (rule->cfa_register == REGISTER_FP && !registers_have(registers, REGISTER_FP))
        guess_frame_pointer(walk, rule);
    if (registers_have(registers, rule->cfa_register))
        *cfa = registers->value[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    else if (rule->is_framed && registers_have(registers, REGISTER_FP))
        *cfa = registers->value[REGISTER_FP] + WORD_SIZE - (uint64_t)rule->return_offset;
    else
        return false;
    return true;
}

/* Leaves the registers alone if it fails. */
static bool step_by_offsets(struct walk *walk, const struct rule *rule)
{
    struct registers *registers = &walk->registers;
    uint64_t sp = registers->value[REGISTER_SP];
    uint64_t pc = registers->value[REGISTER_RA];
    uint64_t cfa;

    if (!find_cfa(walk, rule, &cfa))
        return false;
    if (rule->return_offset) {
        if (cfa <= sp || !stack_read(&walk->stack, cfa + (uint64_t)rule->return_offset, &pc))
            return false;
    } else if (!HAS_LINK_REGISTER || !registers_have(registers, REGISTER_RA)) {
        return false;
    }
    registers->known &= arch.preserved;
    for (int i = 0; i < rule->save_count; i++) {
        int number = rule->save_registers[i];
        uint64_t address = cfa + (uint64_t)rule->save_offsets[i];

        /* In an epilogue, tables still name the slots of registers that have been popped. */
        if (stack_read(&walk->stack, address, &registers->value[number]))
            registers->known |= REGISTER_BIT(number);
        else if (address >= sp)
            registers->known &= ~REGISTER_BIT(number);
    }
    registers_set(registers, REGISTER_SP, cfa);
    registers_set(registers, REGISTER_PC, arch_strip(pc));
    walk->is_return = !rule->interrupts;
    return true;
}

/* A compiled method is called only from the JIT's own code. */
static bool step_by_frame_size(struct walk *walk, const struct rule *rule)
{
    uint64_t slot =
        walk->registers.value[REGISTER_SP] + (uint64_t)(rule->cfa_offset + rule->return_offset);
    const struct mapping *mapping;
    uint64_t caller;

    return stack_read(&walk->stack, slot, &caller) &&
           (mapping = maps_find(walk->maps, caller - 1)) && mapping_is_jit(mapping) &&
           step_by_offsets(walk, rule);
}

/* HotSpot's interpreter grows its caller's frame, and keeps the old sp under its record. */
static void undo_interpreter_room(struct walk *walk)
{
    uint64_t *sp = &walk->registers.value[REGISTER_SP];
    uint64_t earlier_sp;

    if (stack_read(&walk->stack, *sp - RECORD_SIZE - WORD_SIZE, &earlier_sp) &&
        earlier_sp - *sp < INTERPRETER_ROOM_LIMIT && guess_is_jit_frame(walk, walk_pc(walk)))
        *sp = earlier_sp;
}

static bool step_by_guess(struct walk *walk)
{
    struct rule rule = guess_rule(walk);

    if (rule.kind != RULE_OFFSETS || !step_by_offsets(walk, &rule))
        return false;
    /* It may have saved any register, and on arm64 its record need not be at the frame's top. */
    if (rule.is_framed) {
        undo_interpreter_room(walk);
        walk->registers.known = REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_FP) |
                                (HAS_LINK_REGISTER ? 0 : REGISTER_BIT(REGISTER_SP));
    }
    return true;
}

static bool step_over_signal(struct walk *walk)
{
    struct registers saved = {0};
    uint64_t frame = walk->registers.value[REGISTER_SP];

    if (!registers_have(&walk->registers, REGISTER_SP))
        return false;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        uint64_t value;

        if (!stack_read(&walk->stack, frame + (uint64_t)arch.signal_slots[number] * WORD_SIZE,
                        &value))
            return false;
        registers_set(&saved, number, value);
    }
    walk->registers = saved;
    walk->is_return = false;
    return true;
}

bool walk_copy(struct walk *walk)
{
    bool has_stepped = true;

    for (const struct rule *rule; has_stepped && (rule = walk_place(walk));) {
        enum remote_result result;

        switch (rule->kind) {
        case RULE_OFFSETS:
            has_stepped = step_by_offsets(walk, rule);
            break;
        case RULE_JIT_FRAME:
            has_stepped = step_by_frame_size(walk, rule);
            break;
        case RULE_BARE:
            has_stepped = step_by_guess(walk);
            break;
        case RULE_SIGNAL:
            has_stepped = step_over_signal(walk);
            break;
        case RULE_EXPRESSION:
            result = remote_step(walk->remote, walk_mapping(walk), walk_address(walk),
                                 &walk->registers, &walk->stack);
            if (result != REMOTE_STEPPED)
                return result == REMOTE_OUTERMOST;
            walk->is_return = true;
            break;
        default:
            return rule->kind == RULE_OUTERMOST;
        }
    }
    return false;
}

/* The index of the chain's entry that came from the record at `fp`, or 0. */
static size_t chain_index_of(const struct walk *walk, const struct chain *chain, uint64_t fp)
{
    struct stack_copy stack = walk->stack;
    uint64_t record = chain->first_fp;

    for (size_t i = 1; i < chain->count; i++) {
        uint64_t caller;

        if (record == fp)
            return i;
        if (!stack_read(&stack, record + WORD_SIZE, &caller) ||
            arch_strip(caller) != chain->addresses[i] || !stack_read(&stack, record, &record))
            break;
    }
    return 0;
}

static const struct rule *place_caller(struct walk *walk, uint64_t return_address)
{
    walk->registers.known = 0;
    registers_set(&walk->registers, REGISTER_PC, return_address);
    walk->is_return = true;
    return walk_place(walk);
}

static bool is_start(struct walk *walk)
{
    const struct mapping *mapping = walk_mapping(walk);

    return mapping && walk->is_return && rules_is_start(walk->rules, mapping, walk_pc(walk));
}

/* Whether the frame pointer is this frame's, and not still its caller's or a mere number. */
static bool owns_record(const struct walk *walk, const struct rule *rule)
{
    const struct registers *registers = &walk->registers;

    if (!registers_have(registers, REGISTER_FP))
        return false;
    if (rule->kind != RULE_OFFSETS || !registers_have(registers, rule->cfa_register))
        return true;
    return registers->value[REGISTER_FP] + WORD_SIZE == registers->value[rule->cfa_register] +
                                                            (uint64_t)rule->cfa_offset +
                                                            (uint64_t)rule->return_offset;
}

bool walk_splice(struct walk *walk, const struct chain *chain)
{
    const struct mapping *mapping = walk_mapping(walk);

    if (!mapping || walk->count == walk->limit)
        return false;

    const struct rule *rule =
        rules_at(walk->rules, walk->maps, mapping, walk_pc(walk), walk->is_return);
    size_t i = owns_record(walk, rule)
                   ? chain_index_of(walk, chain, walk->registers.value[REGISTER_FP])
                   : 0;

    for (; i && i < chain->count; i++) {
        if (rule->kind == RULE_BARE ? !guess_fits_record(walk, chain->addresses[i])
                                    : !rule->is_framed)
            break;
        rule = place_caller(walk, chain->addresses[i]);
        if (!rule || rule->kind == RULE_OUTERMOST)
            return rule;
    }
    return is_start(walk);
}

bool walk_chain(struct walk *walk, const struct chain *chain)
{
    registers_set(&walk->registers, REGISTER_PC, chain->addresses[0]);

    const struct rule *rule = walk_place(walk);

    for (size_t i = 1; rule; i++) {
        if (rule->kind == RULE_OUTERMOST)
            return true;
        if ((i == chain->count || !rule->is_framed) && is_start(walk))
            return true;
        rule = i < chain->count ? place_caller(walk, chain->addresses[i]) : NULL;
    }
    return false;
}
