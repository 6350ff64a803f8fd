/* From decoded records, in order of time, to updates. The live collector and perf.data share it. */
#pragma once

#include "collect/symbols/namer.h"
#include "collect/tasks/tasks.h"
#include "collect/unwind/unwind.h"

struct pipeline {
    struct builder builder;
    struct images images;
    struct tasks tasks;
    struct unwinder *unwinder;
    struct namer *namer;
};

/* `config` is NULL for a file; otherwise it outlives the pipeline, which must not be moved. */
void pipeline_init(struct pipeline *pipeline, const struct collect_config *config,
                   uint64_t start_ns, uint64_t wall_offset_ns);
void pipeline_fini(struct pipeline *pipeline);

/* Any record but a sample. */
void pipeline_record(struct pipeline *pipeline, const struct record *record);

/*
 * A sample of the event with that id in the builder; record->sample.period is its weight.
 * Gives the trace's stack_needed, or 0 if the thread is not in the target.
 */
size_t pipeline_sample(struct pipeline *pipeline, const struct record *record, uint32_t counter);

void pipeline_wish(struct pipeline *pipeline, const struct wishes *wishes);

/* Ends the interval, and asks for its names. The update is the caller's. */
struct update *pipeline_cut(struct pipeline *pipeline, uint64_t end_ns);
