/* A window's slices, sorted into a lane for each CPU and for each thread. */
#pragma once

#include "model/query/focus.h"

struct stretch {
    uint64_t start_ns;
    uint64_t end_ns;
};

/* An interval in which a good part of a thread's time after blocking was the run queue's. */
struct slow_wakeups {
    struct stretch stretch;
    double share;
};

struct lane {
    uint64_t key;
    int32_t cpu;     /* CPU_UNKNOWN in a thread's lane */
    uint32_t thread; /* its latest id; 0 in a CPU's lane */
    uint64_t run_ns;
    uint64_t rank_ns; /* its running time within the stretch that orders the lanes */
    bool is_minor;    /* it ran far less than the busiest */
    uint8_t color;
    char letter;                           /* stands for the thread where there is no colour */
    VEC(const struct slice *) slices;      /* in order of time */
    VEC(struct slow_wakeups) slow_wakeups; /* likewise */
};

/* They last until the model's next update. */
struct lanes {
    const struct catalog *catalog;
    struct stretch window;
    VEC(struct lane) all; /* CPUs by number, then the threads in focus */
    size_t cpu_count;
    bool has_slow_wakeups;
    uint32_t *lane_of_thread;      /* by thread: index + 1, or 0 */
    VEC(struct stretch) blanks;    /* the intervals that have no detail */
    VEC(struct stretch) uncertain; /* those and all losses, in order, without overlaps */
};

/* Idle threads, and those that stand for others, appear only in their CPU's lane. */
static inline bool thread_has_lane(const struct thread *thread)
{
    return thread->kind == THREAD_KIND_USER || thread->kind == THREAD_KIND_KERNEL;
}

/* Threads go by their running time within `ranked`, which may be empty, and then by id. */
void lanes_query(struct lanes *lanes, const struct scope *scope, struct stretch ranked);

/* Also for zeroed ones. */
void lanes_fini(struct lanes *lanes);

/* The slice that followed another at once on its CPU, or NULL. */
const struct slice *lanes_successor(const struct lanes *lanes, const struct slice *slice);

enum lane_state {
    LANE_EMPTY, /* a thread that is not watched; or before a thread's first slice, or after its end
                 */
    LANE_RUNNING,
    LANE_IDLE,
    LANE_PREEMPTED,
    LANE_BLOCKED,
    LANE_WOKEN,   /* blocked and then on the run queue; no record shows the wake-up between them */
    LANE_UNKNOWN, /* records were lost, or no detail is kept */
    LANE_STATE_COUNT,
};

/* What a lane was doing at a moment. */
struct moment {
    enum lane_state state;
    struct stretch stretch;    /* for how long; a run is whole, though intervals cut it */
    const struct slice *slice; /* the run's last part, or the run that a wait follows; or NULL */
    double queued_share;       /* LANE_WOKEN: of all such time in the interval */
};

struct moment lane_moment(const struct lanes *lanes, const struct lane *lane, uint64_t time_ns);

/* A lane over one cell's stretch of time. */
struct tile {
    uint64_t ns[LANE_STATE_COUNT];
    uint64_t queued_ns;  /* preempted, and its share of LANE_WOKEN */
    uint32_t threads[2]; /* the two that ran longest, idle aside; 0 where there are fewer */
    uint64_t thread_ns[2];
    uint32_t runs;
};

struct tile lane_tile(const struct lanes *lanes, const struct lane *lane, struct stretch stretch);
