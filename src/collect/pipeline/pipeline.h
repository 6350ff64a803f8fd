/* From decoded records, in order of time, to updates. The live collector and perf.data share it. */
#pragma once

#include "collect/pipeline/samplers.h"
#include "collect/symbols/symbolizer.h"
#include "collect/tasks/cpu_times.h"
#include "collect/tasks/proc_poll.h"

struct pipeline {
    struct builder builder;
    struct dsos dsos;
    struct tasks tasks;
    struct sched sched;
    struct task_accounting accounting;
    struct proc_poll proc_poll;
    struct cpu_times cpu_times;
    struct unwinder *unwinder;
    struct symbolizer *symbolizer;
    struct samplers samplers;
    struct error target_error;

    /*
     * For the source to set: the event that stacks are shown for is a clock or cycles, and is
     * sampled in the kernel too, so that its samples divide a thread's time into user and system.
     */
    bool samples_follow_time;
};

/* For the running system. `config` outlives the pipeline, which must not be moved. */
void pipeline_init(struct pipeline *pipeline, const struct collect_config *config,
                   uint64_t start_ns, uint64_t wall_offset_ns);
/* For a file. */
void pipeline_init_recorded(struct pipeline *pipeline, struct recorded_time time, uint64_t start_ns,
                            uint64_t wall_offset_ns);
void pipeline_fini(struct pipeline *pipeline);

/* Live only: 0 if pipeline_init() found the target, or else -1. */
int pipeline_check_target(const struct pipeline *pipeline, struct error *error);

/*
 * Which switch records come from this time on; at first, none. While they do, the pipeline charges
 * THREAD_RUN_NS, and with SWITCHES_CPU_WIDE each CPU's busy time too.
 */
void pipeline_switches(struct pipeline *pipeline, enum switches mode, uint64_t time_ns);

/* Any record but a sample. A LOST record has its ring's CPU, or -1. */
void pipeline_record(struct pipeline *pipeline, const struct record *record);

/*
 * A sample of the event with that id in the builder; record->sample.period is its weight.
 * Gives the trace's stack_needed, or 0 if the thread is not in the target.
 */
size_t pipeline_sample(struct pipeline *pipeline, const struct record *record, uint32_t counter);

/* For the source: that sampler's set_event() and record(). */
void pipeline_sampler_event(struct pipeline *pipeline, const struct sampler_ops *ops, bool is_open,
                            uint64_t time_ns);
size_t pipeline_sampler_record(struct pipeline *pipeline, const struct sampler_ops *ops,
                               const struct record *record);

void pipeline_request(struct pipeline *pipeline, const struct collect_request *request);

/* Live only. By when the records should next be drained, and the timer called; or UINT64_MAX. */
uint64_t pipeline_deadline_ns(const struct pipeline *pipeline);

/* Live only, after each drain. Does what is due: command lines, and the samplers' timers. */
void pipeline_timer(struct pipeline *pipeline, uint64_t now_ns);

/*
 * Once the source's rows are in: adds the CPUs' times (live only), and checks all against the
 * kernel's totals. For a source that acts on the result before the flush, which otherwise does it.
 */
void pipeline_account(struct pipeline *pipeline, uint64_t end_ns);

/*
 * Ends the interval, and asks for its names. This adds what else is known of threads and processes.
 * The update is the caller's.
 */
struct update *pipeline_flush(struct pipeline *pipeline, uint64_t end_ns);
