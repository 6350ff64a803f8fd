/* The recording format: what survives, and what becomes of a file that is not whole. */
#include "base/clock.h"
#include "base/hash.h"
#include "model/export.h"
#include "model/recording/block.h"
#include "support/replayed.h"
#include "support/shell.h"
#include "support/test.h"
#include "support/told.h"
#include "ui/output/sink.h"
#include "ui/output/writer.h"

#include <endian.h>
#include <stdio.h>
#include <zlib.h>

#define SECONDS 4

static const struct actor server = {.comm = "server", .pid = 10, .args = "server --key=secret"};

static uint64_t draw(uint64_t *seed, uint64_t bound)
{
    return hash_mix(++*seed) % bound;
}

static void tell_at_random(struct story *story, uint64_t *seed)
{
    static const char *const chains[] = {
        "main;parse;memcpy@libc.so.6",
        "main;write;sys_write_[k]",
        "[truncated];walk;walk;walk",
        "main;f\xc3\xbcr;<&\">",
        "serve@app.py;load@db.py",
        "main;[lock cache]",
        "main;[sleep]",
    };
    static const enum layer layers[] = {LAYER_PYTHON, LAYER_WAIT, LAYER_WAIT};
    static const char *const names[] = {"server", "cc1", "worker 1"};
    static const char *const cgroups[] = {NULL, "/a.service", "/b.scope"};
    int pid = 10 + (int)draw(seed, 6);
    struct actor actor = {
        .comm = names[draw(seed, 3)],
        .pid = pid,
        .tid = pid + 100 * (int)draw(seed, 3),
        .cpu = (int)draw(seed, 2),
        .parent_pid = pid - 1,
        .args = "run --fast",
        .cgroup = cgroups[pid % 3],
    };
    size_t chain = draw(seed, LENGTH(chains));
    struct builder *builder = &story->builder;

    if (chain < 4)
        story_run(story, actor, chains[chain], 1 + (int)draw(seed, 40));
    else
        story_sample(story, actor, layers[chain - 4], chains[chain], 1 + (int)draw(seed, 40));

    uint32_t thread = story_thread(story, actor);

    builder_values(builder, ENTITY_THREAD, thread, actor.cpu)[THREAD_NICE] = pid - 14;
    builder_values(builder, ENTITY_PROCESS, 1, CPU_UNKNOWN)[draw(seed, PROCESS_VALUE_COUNT)] =
        (int64_t)draw(seed, UINT64_C(1) << 40);
    if (chain == 0)
        builder_values(builder, ENTITY_MACHINE, 0, CPU_UNKNOWN)[MACHINE_MEMORY_TOTAL_BYTES] = pid;
    builder_values(builder, ENTITY_CGROUP, builder_cgroup(builder, "/a.service", "a"),
                   CPU_UNKNOWN)[CGROUP_THROTTLED_NS] = (int64_t)draw(seed, NS_PER_S);
    builder_count(builder, chain % 2 ? ENTITY_THREAD : ENTITY_CPU, chain % 2 ? thread : 0,
                  actor.cpu, builder_counter(builder, pid % 2 ? "cycles" : "instructions", false),
                  (struct reading){draw(seed, UINT64_C(1) << 50), (float)(1 + draw(seed, 7)) / 7,
                                   draw(seed, 2)});
}

/* Removes the file, and frees the path. */
static struct bytes take_file(char *path)
{
    struct bytes bytes = {0};
    FILE *file = must(fopen(path, "r"));

    for (int byte; (byte = getc(file)) != EOF;)
        vec_push(&bytes.data, (uint8_t)byte);
    fclose(file);
    remove(path);
    free(path);
    return bytes;
}

/* The bytes that `w` writes. */
static struct bytes saved(struct model *model, bool writes_args)
{
    char *path = xasprintf("%s/saved", scratch_dir());
    struct error error;

