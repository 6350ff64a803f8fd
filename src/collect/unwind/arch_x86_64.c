/* x86-64: its registers, and the instructions that the unwinder recognises. */
#include "collect/unwind/arch.h"

#ifdef __x86_64__

#include "base/alloc.h"

#include <asm/perf_regs.h>
#include <elf.h>
#include <string.h>

const struct arch arch = {
    .elf_machine = EM_X86_64,
    .perf_numbers = {PERF_REG_X86_AX, PERF_REG_X86_DX, PERF_REG_X86_CX, PERF_REG_X86_BX,
                     PERF_REG_X86_SI, PERF_REG_X86_DI, PERF_REG_X86_BP, PERF_REG_X86_SP,
                     PERF_REG_X86_R8, PERF_REG_X86_R9, PERF_REG_X86_R10, PERF_REG_X86_R11,
                     PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15,
                     PERF_REG_X86_IP},
    .perf_refused = 0xf000,
    .preserved = 0xf048,
    .signal_slots = {18, 17, 19, 16, 14, 13, 15, 20, 5, 6, 7, 8, 9, 10, 11, 12, 21},
    .syscall_arguments = {5, 4, 1, 10},
    .syscall_number = -1,
    .pthread_tid_offsets = {0x2d0, 0x30},
};

#define STARTS_WITH(bytes, text) (!memcmp(bytes, text, sizeof(text) - 1))
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define STACK_PROBE "\x89\x84\x24\x00" /* mov [rsp - PAGES], eax */
#define SAFEPOINT_POLL "\x49\x3b\xa7"  /* cmp rsp, [r15 + N] */

uint64_t arch_strip(uint64_t address)
{
    return address;
}

static const uint8_t *skip_landing_pad(const struct code *code)
{
    const uint8_t *here = code->bytes + CODE_REACH;

    return STARTS_WITH(here, ENDBR64) ? here + 4 : here;
}

/* The instructions of HotSpot's prologues and epilogues at which there is no frame. */
static enum shape hotspot_shape(const uint8_t *here)
{
    bool follows_probe = STARTS_WITH(here - 7, STACK_PROBE);

    if ((STARTS_WITH(here, STACK_PROBE) && here[7] == 0x55) || (follows_probe && here[0] == 0x55) ||
        (STARTS_WITH(here, "\x48\x81\xec") && STARTS_WITH(here + 7, "\x48\x89\x6c\x24")) ||
        (STARTS_WITH(here, SAFEPOINT_POLL) && STARTS_WITH(here + 7, "\x0f\x87")) ||
        (STARTS_WITH(here - 7, SAFEPOINT_POLL) && STARTS_WITH(here, "\x0f\x87")))
        return SHAPE_LEAF;
    if ((STARTS_WITH(here - 8, STACK_PROBE) && here[-1] == 0x55) ||
        STARTS_WITH(here, "\x5d" SAFEPOINT_POLL))
        return SHAPE_RECORD;
    return SHAPE_UNKNOWN;
}

enum shape arch_shape(const struct code *code)
{
#define PATTERN(text, shape)          \
    {                                 \
        text, sizeof(text) - 1, shape \
    }
    static const struct {
        const char *bytes;
        size_t size;
        enum shape shape;
    } patterns[] = {
        PATTERN("\xc3", SHAPE_LEAF),                     /* ret */
        PATTERN("\x55\x48\x89\xe5", SHAPE_LEAF),         /* push rbp; mov rbp, rsp */
        PATTERN("\x55\x48\x8b\xec", SHAPE_LEAF),         /* the same, as HotSpot encodes it */
        PATTERN("\x48\x83\xec\x08\xff\xd1", SHAPE_LEAF), /* sub rsp, 8; call rcx */
        PATTERN("\x48\x89\xe5", SHAPE_RECORD),           /* mov rbp, rsp */
        PATTERN("\x48\x8b\xec", SHAPE_RECORD),
        PATTERN("\x5d\xc3", SHAPE_RECORD),                     /* pop rbp; ret */
        PATTERN("\x48\x83\xc4\x08\xc3", SHAPE_PADDED),         /* add rsp, 8; ret */
        PATTERN("\xff\xd1\x48\x83\xc4\x08\xc3", SHAPE_PADDED), /* call rcx; add rsp, 8; ret */
        PATTERN("\x89\xc7\x31\xc0\xb0\x3c\x0f\x05", SHAPE_OUTERMOST), /* musl's clone: exit */
        PATTERN("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", SHAPE_SIGRETURN),
        PATTERN("\xb8\x0f\x00\x00\x00\x0f\x05", SHAPE_SIGRETURN),
    };
    const uint8_t *here = skip_landing_pad(code);

