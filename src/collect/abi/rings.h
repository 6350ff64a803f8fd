/*
 * Every CPU's rings, read as one stream in order of time.
 *
 * They belong to idle events of their own, so they outlast the target's threads, the events that
 * write to them, and a CPU's going offline.
 */
#pragma once

#include "base/cpu_set.h"
#include "base/map.h"
#include "base/vec.h"
#include "collect/abi/ring.h"

#include <sys/types.h>

/* Every event that writes here has these fields, so any record's id and time are at known words. */
#define RING_SAMPLE_TYPE \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum ring_kind {
    RING_BULK,     /* samples and switches: wakes the reader at a watermark */
    RING_SIDEBAND, /* forks, execs and maps: wakes it at once, and no flood of samples fills it */
};

struct cpu_ring {
    struct ring ring;
    int fd;
    int cpu;
    size_t room;    /* when the drain began */
    size_t largest; /* of the records in this drain */
};

struct rings {
    VEC(struct cpu_ring) all;
    struct map fds;   /* by CPU and kind */
    int any_fd;       /* polls readable when any ring wakes its reader */
    int bulk_fd;      /* likewise, for bulk rings alone */
    size_t bulk_size; /* 0 while closed */
    pid_t owner;
    uint64_t clock_offset_ns; /* of our time namespace; records have the clock outside it */
    VEC(struct next_record {
        uint64_t time_ns;
        struct cpu_ring *from;
    }) heap;
    uint64_t *scratch;
};

/* What every event that writes to a ring starts from. */
struct perf_event_attr rings_attr(uint32_t type, uint64_t config);

/* A software event that counts nothing and needs no privilege. */
struct perf_event_attr rings_dummy_attr(void);

/*
 * Side-band rings on the `online` CPUs and bulk rings on the `watched` ones, smaller if locked
 * memory is short. 0, or -errno with nothing left open and *is_mmap telling which call failed.
 *
 * `owner` is -1 where that is allowed, or else our pid: while an event is open on any thread, the
 * kernel looks for perf state at every switch on the machine.
 */
int rings_open(struct rings *rings, pid_t owner, const struct cpu_set *online,
               const struct cpu_set *watched, bool *is_mmap);
void rings_close(struct rings *rings);

/* Adds the rings of CPUs that have come online, as far as locked memory lasts. */
void rings_extend(struct rings *rings, const struct cpu_set *online, const struct cpu_set *watched);

/* The descriptor to redirect an event's output to, or -1. */
int rings_fd(const struct rings *rings, int cpu, enum ring_kind kind);

typedef void record_reader(void *context, const struct perf_event_header *header, uint64_t id,
                           int cpu);

/*
 * Passes on the records up to `until_ns`, oldest first, and none written during the call.
 * `until_ns` must not be in the future: then whatever caused a record is there before it.
 *
 * The kernel reports a loss only with the next record that fits, which may never come. So a ring
 * that was too full for its largest record gives a LOST record of 0 after its last, and another at
 * the end.
 */
void rings_drain(struct rings *rings, uint64_t until_ns, record_reader *reader, void *context);
