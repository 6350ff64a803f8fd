/* arm64: its registers, and the instructions that the unwinder recognises. */
#include "collect/unwind/arch.h"

#ifdef __aarch64__

#include <elf.h>
#include <string.h>

#define FOUR_FROM(first) (first), (first) + 1, (first) + 2, (first) + 3
#define SIXTEEN_FROM(first) \
    FOUR_FROM(first), FOUR_FROM((first) + 4), FOUR_FROM((first) + 8), FOUR_FROM((first) + 12)
#define ALL_FROM(first) SIXTEEN_FROM(first), SIXTEEN_FROM((first) + 16), (first) + 32

const struct arch arch = {
    .elf_machine = EM_AARCH64,
    .perf_numbers = {ALL_FROM(0)},
    .preserved = 0x3ff80000,
    .signal_slots = {ALL_FROM(39)}, /* past the siginfo, the ucontext's head and a fault address */
    .syscall_arguments = {0, 1, 2, 3},
    .syscall_number = 8,
    .pthread_tid_offsets = {0xd0, 0x20},
};

#define RET 0xd65f03c0U
#define SVC 0xd4000001U
#define MOV_FP_SP 0x910003fdU
#define MOV_X8(value) (0xd2800008U | (value) << 5)

/* The code lies above the 48 bits that user addresses have unless a program asks for more. */
uint64_t arch_strip(uint64_t address)
{
    return address & ((UINT64_C(1) << 48) - 1);
}

static uint32_t instruction(const struct code *code, int index)
{
    uint32_t word;

    memcpy(&word, code->bytes + CODE_REACH + 4 * index, sizeof word);
    return word;
}

/* The index of the first instruction that is no hint, such as BTI or PACIASP. */
static int skip_hints(const struct code *code)
{
    int index = 0;

    while (index < 2 && (instruction(code, index) & 0xfffff01f) == 0xd503201f)
        index++;
    return index;
}

/* stp x29, x30, [sp, #-N]! */
static bool pushes_record(uint32_t word)
{
    return (word & 0xffc07fff) == 0xa9807bfd;
}

/* At either instruction of the trampoline, or in its system call. */
static bool is_in_sigreturn(const struct code *code)
{
    for (int index = -2; index <= 0; index++)
        if (instruction(code, index) == MOV_X8(139U) && instruction(code, index + 1) == SVC)
            return true;
    return false;
}

/* A PLT stub has no table, and is adrp x16; ldr x17, [x16, #N]; add x16, x16, #N; br x17. */
static bool is_in_stub(const struct code *code, int at)
{
    for (int load = at - 2; load <= at + 1 && load < CODE_REACH / 4 - 1; load++)
        if ((instruction(code, load) & 0xffc003ff) == 0xf9400211 &&
            (instruction(code, load + 1) & 0xffc003ff) == 0x91000210)
            return instruction(code, load - 2) != 0xa9bf7bf0; /* the first stub pushes x16, x30 */
    return false;
}

enum shape arch_shape(const struct code *code)
{
    int index = skip_hints(code);
    uint32_t first = instruction(code, index);
    uint32_t second = instruction(code, index + 1);

    if (is_in_sigreturn(code))
        return SHAPE_SIGRETURN;
    if (first == MOV_X8(93U) && second == SVC)
        return SHAPE_OUTERMOST;
    if (first == RET || pushes_record(first) || is_in_stub(code, index))
        return SHAPE_LEAF;
    if (first == MOV_FP_SP && instruction(code, index - 1) == 0xa9bf7bfd)
        return SHAPE_RECORD;
    /* ldp x29, x30, [sp], #16 */
    return first == 0xa8c17bfd ? SHAPE_RECORD : SHAPE_UNKNOWN;
}

enum call arch_call_before(const struct code *code, int64_t *distance)
{
    uint32_t word = instruction(code, -1);

    if (word >> 26 == 0x25) { /* bl */
        *distance = (int64_t)((int32_t)(word << 6) / 16) - 4;
        return CALL_DIRECT;
    }
    /* blr, and its authenticating forms */
    return (word & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE;
}

bool arch_follows_syscall(const struct code *code)
{
    return instruction(code, -1) == SVC;
}

bool arch_is_stub(const struct code *code)
{
    return (instruction(code, skip_hints(code)) & 0x9f00001f) == 0x90000010; /* adrp x16 */
}

bool arch_opens_frame(const struct code *code)
{
    return pushes_record(instruction(code, skip_hints(code)));
}

uint32_t arch_locals_size(const uint8_t *prologue, size_t size)
{
    for (size_t i = 0; i + 4 <= size; i += 4) {
        uint32_t word;

        memcpy(&word, prologue + i, sizeof word);
        if ((word & 0xffc003ff) == 0xd10003ff) /* sub sp, sp, #imm */
            return word >> 10 & 0xfff;
    }
    return 0;
}

/* HotSpot's prologues are not known here, so its frames are left to their frame pointers. */
int32_t arch_jit_frame_size(const uint8_t *bytes, size_t size)
{
    (void)bytes, (void)size;
    return 0;
}

#endif
