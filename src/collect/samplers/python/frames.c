#include "collect/samplers/python/frames.h"

#include "base/hash.h"
#include "collect/unwind/arch.h"

#define STATE_LIMIT 20000
#define NEW_CODE_ROUNDS 3
#define DEPTH_LIMIT 1024
#define CODE_UNIT 2

enum {
    RUNNING_IN_39 = 1,
    RUNNING_IN_310 = 0,
    FIRST_SHIM_OWNER = 3, /* frames that only mark where C called Python */
    LAST_OWNER = 4,
};

void frame_reader_fini(struct frame_reader *reader)
{
    memory_fini(&reader->memory);
    codes_fini(&reader->codes);
    vec_free(&reader->places);
}

/* Before 3.11 a state has no tid, and until 3.11.2 a fork left the parent's in it. */
static bool is_thread(struct memory *memory, const struct layout *layout, uint64_t state, int tid,
                      uint64_t *pthread)
{
    uint64_t found;

    if (!memory_word(memory, state + layout->at[STATE_PTHREAD], pthread) || !*pthread)
        return false;
    if (layout->at[STATE_TID] && memory_word(memory, state + layout->at[STATE_TID], &found) &&
        found == (uint64_t)tid)
        return true;
    for (size_t i = 0; layout->minor <= 11 && i < LENGTH(arch.pthread_tid_offsets); i++)
        if (memory_number(memory, *pthread + arch.pthread_tid_offsets[i], 4, &found) &&
            found == (uint64_t)tid)
            return true;
    return false;
}

static bool read_top(struct memory *memory, const struct layout *layout, uint64_t state,
                     uint64_t *frame)
{
    return memory_word(memory, state + layout->at[STATE_FRAME], frame) &&
           (layout->minor < 11 || layout->minor > 12 ||
            memory_word(memory, *frame + layout->at[C_FRAME_FRAME], frame));
}

bool frames_find_thread(struct frame_reader *reader, const struct runtime *runtime, int tid,
                        struct thread_state *found)
{
    struct memory *memory = &reader->memory;
    const struct layout *layout = &runtime->layout;
    struct footprint footprint = {0};
    uint64_t interpreter;
    uint64_t top = 0;
    int steps = 0;

    found->address = 0;
    memory_begin(memory, &footprint);
    memory_word(memory, runtime->address + layout->at[RUNTIME_INTERPRETERS], &interpreter);
    /* A thread has a state in each interpreter that it has entered, and the newest comes first. */
    while (interpreter && !top && steps++ < STATE_LIMIT) {
        uint64_t state;

        memory_word(memory, interpreter + layout->at[INTERPRETER_THREADS], &state);
        while (state && !top && steps++ < STATE_LIMIT) {
            uint64_t pthread;

            if (is_thread(memory, layout, state, tid, &pthread)) {
                found->address = state;
                found->pthread = pthread;
                read_top(memory, layout, state, &top);
            }
            memory_word(memory, state + layout->at[STATE_NEXT], &state);
            if (steps % 256 == 0) {
                footprint.blocks.count = 0;
                memory_begin(memory, &footprint);
            }
        }
        memory_word(memory, interpreter + layout->at[INTERPRETER_NEXT], &interpreter);
    }
    vec_free(&footprint.blocks);
    return found->address;
}

/* How many bytes into its bytecode the frame is. False if that is not in the code object's. */
static bool read_position(struct memory *memory, const struct layout *layout, uint64_t frame,
                          uint64_t code, uint64_t *position)
{
    const uint32_t *at = layout->at;
    uint64_t start = code + at[CODE_BYTECODE];
    uint64_t copy = 0;
    uint64_t units;

    if (layout->minor < 11) {
        if (!memory_number(memory, frame + at[FRAME_POSITION], 4, position))
            return false;
        *position = *position > INT32_MAX ? 0 : *position * (layout->minor == 9 ? 1 : CODE_UNIT);
        return true;
    }
    if (at[FRAME_CODE_COPY] && memory_number(memory, frame + at[FRAME_CODE_COPY], 4, &copy) &&
        copy &&
        !(memory_word(memory, code + at[CODE_COPIES], &start) &&
          memory_word(memory, start + (copy + 1) * sizeof start, &start)))
        return false;
    if (!memory_word(memory, frame + at[FRAME_POSITION], position) ||
        !memory_word(memory, code + at[OBJECT_SIZE], &units))
        return false;
    /* One that has not begun is a unit before the start. */
    *position = *position == start - CODE_UNIT ? 0 : *position - start;
    return *position / CODE_UNIT < units;
}

