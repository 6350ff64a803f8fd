/* Where a sleeping thread is, from /proc/PID/task/TID/syscall and its memory. Never stops it. */
#pragma once

#include "collect/tasks/tasks.h"
#include "collect/unwind/unwind.h"

enum sleeper_state {
    SLEEPER_ASLEEP,
    SLEEPER_AWAKE, /* running, or waiting for a CPU */
    SLEEPER_GONE,
    SLEEPER_DENIED,
};

struct sleeper {
    struct syscall_registers call; /* the number is -1 outside a call, as in a page fault */
    uint64_t sp;
    uint64_t pc;
};

enum sleeper_state sleeper_parse(struct sleeper *sleeper, const char *text);

/* With SLEEPER_ASLEEP, gives the id of its stack, the wait's mark included. Unless `sp` is 0, one
 * that sleeps with another stack pointer counts as awake. */
enum sleeper_state sleeper_stack(struct tasks *tasks, struct unwinder *unwinder, struct task *task,
                                 uint64_t sp, uint32_t *stack);

/* The stack under a wait whose callers are not known. */
uint32_t unknown_callers(struct builder *builder);
