/* What the unwinder knows of the machine that it was built for. Registers have DWARF's numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_RA = 16,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
};
#elif defined(__aarch64__)
enum {
    REGISTER_FP = 29,
    REGISTER_RA = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
};
#else
#error "pmutop unwinds stacks on x86-64 and arm64 only"
#endif

#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define HAS_LINK_REGISTER (REGISTER_RA != REGISTER_PC)
#define SYSCALL_ARGUMENTS 4

/* The bytes on either side of an address in code; zero where they could not be read. */
#define CODE_REACH 16

struct code {
    uint8_t bytes[2 * CODE_REACH];
};

/* What a few instructions say about a frame that has no table. */
enum shape {
    SHAPE_UNKNOWN,
    SHAPE_LEAF,      /* the stack is as the call left it */
    SHAPE_RECORD,    /* a frame record is at the stack pointer, and nothing else */
    SHAPE_PADDED,    /* one word lies over the return address */
    SHAPE_OUTERMOST, /* the thread exits on return */
    SHAPE_SIGRETURN,
};

enum call {
    CALL_NONE,
    CALL_DIRECT,
    CALL_INDIRECT,
};

struct arch {
    uint16_t elf_machine;
    uint8_t perf_numbers[REGISTER_COUNT];
    uint64_t perf_refused; /* a mask with any of these is another architecture's */
    uint64_t preserved;    /* the registers that a call keeps */

    /* Where the kernel saved each register, in words above the stack pointer at sigreturn. */
    uint8_t signal_slots[REGISTER_COUNT];

    uint8_t syscall_arguments[SYSCALL_ARGUMENTS];
    int syscall_number; /* -1 if the kernel overwrites it on entry */

    uint16_t pthread_tid_offsets[2]; /* of the thread's id in a pthread_t: glibc, musl */
};

extern const struct arch arch;

/* A return address without its authentication code. */
uint64_t arch_strip(uint64_t address);

enum shape arch_shape(const struct code *code);

/* The call that returns here. For a direct one, `*distance` leads from here to its target. */
enum call arch_call_before(const struct code *code, int64_t *distance);

bool arch_follows_syscall(const struct code *code);

/* The next two take the address of a function. A stub only jumps on, as in a PLT. */
bool arch_is_stub(const struct code *code);
bool arch_opens_frame(const struct code *code);

/* The room that a prologue makes under the registers that it saves. */
uint32_t arch_locals_size(const uint8_t *prologue, size_t size);

/*
 * HotSpot's compiled methods keep no frame pointer unless told to. Finds the last prologue in the
 * bytes, and gives the size of its frame less the return address: 0 if it sets the frame pointer,
 * and -1 if there is none.
 */
int32_t arch_jit_frame_size(const uint8_t *bytes, size_t size);
