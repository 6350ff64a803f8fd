/* The timeline's slices: so many for an interval, and a gap on each CPU where the rest would be. */
#pragma once

#include "model/builder.h"

/* A zeroed one is ready. */
struct slices {
    size_t limit;
    struct map last; /* by CPU: 1 + the index of its latest slice */
};

/* `slice` has the records' times. It is joined to the one before if that only goes on. */
void slices_add(struct slices *slices, struct builder *builder, struct slice slice, bool joins);

/* At each flush. */
void slices_restart(struct slices *slices);
void slices_fini(struct slices *slices);