    require(save_scope(path,
                       &(struct scope){model, history_all(&model->history), &(struct focus){0}},
                       &(struct ui_config){.writes_args = writes_args}, &error) == 0,
            "%s", error.text);

    return take_file(path);
}

#define assert_same_rows(first, second)                                                            \
    do {                                                                                           \
        assert_int_equal((first).count, (second).count);                                           \
        assert_memory_equal((first).items, (second).items, (first).count * sizeof *(first).items); \
    } while (0)

/* Exporting puts both in the same ids. */
static void assert_same_intervals(const struct model *live, const struct model *replayed)
{
    struct exporter exporters[2] = {0};

    assert_int_equal(live->history.intervals.count, replayed->history.intervals.count);
    for (size_t i = 0; i < live->history.intervals.count; i++) {
        struct update *a = exporter_update(&exporters[0], live, live->history.intervals.items[i]);
        struct update *b =
            exporter_update(&exporters[1], replayed, replayed->history.intervals.items[i]);

        assert_same_rows(a->frames, b->frames);
        assert_same_rows(a->stacks, b->stacks);
        assert_same_rows(a->interval->samples, b->interval->samples);
        assert_same_rows(a->interval->sample_times, b->interval->sample_times);
        assert_same_rows(a->interval->slices, b->interval->slices);
        for (enum entity entity = 0; entity < ENTITY_TABLE_COUNT; entity++)
            assert_same_rows(a->interval->tables[entity].rows, b->interval->tables[entity].rows);
        assert_memory_equal(a->interval->machine, b->interval->machine,
                            sizeof a->interval->machine);
        assert_memory_equal(a->interval->health, b->interval->health, sizeof a->interval->health);
        update_free(a);
        update_free(b);
    }
    exporter_fini(&exporters[0]);
    exporter_fini(&exporters[1]);
}

static void replay_equals_live(void **state)
{
    static const struct focus focuses[] = {
        {.weighting = WEIGH_ON_CPU}, {.weighting = WEIGH_WALL}, {.frames = FRAMES_PYTHON}};

    (void)state;
    for (uint64_t test_open = 0; test_open < 20; test_open++) {
        uint64_t seed = test_open << 32;
        struct story story;
        struct model live;
        struct model replayed;

        story_init(&story, 2);
        model_init(&live);
        for (uint64_t seconds = 1 + draw(&seed, 5); seconds; seconds--) {
            for (uint64_t left = draw(&seed, 20); left; left--)
                tell_at_random(&story, &seed);
            story_tell(&story, &live);
        }

        struct bytes file = saved(&live, true);

        replay_bytes(&replayed, file.data.items, file.data.count, NULL);
        assert_null(replayed.failure);
        assert_same_intervals(&live, &replayed);
        for (size_t i = 0; i < 2 * LENGTH(focuses); i++) {
            char *expected = model_as(&live, &focuses[i / 2], i % 2 ? ".json" : ".folded");
            char *got = model_as(&replayed, &focuses[i / 2], i % 2 ? ".json" : ".folded");

            assert_string_equal(got, expected);
            free(expected);
            free(got);
        }
        vec_free(&file.data);
        model_fini(&replayed);
        model_fini(&live);
        story_fini(&story);
    }
}

static void the_machine_notices_and_advice_survive_and_arguments_do_not(void **state)
{
    struct told *told = *state;
    struct builder *builder = &told->story.builder;
    struct model model;

    builder->update->machine->host = xstrdup("db1");
    strcpy(builder->update->machine->cpus.items[1].kind, "E-core");
    story_run(&told->story, server, "main", 5);
    builder_notice(builder, NOTICE_PMU, "no PMU\nhere");
    vec_push(&builder->update->advice, (struct file_advice){hash_text("app"), xstrdup("install")});
    told_flush(told);

    struct bytes file = saved(&told->model, false);

    replay_bytes(&model, file.data.items, file.data.count, NULL);
    assert_string_equal(model.machine->host, "db1");
    assert_same_rows(model.machine->cpus, told->model.machine->cpus);
    assert_string_equal(model.notices[NOTICE_PMU], "no PMU\nhere");
    assert_null(model.notices[NOTICE_INPUT]);
    assert_string_equal(model.catalog.files.items[1].advice, "install");
    assert_null(model.catalog.processes.items[1].args);
    model_fini(&model);
    vec_free(&file.data);
}

