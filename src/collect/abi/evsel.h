/*
 * A tap is one kind of event that writes records, opened wherever it is needed: on each CPU, or on
 * each CPU for each thread.
 *
 * An event cannot be changed once it is open, so a tap is replaced by another. The two overlap, and
 * a moment between them decides whose records count: nothing is missed or seen twice.
 */
#pragma once

#include "collect/abi/record.h"
#include "collect/abi/rings.h"

#include <sys/types.h>

enum tap_role {
    TAP_NEWS,     /* fork, exit, exec, rename and mmap */
    TAP_SWITCHES, /* switch records and, when following threads, each page fault */
    TAP_SAMPLER,
    TAP_WAITS,   /* a stack at each switch */
    TAP_TRIGGER, /* a counter group's values, at each switch or on a timer */
    TAP_ROLE_COUNT,
};

struct tap_event {
    struct perf_event_attr attr;
    struct cpu_set cpus; /* where it may open */
};

struct tap {
    enum tap_role role;
    VEC(struct tap_event) events; /* several for a hardware event on hybrid CPUs */
    struct record_layout layout;
    VEC(int) fds;
    VEC(uint64_t) ids;
    uint64_t from_ns;
    uint64_t until_ns;
    bool may_overlap; /* a thread may have it both as its own and by inheritance */

    /* TAP_SAMPLER */
    char *counter;
    bool is_time;
    uint64_t period; /* where the samples do not carry it */
    double weight;   /* multiplies the period */

    size_t group; /* TAP_TRIGGER: its place in the plan */
};

struct taps {
    struct rings rings;
    struct map by_id;
    struct map heard; /* for taps that may overlap: the one event that speaks for a thread */
    VEC(struct tap *) retired;
};

/* Once every tap is retired. */
void taps_fini(struct taps *taps);

struct tap *tap_new(enum tap_role role);

/* All of a tap's events must lay their records out alike. */
void tap_define(struct tap *tap, const struct perf_event_attr *attr, const struct cpu_set *cpus);

/* Opens it for one thread, or for all if `tid` is -1. 0, or -errno and the CPU that refused. */
int tap_attach(struct taps *taps, struct tap *tap, pid_t tid, int *refusing_cpu);

/* Takes over an open event, even on failure. 0 or -errno. */
int tap_adopt(struct taps *taps, struct tap *tap, int fd, int cpu);

/* Closes it. Its records from before `until_ns` are still read. NULL does nothing. */
void tap_retire(struct taps *taps, struct tap *tap, uint64_t until_ns);

/* `tap` is NULL for LOST and THROTTLE, which speak for a ring. */
typedef void tap_reader(void *context, const struct tap *tap, struct record *record);

/* As rings_drain(). The reader must not open or retire taps. */
void taps_drain(struct taps *taps, uint64_t until_ns, tap_reader *reader, void *context);

/* Keeps memory bounded. Call now and then. */
void taps_forget_threads(struct taps *taps);
