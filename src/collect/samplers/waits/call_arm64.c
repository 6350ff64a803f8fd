/* On arm64 a system call's number stays in x8, so the code has nothing to add. */
#include "collect/samplers/waits/kinds.h"

#ifdef __aarch64__

int64_t wait_call_in_code(const struct system_ops *system, int tid, uint64_t pc)
{
    (void)system;
    (void)tid;
    (void)pc;
    return -1;
}

#endif
