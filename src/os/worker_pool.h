/*
 * Worker threads that outlast their work. One thread for each job would fill the table of an idle
 * machine with pmutop's own exited threads. Only the thread that owns the pool calls these.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct worker;

/* A zeroed one is empty. */
struct worker_pool {
    VEC(struct worker *) idle;
};

/* Hands over `work`, which is not NULL. Gives NULL if no thread can be started. */
struct worker *worker_pool_assign(struct worker_pool *worker_pool, void (*body)(void *work),
                                  void *work);

/* Waits for the body to return, which hands its work back. */
void worker_pool_take_back(struct worker_pool *worker_pool, struct worker *worker);

/* Likewise until that wall-clock time, and then lets the worker go. False if it is still busy. */
bool worker_stop(struct worker *worker, uint64_t deadline_ns);

void worker_pool_fini(struct worker_pool *worker_pool);
