#include "collect/pipeline/pipeline.h"

#include "base/clock.h"
#include "collect/dso/system.h"
#include "collect/tasks/target.h"

#include <sys/param.h>

/* Slices in an interval. Some are always kept, so that the timeline has a past when it opens. */
#define SLICES_UNSEEN 4096
#define SLICES_SEEN 65536

static void init(struct pipeline *pipeline, const struct collect_config *config,
                 const struct proc_ops *proc, uint64_t start_ns, uint64_t wall_offset_ns)
{
    *pipeline = (struct pipeline){0};
    builder_init(&pipeline->builder, start_ns, wall_offset_ns);
    dsos_init(&pipeline->dsos);
    tasks_init(&pipeline->tasks, &pipeline->builder, &pipeline->dsos, config, proc);
    sched_init(&pipeline->sched, &pipeline->tasks);
    accounting_init(&pipeline->accounting, &pipeline->sched);
    proc_poll_init(&pipeline->proc_poll, &pipeline->accounting);
    pipeline->unwinder = unwinder_new(&pipeline->dsos);
    pipeline->symbolizer = symbolizer_new(&pipeline->dsos, &pipeline->builder);
    samplers_init(&pipeline->samplers, &pipeline->accounting, pipeline->unwinder);
    pipeline->sched.slices.limit = SLICES_SEEN;
}

void pipeline_init_recorded(struct pipeline *pipeline, struct recorded_time time, uint64_t start_ns,
                            uint64_t wall_offset_ns)
{
    static const struct collect_config everything;

    init(pipeline, &everything, &absent_proc, start_ns, wall_offset_ns);
    dsos_set_recorded(&pipeline->dsos, time);
}

void pipeline_init(struct pipeline *pipeline, const struct collect_config *config,
                   uint64_t start_ns, uint64_t wall_offset_ns)
{
    init(pipeline, config, proc_is_ours() ? &live_proc : &absent_proc, start_ns, wall_offset_ns);
    pipeline->tasks.in_pid_namespace = proc_in_pid_namespace();
    target_resolve(&pipeline->tasks, &pipeline->target_error);
    cpu_times_charge(&pipeline->cpu_times, &pipeline->builder, NULL, start_ns);
    pipeline_request(pipeline, &config->request);
}

void pipeline_fini(struct pipeline *pipeline)
{
    samplers_fini(&pipeline->samplers);
    symbolizer_free(pipeline->symbolizer);
    unwinder_free(pipeline->unwinder);
    cpu_times_fini(&pipeline->cpu_times);
    accounting_fini(&pipeline->accounting);
    sched_fini(&pipeline->sched);
    tasks_fini(&pipeline->tasks);
    dsos_fini(&pipeline->dsos);
    builder_fini(&pipeline->builder);
}

int pipeline_check_target(const struct pipeline *pipeline, struct error *error)
{
    if (!pipeline->target_error.text[0])
        return 0;
    *error = pipeline->target_error;
    return -1;
}

void pipeline_switches(struct pipeline *pipeline, enum switches mode, uint64_t time_ns)
{
    if (mode != pipeline->sched.mode)
        samplers_call(&pipeline->samplers, mode_change, time_ns);
    sched_set_mode(&pipeline->sched, mode, time_ns);
}

static void note_loss(struct pipeline *pipeline, const struct record *record)
{
    uint64_t time_ns = record->time_ns ? record->time_ns : pipeline->tasks.now_ns;

    builder_health(&pipeline->builder, HEALTH_LOST,
                   record->lost < INT64_MAX ? (int64_t)record->lost : INT64_MAX);
    if (record->type == PERF_RECORD_LOST) {
        tasks_note_loss(&pipeline->tasks, time_ns);
        sched_loss(&pipeline->sched, record->cpu, time_ns);
    }
}

void pipeline_record(struct pipeline *pipeline, const struct record *record)
{
    const struct system_ops *system = pipeline->dsos.system;
    struct task *task;

    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        sched_switch(&pipeline->sched, record);
    else if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        note_loss(pipeline, record);
    else if (record->type == PERF_RECORD_THROTTLE)
        builder_health(&pipeline->builder, HEALTH_THROTTLES, 1);
    else if (record->type == PERF_RECORD_MMAP && record->pid == -1 && system->map_kernel)
        system->map_kernel(&pipeline->dsos, &record->mmap);
    else if ((task = tasks_record(&pipeline->tasks, record)))
        sched_follow(&pipeline->sched, record, task);
}

static void weigh_side(struct task *task, const struct record *record)
{
    bool is_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

    *(is_kernel ? &task->system_weight : &task->user_weight) += record->sample.period;
}

