/*
 * bench_drain [CPUS [HZ [SECONDS]]]: feeds one collector the rings of so many busy CPUs (256, at
 * the default rate), and prints what it took each second. The records are real samples of this
 * program, written again under other threads and CPUs.
 */
#include "base/clock.h"
#include "collect/abi/record.h"
#include "collect/abi/ring.h"
#include "collect/live/perf_source.h"
#include "support/fake_kernel.h"
#include "support/fake_sysfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define PATTERNS 64
#define DEPTH 28
#define FIRST_TID 4200000 /* above any real one */
#define TID_WORD 3

struct pattern {
    uint64_t *words;
    size_t filled;
};

static struct pattern patterns[PATTERNS];
static uint32_t pattern_stack_bytes;
static volatile uint64_t sink;

static __attribute__((noinline)) void descend(unsigned depth)
{
    volatile char frame[200];

    frame[0] = (char)depth;
    if (depth)
        descend(depth - 1);
    for (int i = 0; !depth && i < 20000; i++)
        sink += (uint64_t)frame[0];
}

/* Samples ourselves with the collector's own attribute. */
static void take_patterns(struct perf_event_attr attr)
{
    static uint64_t scratch[RECORD_SIZE_LIMIT / 8];
    const struct perf_sys *fake = perf_sys;
    struct record_layout layout = record_layout_of(&attr);
    struct record record;
    struct ring ring;

    attr.sample_freq = 10000;
    attr.exclude_kernel = attr.exclude_callchain_kernel = 1;
    perf_sys = &perf_sys_kernel;

    int fd = perf_sys->open(&attr, 0, -1, -1, 0);

    if (fd < 0 || ring_open(&ring, fd, 512 << 10) < 0) {
        fputs("bench_drain: cannot sample itself\n", stderr);
        exit(77);
    }
    for (unsigned count = 0; count < PATTERNS;) {
        descend(DEPTH - 4 + count % 8);
        ring_begin(&ring);

        const struct perf_event_header *header = ring_peek(&ring);

        if (!header)
            continue;
        header = ring_record(&ring, header, scratch);
        if (header->type == PERF_RECORD_SAMPLE && record_decode(&record, &layout, header)) {
            free(patterns[count].words);
            patterns[count++] = (struct pattern){xmemdup(header, header->size),
                                                 header->size - record.sample.stack_room +
                                                     record.sample.stack_size};
        }
        ring_skip(&ring, header->size);
    }
    ring_close(&ring);
    perf_sys->close(fd);
    perf_sys = fake;
    pattern_stack_bytes = attr.sample_stack_user;
}

/* Writes what each CPU's sampled event owes for that time. True if a ring would wake its reader. */
static bool produce(uint64_t from_ns, uint64_t to_ns, uint64_t *written)
{
    bool wakes = false;

    vec_each (each, &fake_kernel.events) {
        const struct fake_event *event = *each;

        if (!event || !event->output || !event->attr.sample_stack_user)
            continue;
        if (event->attr.sample_stack_user != pattern_stack_bytes)
            take_patterns(event->attr);

        uint64_t period_ns = NS_PER_S / event->attr.sample_freq;

        for (uint64_t sample_time = from_ns / period_ns + 1; sample_time <= to_ns / period_ns;
             sample_time++) {
            struct pattern *pattern = &patterns[++*written % PATTERNS];

            pattern->words[TID_WORD] =
                (uint64_t)(FIRST_TID + event->cpu) << 32 | (uint64_t)getpid();
            fake_kernel_write(event, pattern->words, pattern->filled, sample_time * period_ns);
        }
        wakes |= fake_kernel_wakes(event);
    }
    return wakes;
}

static void run_second(struct pipeline *pipeline, struct source *source)
{
    uint64_t end_ns = pipeline->builder.start_ns + NS_PER_S;
    uint64_t now_ns = pipeline->builder.start_ns;
    uint64_t drain_ns = 0;
    uint64_t written = 0;
    uint64_t own_ns = 0;

    while (now_ns < end_ns) {
        uint64_t before_ns = now_ns;

        usleep(2000);
        now_ns = monotonic_ns();
        if (!produce(before_ns, now_ns, &written) && now_ns < drain_ns && now_ns < end_ns)
            continue;
        own_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
        drain_ns = source->drain(source, now_ns);
        own_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    own_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
    source->prepare_flush(source);
    source->flush(source, now_ns);

    struct update *update = pipeline_flush(pipeline, now_ns);
    const int64_t *health = update->interval->health;

    source->resume(source);
    symbolizer_collect(pipeline->symbolizer);
    own_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    printf("%6" PRId64 " %6u %8" PRIu64 " %8" PRId64 " %7" PRId64 " %7.2f %9.2f %6.1f\n",
           health[HEALTH_SAMPLE_HZ], pattern_stack_bytes, written, health[HEALTH_SAMPLES],
           health[HEALTH_LOST],
           100.0 * (double)health[HEALTH_STACKS_WHOLE] / (double)health[HEALTH_SAMPLES],
           (double)own_ns / 1e3 / (double)health[HEALTH_SAMPLES],
           100.0 * (double)own_ns / (double)interval_duration_ns(update->interval));
    vec_each (notice, &update->notices)
        if (notice->topic == NOTICE_RATE && notice->text)
            printf("  %s\n", notice->text);
    update_free(update);
}

int main(int argc, char **argv)
{
    static struct pipeline pipeline;
    struct collect_config config = {
        .frequency_hz = argc > 2 ? strtoul(argv[2], NULL, 10) : 0,
        .is_software_only = true,
        .interval_ns = NS_PER_S,
    };
    char *cpus = xasprintf("0-%ld", (argc > 1 ? strtol(argv[1], NULL, 10) : 256) - 1);
    struct error error;
    bool is_refused;

    fake_sysfs_begin(cpus);
    fake_kernel_install();
    pipeline_init(&pipeline, &config, monotonic_ns(), 0);

    struct source *source = perf_source_open(&pipeline, &config, &is_refused, &error);

    if (!source) {
        fprintf(stderr, "bench_drain: %s\n", error.text);
        return 1;
    }
    symbolizer_collect(pipeline.symbolizer);
    update_free(pipeline_flush(&pipeline, monotonic_ns()));
    printf("CPUs %s, rings of %zu MiB in all\n", cpus, fake_kernel.mapped >> 20);
    puts("    Hz   copy  written    taken    lost  whole% us/sample   CPU%");
    for (long left = argc > 3 ? strtol(argv[3], NULL, 10) : 5; left > 0; left--)
        run_second(&pipeline, source);
    source->close(source);
    pipeline_fini(&pipeline);
    fake_kernel_remove();
    fake_sysfs_end();
    free(cpus);
    return 0;
}