static void what_is_learnt_later_is_recorded_too(void **state)
{
    struct told *told = *state;
    char *path = xasprintf("%s/later", scratch_dir());
    struct ui_config config = {.output = path};
    struct writer_run run = {.config = &config};
    struct error error;

    assert_int_equal(recording_writer.begin(&run, &error), 0);
    for (int second = 0; second < 2; second++) {
        struct update *update = told->story.builder.update;

        story_run(&told->story, server, "main", 5);
        if (second) {
            vec_push(&update->advice, (struct file_advice){hash_text("app"), xstrdup("install")});
            update->machine = machine_copy(&(struct machine){.host = "renamed"});
        }

        struct scope scope = told_flush(told);

        scope.span = history_last(&told->model.history, 1);
        assert_int_equal(recording_writer.interval(&run, &scope, &error), 0);
    }
    recording_writer.close(&run);

    struct bytes file = take_file(path);
    struct model model;

    replay_bytes(&model, file.data.items, file.data.count, NULL);
    assert_string_equal(model.machine->host, "renamed");
    assert_string_equal(model.catalog.files.items[1].advice, "install");
    model_fini(&model);
    vec_free(&file.data);
}

/* Second N, from 1, has N * 10 samples. `ends` gets the size of the file after each. */
static struct bytes short_recording(struct told *told, size_t ends[SECONDS])
{
    struct bytes file = {0};
    struct update *last = update_new();

    recording_begin(&file, RECORDING_VERSION);
    for (int second = 0; second < SECONDS; second++) {
        story_run(&told->story, server, second % 2 ? "main;odd" : "main;even", 10 * (second + 1));
        recording_add(&file, story_flush(&told->story));
        ends[second] = file.data.count;
    }
    last->ends = true;
    recording_add(&file, last);
    return file;
}

static void assert_holds_all_before(const struct model *model, const size_t ends[SECONDS],
                                    size_t at)
{
    size_t whole = 0;

    while (whole < SECONDS && ends[whole] <= at)
        whole++;
    assert_true(model->has_ended);
    assert_int_equal(model->history.intervals.count, whole);
    for (size_t i = 0; i < whole; i++)
        assert_int_equal(model->history.intervals.items[i]->health[HEALTH_SAMPLES], 10 * (i + 1));
}

static void cut_at_any_byte_it_gives_every_earlier_interval(void **state)
{
    size_t ends[SECONDS];
    struct bytes file = short_recording(*state, ends);

    for (size_t size = 1; size < file.data.count; size++) {
        char *where = xasprintf("FILE is cut short at byte %zu", size);
        struct model model;

        replay_bytes(&model, file.data.items, size, NULL);
        assert_holds_all_before(&model, ends, size);
        assert_int_equal(model.failure != NULL, size < ends[0]);
        assert_contains(model.failure ? model.failure : model.notices[NOTICE_INPUT], where);
        model_fini(&model);
        free(where);
    }
    vec_free(&file.data);
}

static void any_changed_bit_is_found(void **state)
{
    size_t ends[SECONDS];
    struct bytes file = short_recording(*state, ends);

    for (size_t at = RECORDING_MAGIC_SIZE; at < file.data.count; at++) {
        struct model model;

        file.data.items[at] ^= (uint8_t)(1U << at % 8);
        replay_bytes(&model, file.data.items, file.data.count, NULL);
        file.data.items[at] ^= (uint8_t)(1U << at % 8);
        assert_holds_all_before(&model, ends, at);
        assert_contains(model.failure, "FILE is damaged");
        model_fini(&model);
    }
    vec_free(&file.data);
}