size_t pipeline_sample(struct pipeline *pipeline, const struct record *record, uint32_t counter)
{
    static const enum health_value tallies[] = {
        [STACK_WHOLE] = HEALTH_STACKS_WHOLE,
        [STACK_JOINED] = HEALTH_STACKS_JOINED,
        [STACK_TRUNCATED] = HEALTH_STACKS_TRUNCATED,
    };
    struct builder *builder = &pipeline->builder;
    struct task *task = sched_task_of(&pipeline->sched, record);
    uint32_t shown = builder_interval(builder)->sampled_counter;

    if (!task->is_target || !tasks_watch_cpu(&pipeline->tasks, record->cpu))
        return 0;

    struct trace trace = unwind_sample(pipeline->unwinder, &task->process->maps, task->key, record);
    struct sample sample = {
        .thread = task_id(&pipeline->tasks, task),
        .stack = builder_stack(builder, trace.places, trace.count),
        .cpu = (int16_t)record->cpu,
        .layer = LAYER_CPU,
        .counter = (uint8_t)counter,
        .count = 1,
        .weight = record->sample.period,
    };

    task->process->sampled_ns = record->time_ns;
    builder_sample(builder, &sample, record->time_ns);
    builder_health(builder, HEALTH_SAMPLES, 1);
    if (trace.quality != STACK_ABSENT)
        builder_health(builder, tallies[trace.quality], 1);
    if (!shown || shown == counter)
        weigh_side(task, record);
    samplers_call(&pipeline->samplers, sample, task, record);
    return trace.stack_needed;
}

void pipeline_sampler_event(struct pipeline *pipeline, const struct sampler_ops *ops, bool is_open,
                            uint64_t time_ns)
{
    ops->set_event(samplers_find(&pipeline->samplers, ops), is_open, time_ns);
    samplers_review(&pipeline->samplers);
}

size_t pipeline_sampler_record(struct pipeline *pipeline, const struct sampler_ops *ops,
                               const struct record *record)
{
    struct sampler *sampler = samplers_find(&pipeline->samplers, ops);
    struct task *task = sched_task_of(&pipeline->sched, record);

    return sampler->is_on ? ops->record(sampler, task, record) : 0;
}

void pipeline_request(struct pipeline *pipeline, const struct collect_request *request)
{
    symbolizer_request(pipeline->symbolizer, request);
    pipeline->sched.slices.limit = request->timeline ? SLICES_SEEN : SLICES_UNSEEN;
    tasks_request(&pipeline->tasks, request);
    proc_poll_request(&pipeline->proc_poll, request);
    vec_each (sampler, &pipeline->samplers.all)
        if ((*sampler)->ops->request)
            (*sampler)->ops->request(*sampler, request, monotonic_ns());
    samplers_review(&pipeline->samplers);
}

uint64_t pipeline_deadline_ns(const struct pipeline *pipeline)
{
    uint64_t deadline_ns = pipeline->tasks.deadline_ns;

    vec_each (sampler, &pipeline->samplers.on)
        deadline_ns = MIN(deadline_ns, (*sampler)->deadline_ns);
    return deadline_ns;
}

void pipeline_timer(struct pipeline *pipeline, uint64_t now_ns)
{
    tasks_timer(&pipeline->tasks, now_ns);
    dsos_retry(&pipeline->dsos, now_ns);
    vec_each (sampler, &pipeline->samplers.on)
        if (now_ns >= (*sampler)->deadline_ns)
            (*sampler)->ops->timer(*sampler, now_ns);
}

/* Nothing of a kind was seen. Where it was looked for, that is a zero. */
static void settle_health(struct builder *builder)
{
    const struct interval *interval = builder_interval(builder);
    const int64_t *health = interval->health;

    if (interval->sampled_counter) {
        builder_health(builder, HEALTH_SAMPLES, 0);
        builder_health(builder, HEALTH_LOST, 0);
        builder_health(builder, HEALTH_THROTTLES, 0);
    }
    if (health[HEALTH_STACKS_WHOLE] > 0 || health[HEALTH_STACKS_JOINED] > 0 ||
        health[HEALTH_STACKS_TRUNCATED] > 0)
        for (enum health_value which = HEALTH_STACKS_WHOLE; which <= HEALTH_STACKS_TRUNCATED;
             which++)
            builder_health(builder, which, 0);
}

void pipeline_account(struct pipeline *pipeline, uint64_t end_ns)
{
    if (!pipeline->dsos.system->is_recorded)
        cpu_times_charge(&pipeline->cpu_times, &pipeline->builder, pipeline->tasks.filter.cpus,
                         end_ns);
    for (size_t cpu = 0; cpu < pipeline->sched.cpus.count; cpu++)
        if (cpu_times_has_left(&pipeline->cpu_times, cpu))
            sched_forget_cpu(&pipeline->sched, (int)cpu);
    sched_flush(&pipeline->sched, end_ns);
    accounting_flush(&pipeline->accounting, end_ns);
}

static void review_late_files(struct pipeline *pipeline)
{
    uint64_t now_ns = monotonic_ns();

    dsos_retry(&pipeline->dsos, now_ns);

    char *notice = dsos_notice(&pipeline->dsos, now_ns);

    builder_notice(&pipeline->builder, NOTICE_FILES, notice);
    free(notice);
}

struct update *pipeline_flush(struct pipeline *pipeline, uint64_t end_ns)
{
    struct tasks *tasks = &pipeline->tasks;

    if (end_ns <= pipeline->builder.start_ns)
        end_ns = pipeline->builder.start_ns + 1;
    if (pipeline->accounting.end_ns != end_ns)
        pipeline_account(pipeline, end_ns);
    samplers_call(&pipeline->samplers, flush, end_ns);
    proc_poll_flush(&pipeline->proc_poll, end_ns, pipeline->samples_follow_time);
    target_review(tasks);
    settle_health(&pipeline->builder);
    review_late_files(pipeline);
    symbolizer_submit(pipeline->symbolizer);
    tasks_retire(tasks, end_ns);
    dsos_flush(&pipeline->dsos);
    return builder_flush(&pipeline->builder, end_ns);
}
