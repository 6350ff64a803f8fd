#include "collect/pipeline.h"

void pipeline_init(struct pipeline *pipeline, const struct collect_config *config,
                   uint64_t start_ns, uint64_t wall_offset_ns)
{
    builder_init(&pipeline->builder, start_ns, wall_offset_ns);
    images_init(&pipeline->images);
    tasks_init(&pipeline->tasks, &pipeline->builder, &pipeline->images,
               config ? &config->target : NULL);
    pipeline->unwinder = unwinder_new(&pipeline->images);
    pipeline->namer = namer_new(&pipeline->images, &pipeline->builder);
}

void pipeline_fini(struct pipeline *pipeline)
{
    namer_free(pipeline->namer);
    unwinder_free(pipeline->unwinder);
    tasks_fini(&pipeline->tasks);
    images_fini(&pipeline->images);
    builder_fini(&pipeline->builder);
}

void pipeline_record(struct pipeline *pipeline, const struct record *record)
{
    if (record->type == PERF_RECORD_LOST)
        builder_health(&pipeline->builder, HEALTH_LOST, (int64_t)record->lost);
    else if (record->type == PERF_RECORD_THROTTLE)
        builder_health(&pipeline->builder, HEALTH_THROTTLES, 1);
    else
        tasks_record(&pipeline->tasks, record);
}

size_t pipeline_sample(struct pipeline *pipeline, const struct record *record, uint32_t counter)
{
    static const enum health_value tallies[] = {
        [STACK_WHOLE] = HEALTH_STACKS_WHOLE,
        [STACK_JOINED] = HEALTH_STACKS_JOINED,
        [STACK_CUT] = HEALTH_STACKS_CUT,
    };
    struct builder *builder = &pipeline->builder;
    struct task *task = tasks_get(&pipeline->tasks, record->pid, record->tid, record->cpu);

    if (!task->is_target)
        return 0;

    struct trace trace =
        unwind_sample(pipeline->unwinder, &task->process->space, task->key, record);
    struct sample sample = {
        .thread = task_id(&pipeline->tasks, task),
        .stack = builder_stack(builder, trace.places, trace.count),
        .cpu = (int16_t)record->cpu,
        .layer = LAYER_CPU,
        .counter = (uint8_t)counter,
        .count = 1,
        .weight = record->sample.period,
    };

    builder_sample(builder, &sample, record->time_ns);
    builder_health(builder, HEALTH_SAMPLES, 1);
    if (trace.quality != STACK_ABSENT)
        builder_health(builder, tallies[trace.quality], 1);
    return trace.stack_needed;
}

void pipeline_wish(struct pipeline *pipeline, const struct wishes *wishes)
{
    namer_wish(pipeline->namer, wishes);
}

struct update *pipeline_cut(struct pipeline *pipeline, uint64_t end_ns)
{
    namer_submit(pipeline->namer);
    return builder_cut(&pipeline->builder, end_ns);
}
