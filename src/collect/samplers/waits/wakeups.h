/*
 * Ends waits at the wake-up. No record shows that moment, so an interval's waits are held back, and
 * the time that the kernel says a thread spent on the run queue is then taken out of them.
 */
#pragma once

#include "collect/samplers/sampler.h"

/* A thread's waits under one stack in this interval. */
struct held_wait {
    struct task *task;
    struct sample sample;
    struct kept_id callers;
    uint32_t wakeups;
    uint64_t open_ns;   /* of its weight, that of a wait which has not ended */
    uint64_t queued_ns; /* of its weight, what is found to be the run queue's */
    bool is_polled;     /* polls find a woken thread awake, so this has little of the run queue */
};

/* What is known of a thread's time on the run queue. */
struct task_queue {
    /* From the records, in this interval. */
    uint64_t recorded_ns;
    uint64_t arrivals;
    bool is_off_cpu;
    size_t first_held; /* while they are released: 1 + the index, or 0 */

    /* From schedstat, in case the accounting cannot read it at the flush. */
    uint64_t read_ns;  /* 0 if never */
    uint64_t tried_ns; /* in vain */
    struct proc_schedstat base;
    struct proc_schedstat last;
    uint64_t mean_ns; /* before an arrival, from the last readings that differed */
    uint64_t mean_of; /* so many arrivals */
};

struct wakeups {
    VEC(struct held_wait) held;
    struct map indices; /* 1 + the index */
    uint64_t since_ns;  /* of the present focus */
    uint64_t reads;     /* in this interval */
    bool lacks_totals;  /* in the last interval, for a good part of its waits */
};

struct waits;

/* Holds back a sample of a thread that was blocked, or on the run queue after that. */
void wakeups_hold(struct waits *waits, struct task *task, const struct sample *sample,
                  bool has_ended);

/* As in struct task_observer. */
void wakeups_note_state(struct waits *waits, struct task *task, uint64_t time_ns);
void wakeups_note_reading(struct waits *waits, struct task *task,
                          const struct proc_schedstat *reading);

/* Adds all that is held to the interval. At a flush, it has the accounting to go by. */
void wakeups_release(struct waits *waits, uint64_t end_ns);
