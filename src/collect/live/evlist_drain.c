/* Where each record goes. */
#include "collect/live/evlist.h"

#include "base/clock.h"

static void take_sample(struct watch *watch, const struct tap *tap, struct record *record)
{
    struct pipeline *pipeline = watch->pipeline;
    uint64_t period = tap->period ? tap->period : record->sample.period;

    record->sample.period = tap->weight == 1 ? period : (uint64_t)((double)period * tap->weight);
    watch->pulse.samples++;
    sampler_note_stack(
        &watch->sampler,
        pipeline_sample(pipeline, record,
                        builder_counter(&pipeline->builder, tap->counter, tap->is_time)));
}

static void take_switch(struct watch *watch, const struct record *record)
{
    /* On whole CPUs the counters tell the rate, with or without these records. */
    if (record->type == PERF_RECORD_SAMPLE)
        pulse_of(&watch->pulse, record->cpu)->faults++;
    else if (record->type == PERF_RECORD_SWITCH && (record->misc & PERF_RECORD_MISC_SWITCH_OUT))
        pulse_of(&watch->pulse, record->cpu)->switches++;
    if (record->type != PERF_RECORD_SAMPLE && watch->has_switches)
        pipeline_record(watch->pipeline, record);
}

static void take_news(struct watch *watch, const struct record *record)
{
    pipeline_record(watch->pipeline, record);
    watch->has_news = true;
    if (record->type == PERF_RECORD_FORK)
        watch->pulse.forks +=
            tasks_get(&watch->pipeline->tasks, record->pid, record->tid, record->cpu)->is_target;
}

static void take(void *context, const struct tap *tap, struct record *record)
{
    struct watch *watch = context;

    if (watch->counts)
        watch->counts->record(watch->counts, tap, record);
    if (!tap) {
        watch->pulse.lost += record->type == PERF_RECORD_THROTTLE ? 0 : record->lost;
        pipeline_record(watch->pipeline, record);
    } else if (tap->role == TAP_NEWS) {
        take_news(watch, record);
    } else if (tap->role == TAP_SWITCHES) {
        take_switch(watch, record);
    } else if (tap->role == TAP_SAMPLER && record->type == PERF_RECORD_SAMPLE) {
        take_sample(watch, tap, record);
    } else if (tap->role == TAP_WAITS && record->type == PERF_RECORD_SAMPLE && watch->has_waits) {
        sampler_note_wait_stack(&watch->sampler, pipeline_wait(watch->pipeline, record));
    }
}

void watch_drain(struct watch *watch, uint64_t until_ns)
{
    taps_drain(&watch->taps, until_ns, take, watch);
}

void watch_settle(struct watch *watch)
{
    if (!watch->counts)
        return;
    watch->counts->read(watch->counts);

    uint64_t now_ns = monotonic_ns();

    watch_drain(watch, now_ns);
    watch->counts->settle(watch->counts, now_ns);
}
