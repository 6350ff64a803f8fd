/* The target's threads that events are opened on: all of them, or the busiest that there is room
 * for. */
#pragma once

#include "collect/tasks/target.h"

struct thread_map {
    struct thread_list chosen;
    size_t listed; /* how many there were to choose from */
    size_t limit;  /* set by the caller */

    /* Each thread's run time, by tid, as read for rankings. */
    struct map earlier;
    struct map latest;
    uint64_t read_ns;
};

void thread_map_fini(struct thread_map *thread_map);

/* Lists the threads afresh. If not all fit, it leaves room for those that get busy later. */
void thread_map_choose(struct thread_map *thread_map, struct tasks *tasks);

/* Lists those that should have events by now: all, or else those busy since last time. */
void thread_map_list_worthy(struct thread_map *thread_map, struct tasks *tasks,
                            struct thread_list *list);

static inline bool thread_map_is_partial(const struct thread_map *thread_map)
{
    return thread_map->listed > thread_map->limit;
}

/* The descriptors that events may take, having raised our soft limit as far as it goes. */
size_t descriptors_claim(void);
