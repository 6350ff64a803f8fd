#include "collect/abi/ring.h"

#include "collect/abi/sys.h"

#include <string.h>
#include <unistd.h>

#define CACHE_LINE 64
#define PREFETCHED_BYTES 2048

int ring_open(struct ring *ring, int fd, size_t size)
{
    struct perf_event_mmap_page *page;
    int result = perf_sys->map(fd, size, &page);

    if (result == 0)
        *ring = (struct ring){.page = page, .data = (uint8_t *)page + getpagesize(), .size = size};
    return result;
}

void ring_close(struct ring *ring)
{
    if (ring->page)
        perf_sys->unmap(ring->page, ring->size);
    *ring = (struct ring){0};
}

void ring_begin(struct ring *ring)
{
    /* Pairs with the kernel's barrier before it moves data_head: the records are complete. */
    ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

const struct perf_event_header *ring_peek(struct ring *ring)
{
    if (ring->tail == ring->head)
        return NULL;

    const struct perf_event_header *header =
        (const void *)(ring->data + (ring->tail & (ring->size - 1)));

    if (header->size >= sizeof *header && header->size % 8 == 0 &&
        header->size <= ring->head - ring->tail && header->size <= ring->size)
        return header;
    ring_skip(ring, ring->head - ring->tail);
    return NULL;
}

const struct perf_event_header *ring_record(const struct ring *ring,
                                            const struct perf_event_header *header,
                                            uint64_t scratch[RECORD_SIZE_LIMIT / 8])
{
    size_t before_end = ring->size - (ring->tail & (ring->size - 1));

    if (header->size <= before_end)
        return header;
    memcpy(mempcpy(scratch, header, before_end), ring->data, header->size - before_end);
    return (const void *)scratch;
}

void ring_prefetch_next(const struct ring *ring, const struct perf_event_header *header)
{
    uint64_t next = ring->tail + header->size;
    size_t mask = ring->size - 1;

    if (header->size < PREFETCHED_BYTES || ring->head - next < header->size)
        return;
    for (size_t at = 0; at < PREFETCHED_BYTES; at += CACHE_LINE)
        __builtin_prefetch(ring->data + ((next + at) & mask));
    __builtin_prefetch(ring->data + ((next + header->size - sizeof(uint64_t)) & mask));
}

void ring_skip(struct ring *ring, size_t size)
{
    ring->tail += size;
    /* Orders our reads of the record before the kernel's reuse of its room. */
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
