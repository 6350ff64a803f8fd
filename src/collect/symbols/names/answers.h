/* What a worker is asked about the frames of one DSO, and what it finds. */
#pragma once

#include "model/builder.h"

struct questions {
    VEC(struct unnamed_frame) frames; /* by file key and offset */
};

struct answers {
    VEC(struct frame_name) names; /* one without a function gets a stand-in from the symbolizer */
    char *advice;
    bool may_improve; /* some frames lack names that asking again, even about none, may find */
};

/* Takes `function`. */
static inline void answer(struct answers *answers, struct unnamed_frame frame, char *function,
                          uint64_t start, uint64_t size)
{
    struct frame_name name = {frame.file_key, frame.offset, start, size, .function = NULL};

    name.function = function;
    vec_push(&answers->names, name);
}
