/* The target's threads that events are opened on: all of them, or the busiest that there is room
 * for. */
#pragma once

#include "collect/tasks/target.h"

struct roster {
    struct thread_list chosen;
    size_t listed;     /* how many there were to choose from */
    size_t limit;      /* set by the caller */
    struct map run_ns; /* by tid, as last read for a ranking */
};

void roster_fini(struct roster *roster);

/* Lists the threads afresh. True if they do not all fit, and one that is busy has won a place. */
bool roster_choose(struct roster *roster, struct tasks *tasks);

static inline bool roster_is_partial(const struct roster *roster)
{
    return roster->listed > roster->limit;
}

/* The descriptors that events may take, having raised our soft limit as far as it goes. */
size_t descriptors_claim(void);