static void assert_refused(struct bytes *file, const struct file_config *config, const char *cause)
{
    struct model model;

    replay_bytes(&model, file->data.items, file->data.count, config);
    assert_non_null(model.failure);
    assert_contains(model.failure, cause);
    model_fini(&model);
}

static void other_files_are_refused_by_name_and_cause(void **state)
{
    struct bytes file = {0};

    (void)state;
    assert_refused(&file, NULL, "FILE is empty");
    bytes_add(&file, "main;work 12\n", 13);
    assert_refused(&file, NULL, "FILE is neither a pmutop recording nor a perf.data");
    recording_begin(&file, RECORDING_VERSION + 1);
    assert_refused(&file, NULL, "FILE is in format version 2");
    memcpy(file.data.items, "2ELIFREP", 8);
    assert_refused(&file, NULL, "other byte order");
    vec_free(&file.data);
}

static void set_payload_size(struct bytes *file, uint32_t size)
{
    uint8_t *header = file->data.items + RECORDING_HEADER_SIZE;

    memcpy(header + 4, &(uint32_t){htole32(size)}, 4);
    memcpy(header + 12, &(uint32_t){htole32((uint32_t)crc32(0, header, 12))}, 4);
}

static void what_would_take_too_much_memory_is_refused(void **state)
{
    const size_t size = (size_t)5 << 20;
    uint8_t *payload = xcalloc(size, 1);
    struct bytes file = {0};

    (void)state;
    /* Four million rows of threads' figures, in a block of a few hundred bytes. */
    memcpy(payload, (const uint8_t[]){19, 0x80, 0x80, 0x80, 2, 1}, 6);
    recording_begin(&file, RECORDING_VERSION);
    recording_add_payload(&file, payload, size);
    assert_refused(&file, NULL, "needs over 256 MiB");
    set_payload_size(&file, 1000);
    assert_refused(&file, NULL, "does not expand to its stated size");
    set_payload_size(&file, UINT32_MAX);
    assert_refused(&file, NULL, "over the limit of 64 MiB");
    vec_free(&file.data);
    free(payload);
}

static void unknown_parts_are_skipped_and_absent_ones_are_missing(void **state)
{
    /* clang-format off */
    static const uint8_t payload[] = {
        14, 1, 4,  1, 5,  1, 9,  1, 0,  3, 'n', 'e', 'w', /* an interval, with a fourth column */
        15, 1, 1,  1, 15,                                 /* its health, only the samples */
        17, 1, 3,  1, 0,  1, 2,  1, 9,                    /* CPU 1, with only its time online */
        99, 2, 1,  2, 0xff, 0xff,                         /* a table of the future */
    };
    /* clang-format on */
    struct bytes file = {0};
    struct model model;

    (void)state;
    recording_begin(&file, RECORDING_VERSION);
    recording_add_payload(&file, payload, sizeof payload);
    replay_bytes(&model, file.data.items, file.data.count, NULL);
    require(!model.failure, "%s", model.failure);

    const struct interval *interval = model.history.intervals.items[0];
    const struct row *cpu = &interval->tables[ENTITY_CPU].rows.items[0];

    assert_int_equal(interval_duration_ns(interval), 4);
    assert_int_equal(interval->health[HEALTH_SAMPLES], 7);
    assert_true(interval->health[HEALTH_LOST] == MISSING);
    assert_int_equal(cpu->cpu, 1);
    assert_int_equal(cpu->value[CPU_ONLINE_NS], 4);
    assert_true(cpu->value[CPU_BUSY_NS] == MISSING);
    model_fini(&model);
    vec_free(&file.data);
}

