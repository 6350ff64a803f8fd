/*
 * Worker threads that outlast their work. One thread for each job would fill the table of an idle
 * machine with pmutop's own exited threads. Only the thread that owns the crew calls these.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct worker;

/* A zeroed one is empty. */
struct crew {
    VEC(struct worker *) idle;
};

/* Hands over `work`, which is not NULL. Gives NULL if no thread can be started. */
struct worker *crew_assign(struct crew *crew, void (*body)(void *work), void *work);

/* Waits for the body to return, which hands its work back. */
void crew_take_back(struct crew *crew, struct worker *worker);

/* Likewise until that wall-clock time, and then lets the worker go. False if it is still busy. */
bool worker_stop(struct worker *worker, uint64_t deadline_ns);

void crew_fini(struct crew *crew);
