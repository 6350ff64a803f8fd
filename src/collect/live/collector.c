#include "collect/live/collector.h"

#include "base/clock.h"
#include "collect/host/host.h"
#include "collect/live/own_priority.h"
#include "collect/live/perf_source.h"
#include "collect/live/proc_source.h"
#include "collect/tasks/target.h"
#include "collect/tasks/target_label.h"
#include "os/channel.h"
#include "os/file.h"
#include "os/helper.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>

/* The screen should soon have something to read, at the start and after a change of events. */
#define SHORT_INTERVAL_NS (200 * NS_PER_MS)
#define TARGET_CHECK_NS (240 * NS_PER_MS)
/* What may gather in one interval while nobody takes the updates. */
#define HELD_TASKS 20000
#define HELD_BYTES ((size_t)16 << 20)

#define CLOCK_STEP_NS (10 * NS_PER_MS)
#define RETRY_NS (50 * NS_PER_MS) /* while the queue is full, or the last names are awaited */

struct collector {
    struct feed feed;
    const struct collect_config *config;
    struct channel updates;
    struct channel requests;
    pthread_t thread;
    atomic_bool is_finishing;
    atomic_bool is_closing;
    struct collect_request *unsent; /* the caller's own: a request that found the queue full */

    /* The rest is the thread's own. */
    struct pipeline pipeline;
    struct source *source;
    struct collect_request requested;
    struct cpu_set online;
    uint64_t drain_ns;
    uint64_t flush_ns;
    uint64_t target_check_ns;
    uint64_t flushes;
    size_t flushed_tasks; /* how many were held after the last */
    uint64_t own_cpu_ns;
    struct own_priority own_priority;
    bool wants_short_interval;
    bool has_target_ended;
};

/* Only this thread sends, so there is room until it does. */
static bool has_room(struct collector *collector)
{
    return !queue_is_full(&collector->updates.queue);
}

/* Then the rings are left to overflow, and the kernel's totals make up for that afterwards. */
static bool is_backed_up(struct collector *collector)
{
    struct builder *builder = &collector->pipeline.builder;

    return !has_room(collector) &&
           (collector->pipeline.tasks.all.count > collector->flushed_tasks + HELD_TASKS ||
            interval_bytes(builder_interval(builder)) + vec_bytes(&builder->update->stacks) +
                    vec_bytes(&builder->update->threads) >
                HELD_BYTES);
}

static void take_request(struct collector *collector)
{
    struct source *source = collector->source;

    for (struct collect_request *request; (request = channel_receive(&collector->requests));
         free(request)) {
        if (source && requests_differ_in_events(request, &collector->requested)) {
            collector->flush_ns =
                MIN(collector->flush_ns, collector->pipeline.builder.start_ns + SHORT_INTERVAL_NS);
            collector->wants_short_interval = true;
        }
        collector->requested = *request;
        pipeline_request(&collector->pipeline, request);
        if (source && source->request)
            source->request(source, request);
    }
}

static void send_names(struct collector *collector)
{
    struct update *update =
        has_room(collector) ? builder_take_pending(&collector->pipeline.builder) : NULL;

    if (update)
        channel_send(&collector->updates, update);
}

/* Sleeps until the deadline or some work, and serves requests and names. True to drain. */
static bool wait_until(struct collector *collector, uint64_t deadline_ns)
{
    struct pollfd fds[] = {
        {.fd = collector->source && !is_backed_up(collector) ? collector->source->fd : -1,
         .events = POLLIN},
        {.fd = collector->requests.fd, .events = POLLIN},
        {.fd = symbolizer_fd(collector->pipeline.symbolizer), .events = POLLIN},
    };
    uint64_t now_ns = monotonic_ns();

    if (!has_room(collector))
        deadline_ns = MIN(deadline_ns, now_ns + RETRY_NS);

    struct timespec timeout = timespec_of(deadline_ns > now_ns ? deadline_ns - now_ns : 0);

    ppoll(fds, LENGTH(fds), deadline_ns == UINT64_MAX ? NULL : &timeout, NULL);
    if (fds[1].revents)
        take_request(collector);
    if (fds[1].revents || fds[2].revents)
        symbolizer_collect(collector->pipeline.symbolizer);
    return fds[0].revents;
}

static uint64_t own_cpu_ns(void)
{
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + helper_cpu_ns();
}

