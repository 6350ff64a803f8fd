/* Samples of this very process, made without the kernel, and an unwinder for them. */
#pragma once

#include "collect/unwind/registers.h"
#include "collect/unwind/unwind.h"

/* Must not be moved. */
struct own_unwinder {
    struct dsos dsos;
    struct maps maps;
    struct unwinder *unwinder;
};

void own_unwinder_init(struct own_unwinder *own, int pid);
void own_unwinder_fini(struct own_unwinder *own);

/* A user-mode sample with all registers and a full copy. It refers to `regs` and `stack`. */
struct record sampled_record(const struct registers *registers, uint64_t regs[REGISTER_COUNT],
                             const void *stack, size_t size);
