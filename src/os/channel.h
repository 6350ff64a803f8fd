/* One direction between two threads: a lock-free queue, and a descriptor to sleep on. */
#pragma once

#include "base/queue.h"

struct channel {
    struct queue queue;
    int fd; /* polls readable when the queue may hold something */
};

/* 0 or -errno. */
int channel_open(struct channel *channel);

/* Once both threads are done with it. Passes what is left to `discard`. */
void channel_close(struct channel *channel, void (*discard)(void *item));

/* Sender only. False when full: the caller keeps the item. */
bool channel_send(struct channel *channel, void *item);

/* Wakes the receiver without sending anything. Any thread. */
void channel_wake(struct channel *channel);

/* Receiver only. Call until it gives NULL before sleeping on the descriptor. */
void *channel_receive(struct channel *channel);
