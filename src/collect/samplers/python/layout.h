/* Where CPython keeps what a stack is read from, by version. 64-bit builds only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PYTHON_OLDEST 9
#define PYTHON_NEWEST 14

/* Offsets in the interpreter's structures, but for the sizes. */
enum field {
    RUNTIME_INTERPRETERS,
    INTERPRETER_NEXT,
    INTERPRETER_THREADS,
    STATE_NEXT,
    STATE_FRAME, /* in 3.11 and 3.12 it leads to a C frame, and that to the frame */
    STATE_PTHREAD,
    STATE_TID, /* 0 before 3.11 */
    C_FRAME_FRAME,
    FRAME_CALLER,
    FRAME_CODE,
    FRAME_POSITION,
    FRAME_STATUS, /* a byte: before 3.11 whether it runs, then whether C called it, then its owner
                   */
    FRAME_STACK_TOP, /* 3.11 and 3.12: negative unless it is calling Python, starting or ending */
    FRAME_CODE_COPY, /* 0 unless each thread has a copy of the bytecode */
    CODE_NAME,
    CODE_FILE,
    CODE_LINES,
    CODE_FIRST_LINE,
    CODE_BYTECODE,
    CODE_COPIES,
    OBJECT_TYPE,
    OBJECT_SIZE,
    BYTES_DATA,
    TEXT_STATE,
    TEXT_ASCII_SIZE,
    FIELD_COUNT,
};

struct layout {
    int minor;
    uint32_t at[FIELD_COUNT];
    uint8_t text_kind_shift;
};

/* So many bytes at the start of _PyRuntime hold the offsets that 3.13 and later publish. */
#define RUNTIME_HEAD_SIZE 768

/* False for a version that is not known, or a head that is not that version's. */
bool layout_init(struct layout *layout, int minor, const uint8_t head[RUNTIME_HEAD_SIZE]);