static void add_own_cost(struct collector *collector, uint64_t end_ns)
{
    struct builder *builder = &collector->pipeline.builder;
    uint64_t cpu_ns = own_cpu_ns();
    char statm[256];
    const char *resident =
        file_read(statm, sizeof statm, "/proc/self/statm") > 0 ? strchr(statm, ' ') : NULL;

    builder_health(builder, HEALTH_OWN_CPU_NS, (int64_t)(cpu_ns - collector->own_cpu_ns));
    own_priority_review(&collector->own_priority, cpu_ns - collector->own_cpu_ns,
                        end_ns - builder->start_ns);
    collector->own_cpu_ns = cpu_ns;
    if (resident)
        builder_health(builder, HEALTH_OWN_RSS_BYTES,
                       strtoll(resident, NULL, 10) * getpagesize() + helper_rss_bytes());
}

/* Our times run on evenly through a suspend, or a step of the wall clock. */
static void note_clock_steps(struct builder *builder)
{
    uint64_t before_ns = monotonic_ns() + builder->wall_offset_ns;
    uint64_t wall_ns = clock_ns(CLOCK_REALTIME);
    uint64_t after_ns = monotonic_ns() + builder->wall_offset_ns;
    bool is_in_step = wall_ns + CLOCK_STEP_NS > before_ns && wall_ns < after_ns + CLOCK_STEP_NS;

    builder_health(builder, HEALTH_CLOCK_STEP_NS, is_in_step ? 0 : (int64_t)(wall_ns - before_ns));
}

/* At the start, and whenever a CPU has come or gone. */
static void describe_machine(struct collector *collector)
{
    struct update *update = collector->pipeline.builder.update;
    struct cpu_set online;

    host_online_cpus(&online);
    if (memcmp(&online, &collector->online, sizeof online) == 0)
        return;
    collector->online = online;
    machine_free(update->machine);
    update->machine = host_describe();
    update->machine->target = target_label(&collector->config->target);
}

static void flush(struct collector *collector)
{
    struct source *source = collector->source;

    if (source->prepare_flush)
        source->prepare_flush(source);

    uint64_t end_ns = monotonic_ns();
    uint64_t interval_ns = collector->config->interval_ns;

    source->flush(source, end_ns);
    describe_machine(collector);
    add_own_cost(collector, end_ns);
    note_clock_steps(&collector->pipeline.builder);
    channel_send(&collector->updates, pipeline_flush(&collector->pipeline, end_ns));
    collector->flushes++;
    collector->flushed_tasks = collector->pipeline.tasks.all.count;

    /* Keep to the schedule, unless that would leave the next interval much too short. */
    collector->flush_ns += interval_ns;
    if (collector->flush_ns < end_ns + interval_ns / 2)
        collector->flush_ns = end_ns + interval_ns;
    if (collector->wants_short_interval)
        collector->flush_ns = end_ns + MIN(interval_ns, SHORT_INTERVAL_NS);
    collector->wants_short_interval = false;
}

static void drain(struct collector *collector, uint64_t now_ns)
{
    struct source *source = collector->source;
    struct pipeline *pipeline = &collector->pipeline;

    collector->drain_ns = source->drain ? source->drain(source, now_ns) : now_ns + TARGET_CHECK_NS;
    if (now_ns >= collector->target_check_ns || now_ns >= collector->flush_ns) {
        collector->has_target_ended |= target_has_ended(&pipeline->tasks);
        collector->target_check_ns = now_ns + TARGET_CHECK_NS;
    }
    /* Symbols take a while to load, so the first ones are asked for before they are shown. */
    if (!collector->flushes)
        symbolizer_submit(pipeline->symbolizer);
}

/* Returns after the last interval. */
static void measure(struct collector *collector)
{
    struct pipeline *pipeline = &collector->pipeline;
    struct source *source = collector->source;

    while (!atomic_load(&collector->is_closing)) {
        if (is_backed_up(collector)) {
            wait_until(collector, UINT64_MAX);
            continue;
        }

        /* With the queue full the interval grows. */
        uint64_t flush_ns = has_room(collector) ? collector->flush_ns : UINT64_MAX;
        uint64_t due_ns = MIN(flush_ns, collector->drain_ns);
        uint64_t timer_ns = pipeline_deadline_ns(pipeline);
        bool has_work = wait_until(collector, MIN(due_ns, timer_ns));
        uint64_t now_ns = monotonic_ns();

        if (has_work || now_ns >= due_ns) {
            drain(collector, now_ns);
        }
        pipeline_timer(pipeline, now_ns);

        bool is_last = collector->has_target_ended || atomic_load(&collector->is_finishing);

        if (has_room(collector) && (is_last || now_ns >= collector->flush_ns)) {
            flush(collector);
            if (is_last || collector->flushes == collector->config->interval_limit)
                return;
            if (source->resume)
                source->resume(source);
            symbolizer_collect(pipeline->symbolizer);
        }
        send_names(collector);
    }
}