    for (size_t i = 0; i < LENGTH(patterns); i++)
        if (!memcmp(here, patterns[i].bytes, patterns[i].size))
            return patterns[i].shape;
    return hotspot_shape(here);
}

/* The length of an instruction of one opcode byte, from its ModRM and SIB bytes. */
static int length_by_operand(uint8_t modrm, uint8_t sib)
{
    int mode = modrm >> 6;
    bool has_sib = mode != 3 && (modrm & 7) == 4;
    bool is_absolute = mode == 0 && ((has_sib ? sib : modrm) & 7) == 5;

    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

enum call arch_call_before(const struct code *code, int64_t *distance)
{
    const uint8_t *here = code->bytes + CODE_REACH;

    if (here[-5] == 0xe8) {
        int32_t operand;

        memcpy(&operand, here - 4, sizeof operand);
        *distance = operand;
        return CALL_DIRECT;
    }
    for (int length = 2; length <= 7; length++) {
        const uint8_t *start = here - length;

        if (start[0] == 0xff && (start[1] >> 3 & 7) == 2 &&
            length_by_operand(start[1], start[2]) == length)
            return CALL_INDIRECT;
    }
    return CALL_NONE;
}

bool arch_follows_syscall(const struct code *code)
{
    return STARTS_WITH(code->bytes + CODE_REACH - 2, "\x0f\x05");
}

bool arch_is_stub(const struct code *code)
{
    const uint8_t *here = skip_landing_pad(code);

    /* mold puts the symbol's index in r11 first. */
    return STARTS_WITH(here, "\xff\x25") || STARTS_WITH(here, "\xf2\xff\x25") ||
           (STARTS_WITH(here, "\x41\xbb") && STARTS_WITH(here + 6, "\xff\x25"));
}

bool arch_opens_frame(const struct code *code)
{
    return *skip_landing_pad(code) == 0x55;
}

uint32_t arch_locals_size(const uint8_t *prologue, size_t size)
{
    uint32_t room = 0;

    for (size_t i = 0; i + 7 <= size && !room; i++) {
        if (STARTS_WITH(prologue + i, "\x48\x83\xec")) /* sub rsp, imm8 */
            room = prologue[i + 3];
        else if (STARTS_WITH(prologue + i, "\x48\x83\xc4\x80")) /* add rsp, -128 */
            room = 128;
        else if (STARTS_WITH(prologue + i, "\x48\x81\xec")) /* sub rsp, imm32 */
            memcpy(&room, prologue + i + 3, sizeof room);
    }
    return room;
}

int32_t arch_jit_frame_size(const uint8_t *bytes, size_t size)
{
    for (size_t i = size; i-- > 0;) {
        uint8_t at[24] = {0};
        uint32_t room;

        if (bytes[i] != 0x48 || i < 8)
            continue;
        memcpy(at, bytes + i, size - i < sizeof at ? size - i : sizeof at);
        if (bytes[i - 1] == 0x55 &&
            (STARTS_WITH(at, "\x48\x8b\xec") || STARTS_WITH(at, "\x48\x89\xe5")))
            return 0;
        if (STARTS_WITH(at, "\x48\x83\xec"))
            room = at[3];
        else if (STARTS_WITH(at, "\x48\x81\xec"))
            memcpy(&room, at + 3, sizeof room);
        else
            continue;
        /* A probe of the stack; push rbp; sub rsp, N */
        if (bytes[i - 1] == 0x55 && STARTS_WITH(bytes + i - 8, STACK_PROBE) && room < 1U << 20)
            return (int32_t)room + 8;
        /* sub rsp, N; mov [rsp + N - 8], rbp; and perhaps mov rbp, rsp */
        if (at[1] == 0x81 && STARTS_WITH(at + 7, "\x48\x89\x6c\x24") && at[11] + 8U == room)
            return STARTS_WITH(at + 12, "\x48\x8b\xec") ? 0 : (int32_t)room;
    }
    return -1;
}

#endif
