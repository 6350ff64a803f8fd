/* Known intervals, written as text, for tests of the model and of what shows it. */
#pragma once

#include "model/builder.h"
#include "model/model.h"

#define STORY_START_NS UINT64_C(1800000000000000000) /* wall clock; the builder counts from 0 */
#define STORY_CPU_LIMIT 256

/* A thread. A tid of 0 means the pid. */
struct actor {
    const char *comm;
    int pid;
    int tid;
    int cpu;
    int parent_pid;
    const char *args;   /* separated by spaces */
    const char *cgroup; /* its path and its label */
};

/* Intervals of one second, with one sample of cpu-clock a millisecond. */
struct story {
    struct builder builder; /* for whatever the calls below do not cover */
    const char *event;      /* sampled in place of cpu-clock, unless NULL */
    int cpu_count;
    uint64_t cpu_used_ns[STORY_CPU_LIMIT];
    struct map threads;
};

void story_init(struct story *story, int cpu_count);
void story_fini(struct story *story);

/* The actor's id in the builder. */
uint32_t story_thread(struct story *story, struct actor actor);

/*
 * A chain is names separated by ';', outermost first. A name is in the file "app" unless it ends in
 * "@FILE" or, for the kernel, "_[k]"; FILE.py is Python. One in brackets is a mark or a wait.
 */
uint32_t story_stack(struct story *story, const char *chain);

/* The actor runs next on its CPU: samples, their times, a slice, and the thread's and CPU's time.
 */
void story_run(struct story *story, struct actor actor, const char *chain, int ms);

/* Samples of another layer, and nothing else but a row for the thread. */
void story_sample(struct story *story, struct actor actor, enum layer layer, const char *chain,
                  int ms);

/* Ends the second. The update is the caller's. */
struct update *story_flush(struct story *story);

/* Ends the second, and gives it to the model. */
void story_tell(struct story *story, struct model *model);
