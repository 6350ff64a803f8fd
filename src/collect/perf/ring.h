/* One perf ring buffer, read in place. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    size_t size;
    uint64_t head;
    uint64_t tail;
    uint8_t *scratch; /* for a record that wraps */
};

/* `size` is a power of two of pages. 0 or -errno. */
int ring_open(struct ring *ring, int fd, size_t size);
void ring_close(struct ring *ring);

/* Takes note of what the kernel has written. Only that is read until the next call. */
void ring_begin(struct ring *ring);

/* The oldest record, or NULL. Valid until ring_skip(). */
const struct perf_event_header *ring_peek(struct ring *ring);
void ring_skip(struct ring *ring, const struct perf_event_header *header);

/* Gives the room of the skipped records back to the kernel. */
void ring_end(struct ring *ring);
