/* Turns a sample into the places on its stack. */
#pragma once

#include "collect/dso/maps.h"
#include "model/builder.h"

enum stack_quality {
    STACK_WHOLE,
    STACK_JOINED,    /* its outermost place is MARK_JOINED */
    STACK_TRUNCATED, /* its outermost place is MARK_TRUNCATED */
    STACK_ABSENT,    /* the sample holds no callers: one place, unmarked */
};

/* Valid until the unwinder's next call. */
struct trace {
    struct place *places; /* innermost first; places[-1] is free for a wait's mark */
    size_t count;         /* 1 to STACK_DEPTH_LIMIT - 1 */
    size_t kernel_count;  /* so many at the front are the kernel's */
    enum stack_quality quality;
    size_t stack_needed; /* bytes of copy that it used; above the sample's room if that was short */
};

struct unwinder;

struct unwinder *unwinder_new(struct dsos *dsos);
void unwinder_free(struct unwinder *unwinder);

/* `thread_key` tells whose earlier stacks a truncated one may be joined to. */
struct trace unwind_sample(struct unwinder *unwinder, struct maps *maps, uint64_t thread_key,
                           const struct record *record);

/*
 * The user stack of a sleeping thread of the process, from the pointers that
 * /proc/PID/task/TID/syscall gives. Reads its memory without stopping it, so the caller checks
 * afterwards that it slept on. Without permission the trace is one frame, and truncated.
 */
struct trace unwind_live(struct unwinder *unwinder, struct maps *maps, uint64_t sp, uint64_t pc);

/* The user registers that samples must carry on this machine. */
uint64_t unwind_regs_mask(void);

struct syscall_registers {
    int64_t number; /* -1 on x86-64, where the kernel overwrites it on entry */
    uint64_t arguments[4];
};

/*
 * The registers that hold a system call, whether or not the thread is in one. False if the sample
 * lacks them.
 */
bool unwind_syscall(const struct record_sample *sample, struct syscall_registers *call);
