/* What a worker is asked about the frames of one image, and what it finds. */
#pragma once

#include "collect/builder.h"

struct questions {
    VEC(struct unnamed_frame) frames; /* by file key and offset */
};

struct answers {
    VEC(struct frame_name) names; /* one without a function gets a stand-in from the namer */
    char *advice;
    bool may_improve; /* some frames lack names that asking again, even about none, may find */
};

static inline void answer(struct answers *answers, struct unnamed_frame frame, char *function,
                          uint64_t start, uint64_t size)
{
    vec_push(&answers->names, (struct frame_name){.file_key = frame.file_key,
                                                  .offset = frame.offset,
                                                  .start = start,
                                                  .size = size,
                                                  .function = function});
}
