#include "collect/samplers/python/layout.h"

#include <string.h>

#define FIRST_TO_PUBLISH 13
#define OFFSET_LIMIT (1 << 20)
#define FREE_THREADED_AT 16

/* From 3.13 on, an entry is the place in _Py_DebugOffsets at which the offset is found. */
/* clang-format off */
static const uint16_t table[FIELD_COUNT][PYTHON_NEWEST - PYTHON_OLDEST + 1] = {
    /*                        3.9 3.10 3.11 3.12 3.13 3.14 */
    [RUNTIME_INTERPRETERS] = { 32,  32,  40,  40,  40,  40},
    [INTERPRETER_NEXT]     = {  0,   0,   0,   0,  64,  64},
    [INTERPRETER_THREADS]  = {  8,   8,  16,  72,  72,  72},
    [STATE_NEXT]           = {  8,   8,   8,   8, 168, 192},
    [STATE_FRAME]          = { 24,  24,  56,  56, 184, 208},
    [STATE_PTHREAD]        = {176, 176, 152, 136, 192, 216},
    [STATE_TID]            = {  0,   0, 160, 144, 200, 224},
    [C_FRAME_FRAME]        = {  0,   0,   8,   0,   0,   0},
    [FRAME_CALLER]         = { 24,  24,  48,   8, 232, 256},
    [FRAME_CODE]           = { 32,  32,  32,   0, 240, 264},
    [FRAME_POSITION]       = {104,  96,  56,  56, 248, 272},
    [FRAME_STATUS]         = {116, 108,  68,  70, 264, 288},
    [FRAME_STACK_TOP]      = {  0,   0,  64,  64,   0,   0},
    [FRAME_CODE_COPY]      = {  0,   0,   0,   0,   0, 304},
    [CODE_NAME]            = {112, 112, 128, 128, 296, 336},
    [CODE_FILE]            = {104, 104, 112, 112, 280, 320},
    [CODE_LINES]           = {120, 120, 136, 136, 304, 344},
    [CODE_FIRST_LINE]      = { 40,  40,  72,  68, 312, 352},
    [CODE_BYTECODE]        = {  0,   0, 184, 192, 344, 384},
    [CODE_COPIES]          = {  0,   0,   0,   0,   0, 392},
    [OBJECT_TYPE]          = {  8,   8,   8,   8, 360, 408},
    [OBJECT_SIZE]          = { 16,  16,  16,  16, 520, 600},
    [BYTES_DATA]           = { 32,  32,  32,  32, 528, 608},
    [TEXT_STATE]           = { 32,  32,  32,  32, 544, 624},
    [TEXT_ASCII_SIZE]      = { 48,  48,  48,  40, 560, 640},
};
/* clang-format on */

bool layout_init(struct layout *layout, int minor, const uint8_t head[RUNTIME_HEAD_SIZE])
{
    bool publishes = minor >= FIRST_TO_PUBLISH;

    if (minor < PYTHON_OLDEST || minor > PYTHON_NEWEST ||
        (publishes && memcmp(head, "xdebugpy", 8) != 0))
        return false;
    *layout = (struct layout){.minor = minor,
                              .text_kind_shift = minor >= 14 && head[FREE_THREADED_AT] ? 8 : 2};
    for (int field = 0; field < FIELD_COUNT; field++) {
        uint64_t offset = table[field][minor - PYTHON_OLDEST];

        if (publishes && offset)
            memcpy(&offset, head + offset, sizeof offset);
        if (offset > OFFSET_LIMIT)
            return false;
        layout->at[field] = (uint32_t)offset;
    }
    return true;
}