static void intervals_are_picked_and_merged(void **state)
{
    static const struct {
        struct file_config config;
        size_t intervals;
        const char *folded;
    } cases[] = {
        {{.interval_limit = 1}, 1, "server;main;even 10000000\n"},
        {{.from_ns = 3 * NS_PER_S}, 1, "server;main;odd 40000000\n"},
        {{.from_ns = NS_PER_S, .to_ns = 3 * NS_PER_S},
         2,
         "even 30000000\nserver;main;odd 20000000"},
        {{.interval_ns = 3 * NS_PER_S}, 2, "even 40000000\nserver;main;odd 60000000"},
        {{.interval_ns = 2 * NS_PER_S, .interval_limit = 1},
         1,
         "even 10000000\nserver;main;odd 20"},
        {{.interval_ns = NS_PER_S / 10}, SECONDS, "even 40000000\nserver;main;odd 60000000"},
        {{.events = "{CPU-clock,cs}"}, SECONDS, "even 40000000\nserver;main;odd 60000000"},
    };
    size_t ends[SECONDS];
    struct bytes file = short_recording(*state, ends);

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct model model;

        replay_bytes(&model, file.data.items, file.data.count, &cases[i].config);

        char *folded = model_as(&model, &(struct focus){0}, ".folded");

        assert_null(model.failure);
        assert_int_equal(model.history.intervals.count, cases[i].intervals);
        assert_contains(folded, cases[i].folded);
        free(folded);
        model_fini(&model);
    }
    vec_free(&file.data);
}

static void asking_for_what_is_not_there_is_explained(void **state)
{
    size_t ends[SECONDS];
    struct bytes file = short_recording(*state, ends);
    struct focus focus = {.weighting = WEIGH_OFF_CPU};
    struct file_config config = {.focus = &focus};

    assert_refused(&file, &config, "FILE has no off-CPU stacks");
    focus = (struct focus){.frames = FRAMES_PYTHON};
    assert_refused(&file, &config, "FILE has no Python frames");
    focus = (struct focus){.has_cpus = true};
    cpu_set_add(&focus.cpus, 300);
    assert_refused(&file, &config, "nothing for the CPUs after -C");
    assert_refused(&file, &(struct file_config){.events = "cycles"},
                   "no samples of 'cycles'; it has those of cpu-clock");
    assert_refused(&file, &(struct file_config){.from_ns = 9 * NS_PER_S}, "only 4.000 s long");
    vec_free(&file.data);
}

static void a_long_recording_keeps_to_the_budget_and_keeps_its_start(void **state)
{
    const int seconds = 20000;
    struct told *told = *state;
    struct bytes file = {0};
    struct model model;
    int64_t health[HEALTH_VALUE_COUNT];

    recording_begin(&file, RECORDING_VERSION);
    for (int second = 0; second < seconds; second++) {
        story_run(&told->story, server, "main", 1);
        recording_add(&file, story_flush(&told->story));
    }
    replay_bytes(&model, file.data.items, file.data.count, NULL);
    span_health(history_all(&model.history), health);
    assert_int_equal(health[HEALTH_SAMPLES], seconds);
    assert_in_range(model.history.intervals.count, 500, seconds / 4);
    assert_in_range(interval_duration_ns(model.history.intervals.items[0]), 1, 40 * NS_PER_S);
    model_fini(&model);
    vec_free(&file.data);
}

TEST_MAIN(cmocka_unit_test(replay_equals_live),
          told_test(the_machine_notices_and_advice_survive_and_arguments_do_not),
          told_test(cut_at_any_byte_it_gives_every_earlier_interval),
          told_test(what_is_learnt_later_is_recorded_too), told_test(any_changed_bit_is_found),
          cmocka_unit_test(other_files_are_refused_by_name_and_cause),
          cmocka_unit_test(what_would_take_too_much_memory_is_refused),
          cmocka_unit_test(unknown_parts_are_skipped_and_absent_ones_are_missing),
          told_test(intervals_are_picked_and_merged),
          told_test(asking_for_what_is_not_there_is_explained),
          told_test(a_long_recording_keeps_to_the_budget_and_keeps_its_start))
