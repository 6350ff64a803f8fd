/* Where each record goes. */
#include "collect/live/evlist.h"

#include "base/clock.h"
#include "collect/samplers/waits/waits.h"

static void count_sample(struct evlist *evlist, const struct record *record)
{
    struct task *task = sched_task_of(&evlist->pipeline->sched, record);

    evlist->sample_check.has_interrupted = true;
    if (!evlist->counts)
        return;
    if (task->is_target)
        counts_table_sample(&evlist->counts_table, task, record->cpu, record->sample.period);
    if (mode_is_cpu_wide(evlist->mode))
        counts_table_sample(&evlist->counts_table, NULL, record->cpu, record->sample.period);
}

/*
 * The interrupt for an event in user space may come after the thread has entered the kernel. This
 * moves such a sample to where the thread left user space. False if the sample does not tell.
 */
static bool undo_skid(struct record *record)
{
    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
        return true;
    while (record->sample.chain_length && *record->sample.chain != PERF_CONTEXT_USER) {
        record->sample.chain++;
        record->sample.chain_length--;
    }
    if (record->sample.chain_length < 2)
        return false;
    record->sample.ip = record->sample.chain[1];
    record->misc =
        (uint16_t)((record->misc & ~PERF_RECORD_MISC_CPUMODE_MASK) | PERF_RECORD_MISC_USER);
    return true;
}

static void take_sample(struct evlist *evlist, const struct evsel *evsel, struct record *record)
{
    struct pipeline *pipeline = evlist->pipeline;
    uint64_t period = evsel->period ? evsel->period : record->sample.period;
    const struct task *task = tasks_find(&pipeline->tasks, record->tid);

    if (evsel->is_time)
        period = clock_period_of(&evlist->sampling.clock, record, period);
    evlist->load_stats.target_samples += task && task->is_target;
    record->sample.period =
        evsel->weight == 1 ? period : (uint64_t)((double)period * evsel->weight);
    evlist->load_stats.samples++;
    if (evsel->takes_counter)
        count_sample(evlist, record);
    if (evsel->excludes_kernel && !undo_skid(record))
        return;
    sampling_note_stack(
        &evlist->sampling,
        pipeline_sample(pipeline, record,
                        builder_counter(&pipeline->builder, evsel->counter, evsel->is_time)));
}

static void take_switch(struct evlist *evlist, const struct record *record)
{
    /* On whole CPUs the counters tell the rate, with or without these records. */
    if (record->type == PERF_RECORD_SAMPLE)
        load_stats_of(&evlist->load_stats, record->cpu)->faults++;
    else if (record->type == PERF_RECORD_SWITCH && (record->misc & PERF_RECORD_MISC_SWITCH_OUT))
        load_stats_of(&evlist->load_stats, record->cpu)->switches++;
    if (record->type != PERF_RECORD_SAMPLE && evlist->has_switches)
        pipeline_record(evlist->pipeline, record);
}

static void take_sideband(struct evlist *evlist, const struct record *record)
{
    pipeline_record(evlist->pipeline, record);
    evlist->has_sideband = true;
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
        *(record->type == PERF_RECORD_FORK ? &evlist->load_stats.forks
                                           : &evlist->load_stats.exits) +=
            tasks_get(&evlist->pipeline->tasks, record->pid, record->tid, record->cpu)->is_target;
}

/* Or a THROTTLE record. Fewer samples are no help where the side-band ring is what is full. */
static void take_loss(struct evlist *evlist, const struct record *record)
{
    const struct evsel *next_writer = map_pointer(&evlist->evsels.by_id, record->id);

    if (next_writer && next_writer->role == EVSEL_SIDEBAND)
        evlist->has_lost_sideband = true;
    else if (record->type != PERF_RECORD_THROTTLE)
        evlist->load_stats.lost += record->lost;
    pipeline_record(evlist->pipeline, record);
}

static void take(void *context, const struct evsel *evsel, struct record *record)
{
    struct evlist *evlist = context;

    if (evlist->uid_changes.pending.count)
        uid_changes_apply(&evlist->uid_changes, &evlist->pipeline->tasks, record->time_ns);
    if (evlist->counts)
        evlist->counts->record(evlist->counts, evsel, record);
    if (!evsel) {
        take_loss(evlist, record);
    } else if (evsel->role == EVSEL_SIDEBAND) {
        take_sideband(evlist, record);
    } else if (evsel->role == EVSEL_SWITCHES) {
        take_switch(evlist, record);
    } else if (evsel->role == EVSEL_SAMPLING && record->type == PERF_RECORD_SAMPLE) {
        take_sample(evlist, evsel, record);
    } else if (evsel->role == EVSEL_WAITS && record->type == PERF_RECORD_SAMPLE &&
               evlist->has_waits) {
        sampling_note_wait_stack(&evlist->sampling,
                                 pipeline_sampler_record(evlist->pipeline, &waits_sampler, record));
    }
}

void evlist_drain(struct evlist *evlist, uint64_t until_ns)
{
    uid_changes_read(&evlist->uid_changes);
    evsels_drain(&evlist->evsels, until_ns, take, evlist);
    uid_changes_apply(&evlist->uid_changes, &evlist->pipeline->tasks, until_ns);
}

void evlist_settle(struct evlist *evlist)
{
    if (!evlist->counts)
        return;
    evlist->counts->read(evlist->counts);

    uint64_t now_ns = monotonic_ns();

    evlist_drain(evlist, now_ns);
    evlist->counts->settle(evlist->counts, now_ns);
}
