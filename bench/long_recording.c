/*
 * long_recording FILE SECONDS: writes a recording of a made-up build machine. Four compilers run at
 * a time, each for about two seconds, and give 1,000 samples a second over 5,000 stacks.
 */
#include "base/clock.h"
#include "base/hash.h"
#include "model/recording/block.h"
#include "support/replayed.h"
#include "support/story.h"

#include <stdio.h>

#define CPUS 4
#define SAMPLES_PER_CPU 250
#define STACKS 5000

/* Stacks share their callers as a tree does: number N is called by number N / 2. */
static char *chain_of(unsigned number)
{
    if (number < 2)
        return xstrdup("_start;__libc_start_main@libc.so.6;main");

    char *callers = chain_of(number / 2);
    char *chain = xasprintf("%s;pass_%u;step_%u", callers, number % 61, number % 997);

    free(callers);
    return chain;
}

static uint32_t draw_stack(struct story *story, uint64_t *seed)
{
    static struct kept_id stacks[STACKS];
    uint64_t bits = hash_mix(++*seed);
    unsigned number = (unsigned)((bits >> 32) % (1 + (uint32_t)bits % STACKS)); /* mostly low */

    if (!builder_is_current(&story->builder, stacks[number])) {
        char *chain = chain_of(number);

        stacks[number] = builder_keep(&story->builder, story_stack(story, chain));
        free(chain);
    }
    return stacks[number].id;
}

static void run_compiler(struct story *story, int cpu, int second, uint64_t *seed)
{
    struct builder *builder = &story->builder;
    struct actor actor = {
        .comm = "cc1", .pid = 100 + (second + cpu) / 2 * CPUS + cpu, .cpu = cpu, .parent_pid = 99};
    struct sample sample = {
        .thread = story_thread(story, actor),
        .cpu = (int16_t)cpu,
        .counter = (uint8_t)builder_counter(builder, "cpu-clock", true),
        .count = 1,
        .weight = NS_PER_S / SAMPLES_PER_CPU,
    };
    int64_t *values = builder_values(builder, ENTITY_THREAD, sample.thread, cpu);

    values[THREAD_RUN_NS] = NS_PER_S;
    if ((second + cpu) % 2)
        values[THREAD_EXIT_NS] = (int64_t)(STORY_START_NS + builder->start_ns + NS_PER_S);
    for (uint64_t at_ns = sample.weight / 2; at_ns < NS_PER_S; at_ns += sample.weight) {
        sample.stack = draw_stack(story, seed);
        builder_sample(builder, &sample, builder->start_ns + at_ns);
    }
    builder_health(builder, HEALTH_SAMPLES, SAMPLES_PER_CPU);
    builder_health(builder, HEALTH_STACKS_WHOLE, SAMPLES_PER_CPU);
    story->cpu_used_ns[cpu] = NS_PER_S;
}

int main(int argc, char **argv)
{
    FILE *out = argc == 3 ? fopen(argv[1], "w") : NULL;
    struct bytes pending = {0};
    struct story story;
    uint64_t seed = 0;

    if (!out) {
        fputs("usage: long_recording FILE SECONDS, with a FILE that can be written\n", stderr);
        return 2;
    }
    story_init(&story, CPUS);
    recording_begin(&pending, RECORDING_VERSION);
    for (int second = 0, seconds = (int)strtol(argv[2], NULL, 10); second < seconds; second++) {
        story_run(&story, (struct actor){.comm = "make", .pid = 99}, "main;reap_children", 1);
        for (int cpu = 0; cpu < CPUS; cpu++)
            run_compiler(&story, cpu, second, &seed);

        struct update *update = story_flush(&story);

        update->ends = second == seconds - 1;
        recording_add(&pending, update);
        fwrite(pending.data.items, 1, pending.data.count, out);
        pending.data.count = 0;
    }
    vec_free(&pending.data);
    story_fini(&story);
    return (ferror(out) | fclose(out)) != 0;
}
