/* The user registers in a sample. */
#include "collect/unwind/registers.h"

#include "collect/unwind/unwind.h"

uint64_t unwind_regs_mask(void)
{
    uint64_t mask = 0;

    for (int number = 0; number < REGISTER_COUNT; number++)
        mask |= UINT64_C(1) << arch.perf_numbers[number];
    return mask;
}

void registers_of_sample(struct registers *registers, const struct record_sample *sample)
{
    uint64_t by_perf_number[64];
    const uint64_t *next = sample->regs;

    *registers = (struct registers){0};
    if (!next || sample->regs_abi != PERF_SAMPLE_REGS_ABI_64 ||
        sample->regs_mask & arch.perf_refused)
        return;
    for (uint64_t rest = sample->regs_mask; rest; rest &= rest - 1)
        by_perf_number[__builtin_ctzll(rest)] = *next++;
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (sample->regs_mask >> arch.perf_numbers[number] & 1)
            registers_set(registers, number, by_perf_number[arch.perf_numbers[number]]);
}

bool unwind_syscall(const struct record_sample *sample, struct syscall_registers *call)
{
    struct registers registers;

    registers_of_sample(&registers, sample);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++) {
        if (!registers_have(&registers, arch.syscall_arguments[i]))
            return false;
        call->arguments[i] = registers.value[arch.syscall_arguments[i]];
    }
    call->number = arch.syscall_number < 0 ? -1 : (int64_t)registers.value[arch.syscall_number];
    return true;
}
