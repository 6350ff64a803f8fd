#include "collect/samplers/python/memory.h"

#include <errno.h>
#include <limits.h>

#define BLOCK_SIZE 512
#define BLOCK_LIMIT 4096
#define SMALL_MAP_LIMIT 128 /* a larger one would make every later poll slow to clear it */
#define IDLE_POLL_LIMIT 8

/* Roughly what the kernel takes, with cold caches. */
#define CALL_COST_NS 2000
#define RANGE_COST_NS 400
#define BYTES_PER_NS 4

void memory_fini(struct memory *memory)
{
    vec_free(&memory->bytes);
    vec_free(&memory->ranges);
    map_fini(&memory->indices);
}

static size_t fetch(struct memory *memory, struct iovec local, const struct iovec *ranges,
                    size_t count)
{
    ssize_t size = memory->reader(memory->pid, &local, 1, ranges, count, 0);

    memory->cost_ns += CALL_COST_NS + count * RANGE_COST_NS + local.iov_len / BYTES_PER_NS;
    if (size < 0)
        memory->error = errno;
    return size < 0 ? 0 : (size_t)size;
}

bool memory_copy(struct memory *memory, uint64_t address, void *bytes, size_t size)
{
    return !size || fetch(memory, (struct iovec){bytes, size},
                          &(struct iovec){(void *)address, size}, 1) == size;
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct block *)a)->address, ((const struct block *)b)->address);
}

/* Drops the blocks that have fallen out of use, and makes ranges of the others. */
static void plan(struct memory *memory, struct footprint *footprint)
{
    size_t kept = 0;

    if (!footprint->is_sorted)
        vec_sort(&footprint->blocks, by_address);
    footprint->is_sorted = true;
    memory->ranges.count = 0;
    vec_each (block, &footprint->blocks) {
        if (block->idle_polls++ >= IDLE_POLL_LIMIT || memory->ranges.count == IOV_MAX)
            continue;
        if (kept && footprint->blocks.items[kept - 1].address + BLOCK_SIZE == block->address)
            vec_last(&memory->ranges)->iov_len += BLOCK_SIZE;
        else
            vec_push(&memory->ranges, (struct iovec){(void *)block->address, BLOCK_SIZE});
        footprint->blocks.items[kept++] = *block;
    }
    footprint->blocks.count = kept;
}

void memory_begin(struct memory *memory, struct footprint *footprint)
{
    memory->footprint = footprint;
    if (memory->indices.count > SMALL_MAP_LIMIT)
        map_fini(&memory->indices);
    map_clear(&memory->indices);
    plan(memory, footprint);
    if (!footprint->blocks.count)
        return;

    size_t size = footprint->blocks.count * BLOCK_SIZE;

    vec_reserve(&memory->bytes, size);
    /* The read ends at the first block that is no longer mapped. */
    footprint->blocks.count = fetch(memory, (struct iovec){memory->bytes.items, size},
                                    memory->ranges.items, memory->ranges.count) /
                              BLOCK_SIZE;
    for (size_t i = 0; i < footprint->blocks.count; i++)
        map_insert(&memory->indices, footprint->blocks.items[i].address)->value = i + 1;
}

static const uint8_t *block_at(struct memory *memory, uint64_t address)
{
    struct footprint *footprint = memory->footprint;
    size_t last = memory->last_index;
    size_t number =
        last < footprint->blocks.count && footprint->blocks.items[last].address == address
            ? last + 1
            : map_get(&memory->indices, address);

    if (!number) {
        number = footprint->blocks.count + 1;
        if (!address || number > BLOCK_LIMIT)
            return NULL;
        vec_reserve(&memory->bytes, number * BLOCK_SIZE);
        if (!memory_copy(memory, address, memory->bytes.items + (number - 1) * BLOCK_SIZE,
                         BLOCK_SIZE))
            return NULL;
        vec_push(&footprint->blocks, (struct block){.address = address});
        footprint->is_sorted = false;
        map_insert(&memory->indices, address)->value = number;
    }
    memory->last_index = number - 1;
    footprint->blocks.items[number - 1].idle_polls = 0;
    return memory->bytes.items + (number - 1) * BLOCK_SIZE;
}

bool memory_number(struct memory *memory, uint64_t address, size_t size, uint64_t *number)
{
    const uint8_t *block = address % size ? NULL : block_at(memory, address - address % BLOCK_SIZE);

    *number = 0;
    if (block)
        memcpy(number, block + address % BLOCK_SIZE, size);
    return block;
}
