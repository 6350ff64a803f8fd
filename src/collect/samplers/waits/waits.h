/*
 * Time off the CPU, as LAYER_WAIT samples: a thread's user stack, with what it waits for as the
 * innermost frame. The stack comes from a sample taken as the thread leaves its CPU, or from
 * /proc for a thread that was asleep already; without such samples, /proc is polled.
 */
#pragma once

#include "collect/tasks/sched.h"
#include "collect/unwind/unwind.h"

struct waits;

/* Both outlive it. */
struct waits *waits_new(struct sched *sched, struct unwinder *unwinder);
void waits_free(struct waits *waits);

/* After tasks_request(). */
void waits_request(struct waits *waits, const struct collect_request *request, uint64_t now_ns);

/* Before the scheduler's view changes to that mode. */
void waits_set_switches(struct waits *waits, enum switches mode, uint64_t time_ns);

void waits_set_samples(struct waits *waits, bool are_on, uint64_t time_ns);

/* Gives the trace's stack_needed, or 0. */
size_t waits_sample(struct waits *waits, struct task *task, const struct record *record);

/* UINT64_MAX while nothing is due. */
uint64_t waits_deadline_ns(const struct waits *waits);
void waits_timer(struct waits *waits, uint64_t now_ns);

/* Charges the waits in progress. */
void waits_flush(struct waits *waits, uint64_t end_ns);
