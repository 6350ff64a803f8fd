/* A frame's registers, and the part of its thread's stack that is at hand. */
#pragma once

#include "collect/abi/record.h"
#include "collect/unwind/arch.h"

#include <string.h>

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known; /* a REGISTER_BIT for each */
};

struct stack_copy {
    const uint8_t *bytes;
    uint64_t start; /* the address of the first */
    size_t size;
    uint64_t reach; /* the end of the furthest word asked for, copied or not, from `start` */
};

/* None is known unless the sample is of a 64-bit task on this architecture. */
void registers_of_sample(struct registers *registers, const struct record_sample *sample);

static inline bool registers_have(const struct registers *registers, int number)
{
    return registers->known & REGISTER_BIT(number);
}

static inline void registers_set(struct registers *registers, int number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= REGISTER_BIT(number);
}

/* An address further than this above the stack pointer is on some other stack. */
#define STACK_SPAN_LIMIT (UINT64_C(8) << 20)

static inline bool stack_read(struct stack_copy *stack, uint64_t address, uint64_t *value)
{
    uint64_t at = address - stack->start;

    if (at >= STACK_SPAN_LIMIT)
        return false;
    if (at + sizeof *value > stack->reach)
        stack->reach = at + sizeof *value;
    if (at + sizeof *value > stack->size)
        return false;
    memcpy(value, stack->bytes + at, sizeof *value);
    return true;
}
