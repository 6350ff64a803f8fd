#include "collect/collector.h"

#include "base/clock.h"
#include "collect/channel.h"
#include "collect/perf/ring.h"
#include "collect/pipeline.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

struct collector {
    struct feed feed;
    const struct collect_config *config;
    struct channel updates;
    struct pipeline pipeline;
    struct record_layout layout;
    VEC(struct ring) rings;
    VEC(struct pollfd) fds;
    pthread_t thread;
    atomic_bool is_finishing;
};

static void drain(struct collector *collector, struct ring *ring)
{
    struct pipeline *pipeline = &collector->pipeline;
    struct builder *builder = &pipeline->builder;
    uint32_t counter = builder_counter(builder, "cpu-clock", true);
    struct record record;

    builder_interval(builder)->sampled_counter = counter;
    builder_interval(builder)->health[HEALTH_ACCOUNTING] = ACCOUNTING_ESTIMATED;
    ring_begin(ring);
    for (const struct perf_event_header *header; (header = ring_peek(ring));
         ring_skip(ring, header)) {
        if (!record_decode(&record, &collector->layout, header))
            continue;
        if (record.type != PERF_RECORD_SAMPLE) {
            pipeline_record(pipeline, &record);
            continue;
        }

        struct task *task = tasks_get(&pipeline->tasks, record.pid, record.tid, record.cpu);
        int64_t period = (int64_t)record.sample.period;

        pipeline_sample(pipeline, &record, counter);
        value_add(&builder_values(builder, SUBJECT_CPU, 0, record.cpu)[CPU_ONLINE_NS], period);
        value_add(&builder_values(builder, SUBJECT_CPU, 0, record.cpu)[CPU_BUSY_NS],
                  record.tid ? period : 0);
        if (task->is_target)
            value_add(&builder_values(builder, SUBJECT_THREAD, task_id(&pipeline->tasks, task),
                                      record.cpu)[THREAD_RUN_NS],
                      period);
    }
    ring_end(ring);
}

static void *run(void *context)
{
    struct collector *collector = context;
    const struct collect_config *config = collector->config;
    uint64_t cuts = 0;

    for (bool ends = false; !ends;) {
        poll(collector->fds.items, collector->fds.count, 20);
        ends = atomic_load(&collector->is_finishing);
        vec_each (ring, &collector->rings)
            drain(collector, ring);

        uint64_t now_ns = monotonic_ns();

        if (ends || now_ns >= collector->pipeline.builder.start_ns + config->interval_ns) {
            struct update *update = pipeline_cut(&collector->pipeline, now_ns);

            update->ends = ends = ends || ++cuts == config->interval_limit;
            if (!channel_send(&collector->updates, update))
                update_free(update);
        }
    }
    return NULL;
}

static struct update *next(struct feed *feed)
{
    return channel_receive(&((struct collector *)feed)->updates);
}

static void wish(struct feed *feed, const struct wishes *wishes)
{
    (void)feed;
    (void)wishes;
}

static void finish(struct feed *feed)
{
    atomic_store(&((struct collector *)feed)->is_finishing, true);
}

static void discard(void *update)
{
    update_free(update);
}

static void close_feed(struct feed *feed)
{
    struct collector *collector = (struct collector *)feed;

    finish(feed);
    pthread_join(collector->thread, NULL);
    vec_each (ring, &collector->rings)
        ring_close(ring);
    vec_each (fd, &collector->fds)
        close(fd->fd);
    vec_free(&collector->rings);
    vec_free(&collector->fds);
    channel_close(&collector->updates, discard);
    pipeline_fini(&collector->pipeline);
    free(collector);
}

struct feed *collector_open(const struct collect_config *config, struct error *error)
{
    struct collector *collector = xcalloc(1, sizeof *collector);
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_freq = config->frequency_hz ? config->frequency_hz : 999,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER,
        .freq = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .sample_regs_user = unwind_regs_mask(),
        .sample_stack_user = 32768,
    };

    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
        int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        struct ring ring;

        if (fd < 0 || ring_open(&ring, fd, 4 << 20) < 0) {
            error_set(error, "cannot sample CPU %d: %s", cpu, strerror(errno));
            return NULL;
        }
        vec_push(&collector->rings, ring);
        vec_push(&collector->fds, (struct pollfd){.fd = fd, .events = POLLIN});
    }
    channel_open(&collector->updates);
    collector->feed = (struct feed){collector->updates.fd, true, next, wish, finish, close_feed};
    collector->config = config;
    collector->layout = record_layout_of(&attr);
    pipeline_init(&collector->pipeline, config, monotonic_ns(),
                  clock_ns(CLOCK_REALTIME) - monotonic_ns());
    pthread_create(&collector->thread, NULL, run, collector);
    return &collector->feed;
}
