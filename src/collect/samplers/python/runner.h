/* Whether a thread is running just now, from /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct runner {
    int pid;
    int tid;
    int inner_tid; /* in its own pid namespace */
    int stat_fd;

    /* /proc calls a thread running while it waits for a CPU too. It has one for this share. */
    double share;
    uint64_t run_ns;
    uint64_t queued_ns;
    uint64_t share_due_ns;
};

/* False if the thread has gone. */
bool runner_open(struct runner *runner, int pid, int tid);
void runner_close(struct runner *runner);

enum runner_state {
    RUNNER_RUNNING,
    RUNNER_ASLEEP,
    RUNNER_GONE,
};

/* For a running thread, gives its CPU and brings `share` up to date. */
enum runner_state runner_poll(struct runner *runner, uint64_t now_ns, int *cpu);
