/* What became of each thread over a span, under all its names and whatever the focus. */
#pragma once

#include "model/catalog.h"
#include "model/history.h"

/* Times are MISSING unless measured. */
struct thread_life {
    uint32_t latest; /* its id at the end */
    int64_t exit_ns;
    int64_t run_ns;
    int64_t preempted_ns;
    int64_t unknown_ns;
    int64_t unmeasured_ns;
};

struct thread_lives {
    VEC(struct thread_life) all;
    uint32_t *numbers; /* by thread id: its place + 1 */
};

void thread_lives_init(struct thread_lives *lives, const struct catalog *catalog, struct span span);
void thread_lives_fini(struct thread_lives *lives);

/* The thread has a row in the span. */
static inline const struct thread_life *thread_life_of(const struct thread_lives *lives,
                                                       uint32_t thread)
{
    return &lives->all.items[lives->numbers[thread] - 1];
}

/* How a thread's time off the CPU divides, beyond the preempted time that was measured. */
struct off_cpu_times {
    int64_t preempted_ns; /* estimated for the intervals that give none */
    int64_t blocked_ns;   /* MISSING if none of it is known */
    int64_t unknown_ns;
};

struct off_cpu_times thread_life_off_cpu(const struct thread_life *life,
                                         const struct catalog *catalog, struct span span);
