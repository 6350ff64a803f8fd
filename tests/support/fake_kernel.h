/* Perf events that exist only in memory. Whoever installs this writes their records. One thread. */
#pragma once

#include "base/vec.h"
#include "collect/abi/sys.h"

#include <stdbool.h>
#include <stdint.h>

struct fake_event {
    struct perf_event_attr attr;
    int cpu;
    uint64_t id;
    struct fake_event *output; /* the owner of the ring that it writes to, or NULL */

    /* For the owner of a ring. */
    struct perf_event_mmap_page *page;
    size_t size;
    uint64_t lost; /* records that did not fit, and have not been reported yet */
};

struct fake_kernel {
    VEC(struct fake_event *) events; /* by descriptor; NULL where none is open */
    size_t map_limit;                /* the bytes of all rings together; 0 for any */
    size_t mapped;
};

extern struct fake_kernel fake_kernel;

void fake_kernel_install(void);

/* Once all events are closed. */
void fake_kernel_remove(void);

/*
 * Writes a record with the event's id and that time, or counts it as lost. `record` has the fields
 * of RING_SAMPLE_TYPE. Only its first `filled` bytes and its last word are copied.
 */
bool fake_kernel_write(const struct fake_event *event, uint64_t *record, size_t filled,
                       uint64_t time_ns);

/* The ring holds enough to wake its reader. */
bool fake_kernel_wakes(const struct fake_event *event);
