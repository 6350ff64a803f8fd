/* Reads a running thread's Python frames. Nothing in the interpreter's memory is trusted. */
#pragma once

#include "collect/samplers/python/codes.h"
#include "model/builder.h"

/* A thread's PyThreadState. Zeroed, it has not been found. */
struct thread_state {
    uint64_t address;
    uint64_t pthread; /* tells when the address has gone to another thread */
    struct footprint footprint;
};

/* Zeroed, but for memory.reader. The caller sets memory.pid. */
struct frame_reader {
    struct memory memory;
    struct codes codes;
    VEC(struct place) places; /* innermost first; valid until the next read */
};

void frame_reader_fini(struct frame_reader *reader);

/* `tid` is the thread's id in its own pid namespace. False if the interpreter does not know it. */
bool frames_find_thread(struct frame_reader *reader, const struct runtime *runtime, int tid,
                        struct thread_state *state);

enum frames_result {
    FRAMES_READ,
    FRAMES_NONE, /* the thread runs no Python code, or the state is no longer its own */
    FRAMES_TORN,
};

enum frames_result frames_read(struct frame_reader *reader, const struct runtime *runtime,
                               struct thread_state *state, uint64_t now_ns);
