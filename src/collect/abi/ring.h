/* One perf ring buffer, read in place. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORD_SIZE_LIMIT 65536

struct ring {
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    size_t size;
    uint64_t head;
    uint64_t tail;
};

/* `size` is a power of two of pages. 0 or -errno. */
int ring_open(struct ring *ring, int fd, size_t size);
void ring_close(struct ring *ring);

/* Takes note of what the kernel has written. Only that is read until the next call. */
void ring_begin(struct ring *ring);

/* The oldest record's header, or NULL. A header that cannot be right empties the ring. */
const struct perf_event_header *ring_peek(struct ring *ring);

/* A word of the oldest record, whose header is word 0. */
static inline uint64_t ring_word(const struct ring *ring, size_t index)
{
    const void *at = ring->data + ((ring->tail + index * sizeof(uint64_t)) & (ring->size - 1));

    return *(const uint64_t *)at;
}

/* The oldest record in one piece: where it lies or, if it wraps, in `scratch`. */
const struct perf_event_header *ring_record(const struct ring *ring,
                                            const struct perf_event_header *header,
                                            uint64_t scratch[RECORD_SIZE_LIMIT / 8]);

/*
 * After a sample with a stack copy, starts to fetch both ends of the next record, taken to be as
 * large. Another CPU wrote them, and they lie too far apart for the hardware to guess.
 */
void ring_prefetch_next(const struct ring *ring, const struct perf_event_header *header);

/* Moves on, and gives the record's room back to the kernel. */
void ring_skip(struct ring *ring, size_t size);
