/* How to get from a frame at one address to its caller's. */
#pragma once

#include "collect/unwind/arch.h"

enum rule_kind {
    RULE_BARE,       /* no table covers the address */
    RULE_OFFSETS,    /* the fields below say it all */
    RULE_JIT_FRAME,  /* likewise, by the nearest prologue, which may be another function's */
    RULE_EXPRESSION, /* the table says more than they can hold */
    RULE_SIGNAL,     /* the kernel saved all registers on the stack */
    RULE_OUTERMOST,
    RULE_SWITCH,  /* the caller is on another stack, which only a frame pointer leads to */
    RULE_PENDING, /* the table is still being read */
};

#define RULE_SAVE_LIMIT 12

/*
 * The CFA is the caller's stack pointer, and other offsets are from it. There is no padding, since
 * rules are told apart by their bytes.
 */
struct rule {
    uint8_t kind;
    uint8_t cfa_register;
    uint8_t save_count;
    bool is_framed; /* the frame pointer holds the address of this frame's record */
    int32_t cfa_offset;
    int32_t return_offset; /* 0: the return address is still in the link register */
    int32_t save_offsets[RULE_SAVE_LIMIT];
    uint8_t save_registers[RULE_SAVE_LIMIT];
    uint32_t interrupts; /* not 0: the "return address" is that of an interrupted instruction */
};

/* A frame record is the caller's frame pointer, then the return address. */
#define RECORD_SIZE 16
#define WORD_SIZE 8

static inline void rule_add_save(struct rule *rule, int number, int32_t offset)
{
    rule->save_registers[rule->save_count] = (uint8_t)number;
    rule->save_offsets[rule->save_count++] = offset;
}

/* For a frame of `size` bytes beyond what the call itself pushed, with nothing saved in it. */
static inline struct rule rule_of_leaf(int32_t size)
{
    return (struct rule){.kind = RULE_OFFSETS,
                         .cfa_register = REGISTER_SP,
                         .cfa_offset = HAS_LINK_REGISTER ? size : size + WORD_SIZE,
                         .return_offset = HAS_LINK_REGISTER ? 0 : -WORD_SIZE};
}

/* For a frame whose record is at the address in that register. */
static inline struct rule rule_of_record(int base)
{
    return (struct rule){.kind = RULE_OFFSETS,
                         .cfa_register = (uint8_t)base,
                         .cfa_offset = RECORD_SIZE,
                         .return_offset = -WORD_SIZE,
                         .is_framed = base == REGISTER_FP,
                         .save_count = 1,
                         .save_registers = {REGISTER_FP},
                         .save_offsets = {-RECORD_SIZE}};
}
