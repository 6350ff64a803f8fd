/* One of the plan's groups, open on a CPU or a thread, and read as a whole. */
#pragma once

#include "collect/counters/plan.h"

#define GROUP_READ_FORMAT \
    (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* A group's totals as the kernel lays them out, or the difference of two. */
struct group_values {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t values[]; /* the members', then a trigger's */
};

struct group_place {
    pid_t tid; /* -1 for all */
    int cpu;   /* -1 for any */
    bool inherits;
    bool waits_for_exec;
    bool leaves_out_switches; /* and migrations: the caller takes both from switch records */
};

/* Zeroed, it is closed. */
struct group {
    size_t index; /* in the plan */
    VEC(int) fds;
    VEC(size_t) natives; /* beside each descriptor */
    size_t width;        /* the values that a read gives */
    struct group_values *last;
    struct group_values *snapshot; /* its count is 0 unless it is waiting to be taken */
    struct group_values *delta;
};

/* Opens it disabled. 0, or -errno with nothing left open. */
int group_open(struct group *group, const struct plan *plan, size_t index,
               const struct group_place *place);
void group_close(struct group *group);

/* Adds a last member whose samples carry the values. Gives its descriptor to keep, or -errno. */
int group_add_trigger(struct group *group, const struct perf_event_attr *attr, int cpu);

void group_enable(const struct group *group);

/* Frees its hardware counters for a successor. */
void group_stop(const struct group *group);

/* Reads into the snapshot. False if the group has fallen apart, as when its CPU went offline. */
bool group_read(struct group *group);

/* What was counted since the last totals, valid until the next call. NULL if these are older. */
const struct group_values *group_advance(struct group *group, const void *totals, size_t words);

/* group_advance() to the snapshot, once. */
const struct group_values *group_take_snapshot(struct group *group);
