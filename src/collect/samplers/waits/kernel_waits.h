/* Tells the kind of a wait from the kernel's side of its callchain. */
#pragma once

#include "collect/samplers/waits/kinds.h"

#include <stdio.h>

/* A zeroed one knows no function. */
struct kernel_waits {
    VEC(struct kernel_function {
        uint64_t start;
        uint64_t end;
        enum wait_kind kind;
    }) functions;
};

/* Keeps the few functions of a kallsyms file that tell a kind. None if addresses are hidden. */
void kernel_waits_read(struct kernel_waits *waits, FILE *kallsyms);
void kernel_waits_fini(struct kernel_waits *waits);

enum wait_kind kernel_waits_kind(const struct kernel_waits *waits,
                                 const struct record_sample *sample);
