/* Made-up kernel records, played through the pipeline into a model. /proc is never read. */
#pragma once

#include "collect/pipeline/pipeline.h"
#include "model/query/tables.h"

#define SCENE_START_NS UINT64_C(1000000000000)

struct scene {
    struct pipeline pipeline;
    struct model model;
    struct focus focus;
    struct task_table table;
    uint64_t now_ns;
};

/* A thread. Zeroed, it is the idle one. */
struct who {
    int pid;
    int tid;
};

#define scene_test(test) cmocka_unit_test_setup_teardown(test, scene_set_up, scene_tear_down)

int scene_set_up(void **state);
int scene_tear_down(void **state);

/* Sets the time of the records that follow, counted from the start. */
void scene_at_ms(struct scene *scene, double ms);

void scene_fork(struct scene *scene, struct who creator, struct who child);
void scene_name(struct scene *scene, struct who who, const char *comm);
void scene_exec(struct scene *scene, struct who who, int cpu, const char *comm);
void scene_exit(struct scene *scene, struct who who, int cpu);
void scene_lose(struct scene *scene, int cpu);

/* Both CPU-wide records of one switch. */
void scene_switch(struct scene *scene, int cpu, struct who from, struct who to, bool is_preempted);

/* The records that a thread's own events give. */
void scene_in(struct scene *scene, int cpu, struct who who);
void scene_out(struct scene *scene, int cpu, struct who who, bool is_preempted);

/* A sample of one millisecond, without callers. */
struct record scene_sample_record(const struct scene *scene, int cpu, struct who who);
void scene_sample(struct scene *scene, int cpu, struct who who, bool is_in_kernel);

/* Ends the interval, and fills `table` with its threads, idle ones included. */
const struct interval *scene_flush(struct scene *scene);

/* The row of the thread that now has that name; the test fails if there is none. */
const struct task_row *scene_row(const struct scene *scene, const char *comm);

/* One of its values, in milliseconds. */
double scene_ms(const struct scene *scene, const char *comm, enum thread_value value);
