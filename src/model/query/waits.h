/* What each row of the thread table mostly waits for, and from where. */
#pragma once

#include "model/query/leaders.h"

struct thread_wait {
    uint64_t weight;     /* of all its waits, but for the folded idle ones */
    uint32_t wait;       /* the function that names the heaviest; 0 if it has none */
    uint32_t callers[2]; /* who asked for it, above the system's libraries, and from where; or 0 */
    bool is_parked;      /* it has idle waits only */
};

struct thread_waits {
    struct leaders active; /* their items are indexes + 1 into `sites` */
    struct leaders parked;
    VEC(struct thread_wait) sites;
    int64_t duration_ns; /* the part of the span in which waits were collected */
};

void thread_waits_query(struct thread_waits *waits, const struct scope *scope,
                        enum task_grouping grouping);
void thread_waits_fini(struct thread_waits *waits);

/* Zeros for a row without waits. */
struct thread_wait thread_waits_get(const struct thread_waits *waits, uint64_t key);

/* Tells the code that only carries a wait out from the code that asked for it. */
bool is_wait_wrapper(const struct function *function);
