#include "collect/perf/ring.h"

#include "base/alloc.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int ring_open(struct ring *ring, int fd, size_t size)
{
    size_t page_size = (size_t)getpagesize();
    void *page = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (page == MAP_FAILED)
        return -errno;
    *ring = (struct ring){.page = page, .data = (uint8_t *)page + page_size, .size = size};
    return 0;
}

void ring_close(struct ring *ring)
{
    if (ring->page)
        munmap(ring->page, (size_t)getpagesize() + ring->size);
    free(ring->scratch);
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

    size_t at = ring->tail & (ring->size - 1);
    const struct perf_event_header *header = (const void *)(ring->data + at);
    size_t before_end = ring->size - at;

    if (header->size <= before_end)
        return header;
    if (!ring->scratch)
        ring->scratch = xmalloc(UINT16_MAX + 1);
    memcpy(mempcpy(ring->scratch, header, before_end), ring->data, header->size - before_end);
    return (const void *)ring->scratch;
}

void ring_skip(struct ring *ring, const struct perf_event_header *header)
{
    ring->tail += header->size;
}

void ring_end(struct ring *ring)
{
    /* Orders our reads of the records before the kernel's reuse of their room. */
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
