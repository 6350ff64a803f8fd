#include "base/queue.h"

bool queue_is_full(struct queue *queue)
{
    size_t head = atomic_load_explicit(&queue->head, memory_order_relaxed);

    /* Pairs with the release in queue_pop(): the consumer has finished with the slot. */
    return head - atomic_load_explicit(&queue->tail, memory_order_acquire) == QUEUE_SLOTS;
}

bool queue_push(struct queue *queue, void *item)
{
    size_t head = atomic_load_explicit(&queue->head, memory_order_relaxed);

    if (queue_is_full(queue))
        return false;
    queue->slots[head % QUEUE_SLOTS] = item;
    /* Pairs with the acquire in queue_pop(): publishes the slot and all that it points to. */
    atomic_store_explicit(&queue->head, head + 1, memory_order_release);
    return true;
}

void *queue_pop(struct queue *queue)
{
    size_t tail = atomic_load_explicit(&queue->tail, memory_order_relaxed);

    /* Pairs with the release in queue_push(). */
    if (atomic_load_explicit(&queue->head, memory_order_acquire) == tail)
        return NULL;

    void *item = queue->slots[tail % QUEUE_SLOTS];

    /* Pairs with the acquire in queue_is_full(): hands the slot back. */
    atomic_store_explicit(&queue->tail, tail + 1, memory_order_release);
    return item;
}
