/*
 * The figures of threads and CPUs, as far as a perf.data lets them be known. Counts are estimated
 * from the samples. Running time comes from switch records where there are any, and otherwise from
 * samples of a clock or of cycles.
 */
#pragma once

#include "collect/files/perf_data/header.h"
#include "collect/pipeline.h"

struct usage {
    struct pipeline *pipeline;
    bool has_switches;
    bool has_times;        /* the running time is known, one way or the other */
    bool is_whole_machine; /* so the CPUs' figures are known too */
    struct cpu_set cpus;
    struct map runners; /* by tid */
    bool has_timer;
    uint32_t timer_type; /* of the event whose samples tell the time */
    uint64_t timer_config;
    uint32_t timer_levels;
};

void usage_init(struct usage *usage, struct pipeline *pipeline, const struct perf_header *header);
void usage_fini(struct usage *usage);

void usage_sample(struct usage *usage, const struct record *record, uint32_t counter,
                  const struct perf_event_attr *attr, bool is_clock);

/* Any other record, before the pipeline gets it. */
void usage_record(struct usage *usage, const struct record *record);

/* Completes the interval's rows, once it has its counters. */
void usage_cut(struct usage *usage, uint64_t end_ns);
