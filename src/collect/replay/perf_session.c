#include "collect/replay/perf_session.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "collect/pipeline/clock_period.h"
#include "collect/replay/event_names.h"
#include "collect/replay/perf_usage.h"
#include "collect/samplers/branches.h"
#include "collect/samplers/waits/waits.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/utsname.h>

/* A longer silence becomes one interval, whatever its length. */
#define EMPTY_INTERVAL_LIMIT 60

/* The symbolizer gives up on a file that hangs without waking anyone. */
#define SYMBOLIZER_PATIENCE_MS 200

#define SWITCH_TRACEPOINT "sched:sched_switch"

struct counted_event {
    char *name; /* NULL until it has a sample */
    struct kept_id counter;
    struct clock_period clock;
};

struct session {
    const struct perf_header *header;
    struct range_filter *filter;
    struct pipeline pipeline;
    struct usage usage;
    uint64_t interval_ns;
    uint64_t now_ns;
    bool is_foreign; /* of another architecture */
    size_t build_ids_told;
    VEC(struct counted_event) events;
    struct map names; /* how many events have each on one PMU, by hash */
    size_t named_count;
    struct map last_values; /* of the counters that samples read */
    VEC(uint64_t) chain;
    uint64_t lost;
    unsigned omissions;
};

/* Whether the event gives a stack each time that a thread leaves its CPU. */
static bool samples_switches(const struct recorded_event *event)
{
    const struct perf_event_attr *attr = &event->attr;

    return !attr->freq && attr->sample_period == 1 && (attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
           (attr->type == PERF_TYPE_SOFTWARE
                ? attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES
                : event->name && text_starts_with(event->name, SWITCH_TRACEPOINT));
}

/* Whether it names this host and this kernel's release, and was written since the boot. */
static bool may_be_of_this_boot(const struct perf_header *header, uint64_t written_ns)
{
    struct utsname own;

    return header->release && header->machine.host && uname(&own) == 0 &&
           strcmp(header->release, own.release) == 0 &&
           strcmp(header->machine.host, own.nodename) == 0 &&
           written_ns >= clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
}

/* perf's clock counts from a boot, which was no later than this one. */
static struct recorded_time recorded_time_of(uint64_t start_ns, uint64_t written_ns)
{
    uint64_t boot_ns = clock_ns(CLOCK_REALTIME) - monotonic_ns();

    return (struct recorded_time){MIN(boot_ns + MIN(start_ns, written_ns), written_ns), written_ns};
}

struct session *session_new(const struct perf_header *header, struct range_filter *filter,
                            uint64_t start_ns, uint64_t written_ns)
{
    struct session *session = xcalloc(1, sizeof *session);
    struct utsname own;

    session->header = header;
    session->filter = filter;
    session->interval_ns = filter->config->interval_ns ? filter->config->interval_ns : NS_PER_S;
    session->now_ns = start_ns;
    session->is_foreign = header->is_swapped || (header->arch && uname(&own) == 0 &&
                                                 strcmp(header->arch, own.machine) != 0);
    pipeline_init_recorded(&session->pipeline, recorded_time_of(start_ns, written_ns), start_ns,
                           header->wall_offset_ns);
    session->pipeline.dsos.recorded.may_be_of_this_boot = may_be_of_this_boot(header, written_ns);
    usage_init(&session->usage, &session->pipeline, header);

    /* A file has waits wherever it has such samples. */
    struct collect_request request = {.timeline = true,
                                      .source_lines = filter->config->wants_source_lines,
                                      .downloads_debug_files =
                                          filter->config->downloads_debug_files};

    vec_each (event, &header->events)
        request.waits |= session->usage.has_switches && samples_switches(event);
    pipeline_request(&session->pipeline, &request);
    pipeline_sampler_event(&session->pipeline, &waits_sampler, request.waits, start_ns);
    pipeline_sampler_event(&session->pipeline, &branches_sampler, true, start_ns);
    session->pipeline.builder.update->machine = machine_copy(&header->machine);
    return session;
}

/* The event's counter in the builder. 0 past the limit. */
static uint32_t counter_of(struct session *session, size_t index)
{
    const struct recorded_event *recorded = &session->header->events.items[index];
    struct builder *builder = &session->pipeline.builder;

    if (index >= session->events.count)
        vec_resize(&session->events, index + 1);

    struct counted_event *event = &session->events.items[index];

    if (!event->name) {
        if (session->named_count == COUNTER_LIMIT) {
            session->omissions |= OMITTED_EVENTS;
            return 0;
        }

        /* The kinds of core are one event, unless one of them was asked for. */
        const char *asked = session->filter->content_check.event;
        struct recorded_name name =
            event_name_of(session->header, index, !asked || !names_core_pmu(asked));
        uint64_t alike =
            ++map_insert(&session->names, hash_pair(hash_text(name.text), name.pmu))->value;

        /* A counter's name is its identity, so an event that was given twice needs another. */
        event->name =
            alike > 1 ? xasprintf("%s#%zu", name.text, (size_t)alike) : xstrdup(name.text);
        session->named_count++;
        free(name.text);
    }
    if (!builder_is_current(builder, event->counter))
        event->counter = builder_keep(
            builder, builder_counter(builder, event->name, attr_is_clock(&recorded->attr)));
    return event->counter.id;
}

/* Stacks are shown for the first event that has had a sample. */
static void describe_events(struct session *session, struct interval *interval)
{
    for (size_t i = 0; i < session->events.count; i++) {
        const struct perf_event_attr *attr = &session->header->events.items[i].attr;

        if (!session->events.items[i].name)
            continue;
        if (attr_tells_counts(attr))
            interval_counter_column(interval, counter_of(session, i));
        if (interval->sampled_counter)
            continue;
        interval->sampled_counter = counter_of(session, i);
        /* Its samples were all given one time, which must not pass for how long anything ran. */
        if (!(attr->sample_type & PERF_SAMPLE_TIME) && interval->sample_times.count) {
            builder_health(&session->pipeline.builder, HEALTH_TIMES_DROPPED,
                           (int64_t)interval->sample_times.count);
            interval->sample_times.count = 0;
        }
        if (attr->sample_period && attr->sample_period <= INT64_MAX)
            interval->health[attr->freq ? HEALTH_SAMPLE_HZ : HEALTH_SAMPLE_PERIOD] =
                (int64_t)attr->sample_period;
    }
}

/* A file is read far faster than it was written, so it waits for its names and does not pile up. */
static void flush(struct session *session, uint64_t end_ns)
{
    struct pipeline *pipeline = &session->pipeline;
    struct builder *builder = &pipeline->builder;

    describe_events(session, builder_interval(builder));
    builder_health(builder, HEALTH_SAMPLES, 0);
    builder_health(builder, HEALTH_LOST, 0);
    range_filter_put(session->filter, usage_flush(&session->usage, end_ns));
    while (symbolizer_collect(pipeline->symbolizer))
        poll(&(struct pollfd){.fd = symbolizer_fd(pipeline->symbolizer), .events = POLLIN}, 1,
             SYMBOLIZER_PATIENCE_MS);

    struct update *names = builder_take_pending(builder);

    if (names)
        range_filter_put(session->filter, names);
}

static void advance(struct session *session, uint64_t time_ns)
{
    const struct builder *builder = &session->pipeline.builder;

    if (time_ns > session->now_ns)
        session->now_ns = time_ns;
    for (bool is_empty = false;
         session->now_ns >= builder->start_ns + session->interval_ns && !session->filter->is_full;
         is_empty = true) {
        uint64_t due = (session->now_ns - builder->start_ns) / session->interval_ns;

        flush(session, builder->start_ns + (is_empty && due > EMPTY_INTERVAL_LIMIT ? due : 1) *
                                               session->interval_ns);
    }
}

/* With --call-graph lbr the branches are the calls that have not returned, innermost first. */
static void chain_from_branches(struct session *session, struct record *record)
{
    struct record_sample *sample = &record->sample;
    size_t at = 0;

    session->chain.count = 0;
    for (; at < sample->chain_length && sample->chain[at] != (uint64_t)PERF_CONTEXT_USER; at++)
        vec_push(&session->chain, sample->chain[at]);
    vec_push(&session->chain, (uint64_t)PERF_CONTEXT_USER);
    if (at + 1 < sample->chain_length)
        vec_push(&session->chain, sample->chain[at + 1]);
    else if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
        vec_push(&session->chain, sample->ip);
    else
        vec_push(&session->chain, sample->branches[0].to);
    /* A chain holds return addresses, which lie after the start of their call. */
    for (size_t i = 0; i < sample->branch_count; i++)
        vec_push(&session->chain, sample->branches[i].from + 1);
    sample->chain = session->chain.items;
    sample->chain_length = session->chain.count;
    sample->branch_count = 0;
}

static void count_sample(struct session *session, struct record *record, size_t index)
{
    const struct perf_event_attr *attr = &session->header->events.items[index].attr;
    uint32_t counter = counter_of(session, index);

    if (!counter)
        return;
    pipeline_sample(&session->pipeline, record, counter);
    usage_sample(&session->usage, record, counter, attr);
}

/*
 * A sample that reads counters stands for one of each that has moved, weighing what it moved by.
 * False if the reading does not say which they are.
 */
static bool count_members(struct session *session, struct record *record,
                          const struct perf_event_attr *attr)
{
    uint64_t format = attr->read_format;
    size_t times = (size_t)__builtin_popcountll(
        format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    bool is_group = format & PERF_FORMAT_GROUP;
    size_t id_place = is_group ? 1 : 1 + times;
    size_t stride = id_place + 1 + !!(format & PERF_FORMAT_LOST);

    if (!record->sample.read || !(format & PERF_FORMAT_ID))
        return false;
    for (size_t at = is_group ? 1 + times : 0; at + stride <= record->sample.read_words;
         at += stride) {
        const uint64_t *member = record->sample.read + at;
        uint64_t id = member[id_place];
        uint64_t place = map_get(&session->header->event_by_id, id);

        if (!place)
            continue;

        /* An inherited counter is read for the one thread. */
        struct map_entry *last = map_insert(
            &session->last_values, hash_pair(id, attr->inherit ? (uint64_t)record->tid : 0));

        record->sample.period = member[0] - (member[0] >= last->value ? last->value : 0);
        last->value = member[0];
        if (record->sample.period) {
            count_sample(session, record, place - 1);
            record->sample.branch_count = 0;
        }
    }
    return true;
}

/* For samples without one. The kernel turns a clock's frequency into a period, and keeps to it. */
static uint64_t period_of(const struct perf_event_attr *attr)
{
    if (!attr->freq)
        return attr->sample_period;
    return attr_is_clock(attr) && attr->sample_freq ? NS_PER_S / attr->sample_freq : 1;
}

static void take_sample(struct session *session, struct record *record, size_t index)
{
    const struct perf_event_attr *attr = &session->header->events.items[index].attr;
    struct record_sample *sample = &record->sample;

    if (!(attr->sample_type & PERF_SAMPLE_PERIOD))
        sample->period = period_of(attr);
    if (session->is_foreign && sample->regs) {
        session->omissions |= sample->stack_size ? OMITTED_FOREIGN_STACKS : 0;
        sample->regs = NULL;
        sample->stack = NULL;
        sample->regs_abi = sample->regs_mask = sample->stack_size = sample->stack_room = 0;
    }
    if ((attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) && sample->branch_count)
        chain_from_branches(session, record);
    if (samples_switches(&session->header->events.items[index]))
        pipeline_sampler_record(&session->pipeline, &waits_sampler, record);
    if (count_members(session, record, attr))
        return;
    if (attr_is_clock(attr) && counter_of(session, index))
        sample->period =
            clock_period_of(&session->events.items[index].clock, record, sample->period);
    count_sample(session, record, index);
}

static void take_other(struct session *session, struct record *record)
{
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

    /* A virtual machine's files are not ours. */
    if (record->type == PERF_RECORD_MMAP && mode >= PERF_RECORD_MISC_HYPERVISOR)
        return;
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        session->lost += record->lost;
    usage_record(&session->usage, record);
    pipeline_record(&session->pipeline, record);
}

void session_record(struct session *session, struct record *record, size_t event)
{
    const struct perf_header *header = session->header;

    for (; session->build_ids_told < header->build_ids.count; session->build_ids_told++) {
        const struct recorded_build_id *entry = &header->build_ids.items[session->build_ids_told];

        dsos_expect(&session->pipeline.dsos, entry->path, entry->id, entry->size);
    }
    advance(session, record->time_ns);
    if (record->cpu < 0 || record->cpu >= CPU_LIMIT) {
        const struct map_entry *entry = map_find(&header->cpu_by_id, record->id);

        record->cpu = entry ? (int32_t)entry->value : CPU_UNKNOWN;
    }
    record->time_ns = session->now_ns;
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(session, record, event);
    else
        take_other(session, record);
}

unsigned session_end(struct session *session, uint64_t lost)
{
    unsigned omissions = session->omissions;

    if (lost > session->lost)
        builder_health(&session->pipeline.builder, HEALTH_LOST,
                       (int64_t)((lost - session->lost) & INT64_MAX));
    if (!session->filter->is_full)
        flush(session, session->now_ns + 1);
    usage_fini(&session->usage);
    pipeline_fini(&session->pipeline);
    vec_each (event, &session->events) {
        free(event->name);
        clock_period_fini(&event->clock);
    }
    vec_free(&session->events);
    vec_free(&session->chain);
    map_fini(&session->names);
    map_fini(&session->last_values);
    free(session);
    return omissions;
}