static bool add_frame(struct frame_reader *reader, const struct runtime *runtime, uint64_t frame,
                      uint64_t now_ns)
{
    const struct layout *layout = &runtime->layout;
    uint64_t address;
    uint64_t position;

    if (!memory_word(&reader->memory, frame + layout->at[FRAME_CODE], &address))
        return false;
    address &= ~UINT64_C(3); /* 3.14 tags its references */

    struct code_object *code = codes_get(&reader->codes, &reader->memory, runtime, address, now_ns);

    if (!code)
        return false;
    if (!code->lines.first_line) /* the interpreter's own, such as the frame around __init__ */
        return true;
    if (!read_position(&reader->memory, layout, frame, address, &position))
        return false;
    if (position != code->position) {
        code->position = position;
        code->line = code->lines.size ? line_at(&code->lines, layout->minor, position)
                                      : (uint32_t)code->lines.first_line;
    }
    vec_push(&reader->places, (struct place){&code->file, hash_pair(code->name_hash, code->line),
                                             code->name, code->line});
    return true;
}

/*
 * In 3.11 and 3.12 a frame that has returned keeps its link, and by the time that it is read,
 * another function may be in its caller's place. That one is not in the middle of a call.
 */
static bool is_calling(struct memory *memory, const struct layout *layout, uint64_t frame)
{
    uint64_t top;
    uint64_t code;
    uint64_t position;

    return !layout->at[FRAME_STACK_TOP] ||
           (memory_number(memory, frame + layout->at[FRAME_STACK_TOP], 4, &top) &&
            top <= INT32_MAX && memory_word(memory, frame + layout->at[FRAME_CODE], &code) &&
            read_position(memory, layout, frame, code, &position) && position);
}

static enum frames_result read_once(struct frame_reader *reader, const struct runtime *runtime,
                                    struct thread_state *state, uint64_t now_ns)
{
    struct memory *memory = &reader->memory;
    const struct layout *layout = &runtime->layout;
    int minor = layout->minor;
    bool was_called_by_c = true;
    uint64_t pthread;
    uint64_t frame;

    reader->places.count = 0;
    codes_trim(&reader->codes);
    memory_begin(memory, &state->footprint);
    if (!memory_word(memory, state->address + layout->at[STATE_PTHREAD], &pthread) ||
        pthread != state->pthread)
        return FRAMES_NONE;
    if (!read_top(memory, layout, state->address, &frame))
        return FRAMES_TORN;

    /* A loop in torn links is told from deep recursion by meeting this frame again. */
    uint64_t milestone = 0;

    for (unsigned depth = 1; frame; depth++) {
        uint64_t status;

        if (frame == milestone ||
            !memory_number(memory, frame + layout->at[FRAME_STATUS], 1, &status))
            return FRAMES_TORN;
        if (!(depth & (depth - 1)))
            milestone = frame;
        if (depth > DEPTH_LIMIT) {
            vec_push(&reader->places, place_of_mark(FILE_MARK, MARK_TRUNCATED));
            return FRAMES_READ;
        }

        bool is_shim = minor >= 12 && status >= FIRST_SHIM_OWNER;

        if (!was_called_by_c && !is_shim && !is_calling(memory, layout, frame))
            return FRAMES_TORN;
        if ((minor == 9 && status != RUNNING_IN_39) || (minor == 10 && status != RUNNING_IN_310) ||
            status > LAST_OWNER || (!is_shim && !add_frame(reader, runtime, frame, now_ns)) ||
            !memory_word(memory, frame + layout->at[FRAME_CALLER], &frame))
            return FRAMES_TORN;
        was_called_by_c = minor < 11 || (minor == 11 ? status : is_shim);
    }
    /* A generator that has just yielded has no caller either. */
    return !was_called_by_c ? FRAMES_TORN : reader->places.count ? FRAMES_READ : FRAMES_NONE;
}

/*
 * A name is read after the frames, by when other code may have taken its address. One that reads
 * the same before and after them was theirs.
 */
enum frames_result frames_read(struct frame_reader *reader, const struct runtime *runtime,
                               struct thread_state *state, uint64_t now_ns)
{
    for (int round = 0; round < NEW_CODE_ROUNDS; round++) {
        reader->codes.has_new = false;

        enum frames_result result = read_once(reader, runtime, state, now_ns);

        if (result != FRAMES_READ || !reader->codes.has_new)
            return result;
    }
    return FRAMES_TORN;
}