static void *run(void *context)
{
    struct collector *collector = context;
    struct pipeline *pipeline = &collector->pipeline;
    const struct target *target = &collector->config->target;
    bool has_ended = false;

    symbolizer_collect(pipeline->symbolizer);
    measure(collector);
    /* In batch the caller tells of a command's end, by its exit status. */
    if (collector->has_target_ended &&
        (collector->config->is_interactive || !target->launched_pid)) {
        char *label = target_label(target);
        char *text = xasprintf("%s has exited", label ? label : "the target");

        builder_notice(&pipeline->builder, NOTICE_TARGET, text);
        free(text);
        free(label);
    }

    /* Closing events can take a while, so the last names go out first if they are ready. */
    while (!atomic_load(&collector->is_closing)) {
        bool awaits_names = symbolizer_collect(pipeline->symbolizer);

        if (!awaits_names && !has_ended && has_room(collector))
            has_ended = pipeline->builder.update->ends = true;
        send_names(collector);
        if (collector->source)
            collector->source->close(collector->source);
        collector->source = NULL;
        /* What was measured stays to browse, so annotations are still served. */
        wait_until(collector, awaits_names || !has_ended ? monotonic_ns() + RETRY_NS : UINT64_MAX);
    }
    return NULL;
}

static void send_request(struct collector *collector)
{
    if (collector->unsent && channel_send(&collector->requests, collector->unsent))
        collector->unsent = NULL;
}

static struct update *next(struct feed *feed)
{
    struct collector *collector = (struct collector *)feed;

    send_request(collector);
    return channel_receive(&collector->updates);
}

static void post_request(struct feed *feed, const struct collect_request *request)
{
    struct collector *collector = (struct collector *)feed;

    free(collector->unsent);
    collector->unsent = xmemdup(request, sizeof *request);
    send_request(collector);
}

static void finish(struct feed *feed)
{
    struct collector *collector = (struct collector *)feed;

    atomic_store(&collector->is_finishing, true);
    channel_wake(&collector->requests);
}

static void discard_update(void *update)
{
    update_free(update);
}

static void collector_free(struct collector *collector)
{
    if (collector->source)
        collector->source->close(collector->source);
    pipeline_fini(&collector->pipeline);
    channel_close(&collector->updates, discard_update);
    channel_close(&collector->requests, free);
    free(collector->unsent);
    free(collector);
}

static void close_feed(struct feed *feed)
{
    struct collector *collector = (struct collector *)feed;

    atomic_store(&collector->is_closing, true);
    channel_wake(&collector->requests);
    pthread_join(collector->thread, NULL);
    collector_free(collector);
}

static int open_source(struct collector *collector, struct error *error)
{
    const struct collect_config *config = collector->config;
    struct pipeline *pipeline = &collector->pipeline;
    bool is_refused;

    if (target_check_cpus(&config->target, error) < 0 || pipeline_check_target(pipeline, error) < 0)
        return -1;
    collector->source = perf_source_open(pipeline, config, &is_refused, error);
    if (collector->source)
        return 0;
    if (!is_refused || config->needs_perf)
        return -1;
    builder_notice(&pipeline->builder, NOTICE_NO_STACKS, error->text);
    collector->source = proc_source_open(pipeline);
    return 0;
}

static int start(struct collector *collector, struct error *error)
{
    const struct collect_config *config = collector->config;
    int updates = channel_open(&collector->updates);
    int requests = channel_open(&collector->requests);

    if (updates < 0 || requests < 0)
        return error_set(error, "cannot start collecting: %s; raise the limit with ulimit -n",
                         strerror(updates < 0 ? -updates : -requests));
    if (open_source(collector, error) < 0)
        return -1;
    collector->feed =
        (struct feed){collector->updates.fd, true, next, post_request, finish, close_feed};
    collector->requested = config->request;
    collector->own_cpu_ns = own_cpu_ns();
    collector->flush_ns = collector->pipeline.builder.start_ns +
                          (config->is_interactive ? MIN(config->interval_ns, SHORT_INTERVAL_NS)
                                                  : config->interval_ns);
    describe_machine(collector);

    int result = pthread_create(&collector->thread, NULL, run, collector);

    if (result != 0)
        return error_set(error, "cannot start a thread: %s; raise the limit with ulimit -u",
                         strerror(result));
    return 0;
}

struct feed *collector_open(const struct collect_config *config, struct error *error)
{
    struct collector *collector = xcalloc(1, sizeof *collector);

    collector->config = config;
    own_priority_claim(&collector->own_priority);
    pipeline_init(&collector->pipeline, config, monotonic_ns(),
                  clock_ns(CLOCK_REALTIME) - monotonic_ns());
    if (start(collector, error) == 0) {
        *error = (struct error){0}; /* of what was tried and done without */
        return &collector->feed;
    }
    collector_free(collector);
    return NULL;
}
