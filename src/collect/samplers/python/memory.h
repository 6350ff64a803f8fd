/*
 * Another process's memory, read with few system calls: one call fetches all the blocks that a
 * thread's last polls used, and so also sees them at nearly one moment.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

#include <sys/uio.h>

/* As process_vm_readv(). Tests put their own memory behind it. */
typedef ssize_t memory_reader(pid_t pid, const struct iovec *local, unsigned long local_count,
                              const struct iovec *remote, unsigned long remote_count,
                              unsigned long flags);

/* The blocks that one thread's stack has lately been in. A zeroed one is empty. */
struct footprint {
    VEC(struct block {
        uint64_t address;
        unsigned idle_polls;
    }) blocks;
    bool is_sorted;
};

/* Zeroed, but for `reader`. */
struct memory {
    memory_reader *reader;
    pid_t pid;
    int error;        /* errno of the last call that failed */
    uint64_t cost_ns; /* grows by an estimate for each call */

    struct footprint *footprint;
    VEC(uint8_t) bytes; /* of the footprint's blocks, in its order */
    struct map indices; /* a block's address gives its index plus one */
    size_t last_index;
    VEC(struct iovec) ranges;
};

void memory_fini(struct memory *memory);

/* Forgets what was read, and fetches the footprint, which is then kept up to date. */
void memory_begin(struct memory *memory, struct footprint *footprint);

/* An aligned number of 1, 4 or 8 bytes, as it was when its block was first read. */
bool memory_number(struct memory *memory, uint64_t address, size_t size, uint64_t *number);

static inline bool memory_word(struct memory *memory, uint64_t address, uint64_t *word)
{
    return memory_number(memory, address, sizeof *word, word);
}

/* Bytes as they are now, by a call of their own. */
bool memory_copy(struct memory *memory, uint64_t address, void *bytes, size_t size);
