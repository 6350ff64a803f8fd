/*
 * A bounded lock-free queue of pointers, for one producer and one consumer. A zeroed one is empty.
 *
 * Only the producer writes `head` and only the consumer `tail`. A slot belongs to the producer
 * until `head` passes it and to the consumer until `tail` does, so no slot has two users at once.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define QUEUE_SLOTS 64

struct queue {
    atomic_size_t head;
    void *slots[QUEUE_SLOTS];
    atomic_size_t tail;
};

/* Producer only. Once false, it stays false until the producer pushes. */
bool queue_is_full(struct queue *queue);

/* Producer only. False when full: the caller keeps the item, which is never NULL. */
bool queue_push(struct queue *queue, void *item);

/* Consumer only. NULL when empty. */
void *queue_pop(struct queue *queue);
