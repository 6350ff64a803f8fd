/*
 * The figures of threads and CPUs, as far as a perf.data lets them be known. Counts are estimated
 * from the samples. Running time is the pipeline's where there are switch records, and otherwise
 * comes from samples of a clock or of cycles, if those cover both user space and the kernel.
 */
#pragma once

#include "collect/pipeline/pipeline.h"
#include "collect/replay/perf_header.h"

struct usage {
    struct pipeline *pipeline;
    bool has_switches;
    bool is_whole_machine; /* so the CPUs' figures are known too */
    struct cpu_set cpus;
    struct map sampled_ns; /* by tid: the time of its last sample */
    /* Copies of the events whose samples tell the time, in user space and in the kernel. */
    struct side_timer {
        bool exists;
        struct perf_event_attr attr;
    } user_timer, kernel_timer;
};

bool attr_is_clock(const struct perf_event_attr *attr);

/* False if nothing says how many events a sample stands for, as with --no-period -F. */
bool attr_tells_counts(const struct perf_event_attr *attr);

void usage_init(struct usage *usage, struct pipeline *pipeline, const struct perf_header *header);
void usage_fini(struct usage *usage);

void usage_sample(struct usage *usage, const struct record *record, uint32_t counter,
                  const struct perf_event_attr *attr);

/* Any other record, before the pipeline gets it. */
void usage_record(struct usage *usage, const struct record *record);

/* Completes the interval's rows, once it has its counters, and flushes the pipeline. */
struct update *usage_flush(struct usage *usage, uint64_t end_ns);
