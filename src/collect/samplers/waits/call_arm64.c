/* On arm64 a system call's number stays in x8, so the code has nothing to add. */
#include "collect/samplers/waits/kinds.h"

#ifdef __aarch64__

int64_t wait_call_in_code(int pid, uint64_t pc)
{
    (void)pid;
    (void)pc;
    return -1;
}

#endif
