/*
 * An evsel is one kind of event that writes records, opened wherever it is needed: on each CPU, or
 * on each CPU for each thread.
 *
 * An event cannot be changed once it is open, so an evsel is replaced by another. The two overlap,
 * and a moment between them decides whose records count: nothing is missed or seen twice.
 */
#pragma once

#include "collect/abi/record.h"
#include "collect/abi/rings.h"

#include <sys/types.h>

enum evsel_role {
    EVSEL_SIDEBAND, /* fork, exit, exec, rename and mmap */
    EVSEL_SWITCHES, /* switch records and, when following threads, each page fault */
    EVSEL_SAMPLING,
    EVSEL_WAITS,   /* a stack at each switch */
    EVSEL_TRIGGER, /* a counter group's values, at each switch or on a timer */
    EVSEL_ROLE_COUNT,
};

struct evsel_event {
    struct perf_event_attr attr;
    struct cpu_set cpus; /* where it may open */
};

struct evsel {
    enum evsel_role role;
    VEC(struct evsel_event) events; /* several for a hardware event on hybrid CPUs */
    struct record_layout layout;
    VEC(int) fds;
    VEC(uint64_t) ids;
    uint64_t from_ns;
    uint64_t until_ns;
    bool may_overlap; /* a thread may have it both as its own and by inheritance */

    /* EVSEL_SAMPLING */
    char *counter;
    bool is_time;
    bool takes_counter; /* perhaps the only one that will do, so it overlaps no successor */
    bool excludes_kernel;
    uint64_t period; /* where the samples do not carry it */
    double weight;   /* multiplies the period */

    size_t group; /* EVSEL_TRIGGER: its place in the plan */
};

struct evsels {
    struct rings rings;
    struct map by_id;
    struct map first_ids; /* for evsels that may overlap: the one event that counts for a thread */
    VEC(struct evsel *) retired;
};

/* Once every evsel is retired. */
void evsels_fini(struct evsels *evsels);

struct evsel *evsel_new(enum evsel_role role);

/* All of an evsel's events must lay their records out alike. */
void evsel_define(struct evsel *evsel, const struct perf_event_attr *attr,
                  const struct cpu_set *cpus);

/* Opens it for one thread, or for all if `tid` is -1. 0, or -errno and the CPU that refused. */
int evsel_attach(struct evsels *evsels, struct evsel *evsel, pid_t tid, int *refusing_cpu);

/* Takes over an open event, even on failure. 0 or -errno. */
int evsel_adopt(struct evsels *evsels, struct evsel *evsel, int fd, int cpu);

/*
 * A pinned event that has once found its counter taken stays off. This enables those again, and is
 * true if it saw one. Adds what they have counted to `count`.
 */
bool evsel_revive(const struct evsel *evsel, uint64_t *count);

/* Closes it. Its records from before `until_ns` are still read. NULL does nothing. */
void evsel_retire(struct evsels *evsels, struct evsel *evsel, uint64_t until_ns);

/* `evsel` is NULL for LOST and THROTTLE, which are about a ring. */
typedef void evsel_handler(void *context, const struct evsel *evsel, struct record *record);

/* As rings_drain(). The reader must not open or retire evsels. */
void evsels_drain(struct evsels *evsels, uint64_t until_ns, evsel_handler *reader, void *context);

/* Keeps memory bounded. Call now and then. */
void evsels_forget_threads(struct evsels *evsels);
