/* Finds a system call's number in x86-64 code. */
#include "collect/samplers/waits/kinds.h"

#ifdef __x86_64__

#define MOV_TO_EAX 0xb8
#define NUMBER_LIMIT 512

int64_t wait_call_in_code(const struct system_ops *system, int tid, uint64_t pc)
{
    static const uint8_t syscall[] = {0x0f, 0x05};
    static const uint8_t clear_eax[] = {0x31, 0xc0};
    uint8_t code[40];
    const uint8_t *call = code + sizeof code - sizeof syscall;

    if (system->read_memory(tid, pc - sizeof code, code, sizeof code) != sizeof code ||
        memcmp(call, syscall, sizeof syscall) != 0)
        return -1;
    if (memcmp(call - sizeof clear_eax, clear_eax, sizeof clear_eax) == 0)
        return 0;
    /* Only the arguments are set up between the number and the call. */
    for (size_t at = sizeof code - sizeof syscall - sizeof(uint32_t); at-- > 0;) {
        uint32_t number;

        memcpy(&number, code + at + 1, sizeof number);
        if (code[at] == MOV_TO_EAX && number < NUMBER_LIMIT)
            return number;
        if (memcmp(code + at, syscall, sizeof syscall) == 0)
            break;
    }
    return -1;
}

#endif
