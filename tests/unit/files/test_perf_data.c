/* perf.data files with known contents, in both forms. */
#include "base/clock.h"
#include "collect/replay/perf_header.h"
#include "support/perf_file.h"
#include "support/perf_file_big_endian.h"
#include "support/replayed.h"
#include "support/shell.h"
#include "support/test.h"

#include <zstd.h>

#define CODE 0x400000

struct fixture {
    struct perf_file file;
    struct file_config config;
    struct model model;
    char *folded;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = xcalloc(1, sizeof *fixture);

    model_init(&fixture->model);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    perf_file_fini(&fixture->file);
    model_fini(&fixture->model);
    free(fixture->folded);
    free(fixture);
    return 0;
}

/* Adds an event, and with the first the code that samples fall in. */
static struct perf_file *with_event(struct fixture *fixture, struct perf_event_attr attr)
{
    perf_file_event(&fixture->file, attr);
    if (fixture->file.events.count == 1)
        perf_file_map(&fixture->file, 0, CODE, "/nowhere/app");
    return &fixture->file;
}

static void load(struct fixture *fixture, bool is_pipe_form, size_t lost_bytes)
{
    struct bytes bytes = perf_file_bytes(&fixture->file, is_pipe_form);

    model_fini(&fixture->model);
    replay_bytes(&fixture->model, bytes.data.items, bytes.data.count - lost_bytes,
                 &fixture->config);
    vec_free(&bytes.data);
}

/* Both forms must give the same. */
static const char *folded(struct fixture *fixture, enum weighting weighting)
{
    char *texts[2];

    for (int form = 0; form < 2; form++) {
        load(fixture, form, 0);
        require(!fixture->model.failure, "%s", fixture->model.failure);
        texts[form] = model_as(&fixture->model, &(struct focus){.weighting = weighting}, ".folded");
    }
    assert_string_equal(texts[0], texts[1]);
    free(texts[0]);
    free(fixture->folded);
    return fixture->folded = texts[1];
}

static int64_t health_of(const struct fixture *fixture, enum health_value which)
{
    int64_t health[HEALTH_VALUE_COUNT];

    span_health(history_all(&fixture->model.history), health);
    return health[which];
}

static void records_are_put_in_order_across_a_round(void **state)
{
    struct perf_file *file = with_event(*state, (struct perf_event_attr){0});

    perf_file_sample(file, 1, 1000, CODE + 1, NULL, 0);
    perf_file_record(file, TOOL_FINISHED_ROUND, NULL, 0);
    perf_file_sample(file, 1, 1030, CODE + 3, NULL, 0);
    perf_file_record(file, TOOL_FINISHED_ROUND, NULL, 0);
    perf_file_map(file, 1020, CODE, "/nowhere/other");
    perf_file_sample(file, 1, 1010, CODE + 2, NULL, 0);

    const char *text = folded(*state, WEIGH_ON_CPU);

    assert_contains(text, ";app+0x1 1000\n");
    assert_contains(text, ";app+0x2 1000\n");
    assert_contains(text, ";other+0x3 1000\n");
}

static void time_is_cut_into_intervals_and_a_long_silence_is_one(void **state)
{
    struct fixture *fixture = *state;
    struct perf_file *file = with_event(fixture, (struct perf_event_attr){0});

    fixture->config.interval_ns = NS_PER_S / 2;
    perf_file_sample(file, 1, 1000, CODE, NULL, 0);
    perf_file_sample(file, 1, 2100, CODE, NULL, 0);
    perf_file_sample(file, 1, UINT64_C(1) << 38, CODE, NULL, 0);
    load(fixture, false, 0);
    assert_int_equal(fixture->model.history.intervals.count, 5);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(fixture->model.history.intervals.items[i]->health[HEALTH_SAMPLES],
                         i % 2 == 0);
}

static void times_count_from_boot_unless_the_file_tells_the_clock(void **state)
{
    const uint64_t wall_ns = UINT64_C(1700000000) * NS_PER_S;
    const int clock_feature = 29;
    struct fixture *fixture = *state;
    struct perf_file *file = with_event(fixture, (struct perf_event_attr){0});

    perf_file_sample(file, 1, 5000, CODE, NULL, 0);
    load(fixture, false, 0);
    assert_int_equal(fixture->model.history.intervals.items[0]->start_ns, 5 * NS_PER_S);

    /* The version, the clock, and one moment on both clocks. */
    perf_file_feature_number(file, clock_feature, 1);
    perf_file_feature_number(file, clock_feature, CLOCK_MONOTONIC);
    bytes_add(&file->features[clock_feature], WORDS(wall_ns, 4 * NS_PER_S));
    for (int form = 0; form < 2; form++) {
        load(fixture, form, 0);
        assert_int_equal(fixture->model.history.intervals.items[0]->start_ns, wall_ns + NS_PER_S);
    }
}

static void a_group_read_weighs_each_member_by_what_it_moved(void **state)
{
    struct fixture *fixture = *state;
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_READ,
                                   .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID |
                                                  PERF_FORMAT_TOTAL_TIME_ENABLED};
    struct perf_file *file = with_event(fixture, attr);

    attr.config = PERF_COUNT_HW_INSTRUCTIONS;
    with_event(fixture, attr);
    perf_file_sample(file, 1, 1000, CODE + 1, WORDS(2, 77, 100, 1, 30, 2));
    perf_file_sample(file, 1, 1001, CODE + 2, WORDS(2, 78, 250, 1, 30, 2));
    perf_file_sample(file, 1, 1002, CODE + 3, WORDS(2, 79, 260, 1, 37, 2));
    assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), "app+0x2"), 150, 0);
    assert_int_equal(health_of(fixture, HEALTH_SAMPLES), 5);
    fixture->config.events = "instructions";
    assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), "app+0x3"), 7, 0);
    assert_near(folded_weight(fixture->folded, ""), 37, 0);
}

static void what_samples_cannot_tell_is_missing_and_the_rest_estimated(void **state)
{
    struct fixture *fixture = *state;

    perf_file_sample(
        with_event(fixture, (struct perf_event_attr){.config = PERF_COUNT_HW_CACHE_MISSES}), 1,
        1000, CODE, NULL, 0);
    load(fixture, false, 0);

    const struct table *tables = fixture->model.history.intervals.items[0]->tables;

    assert_string_equal(fixture->model.catalog.counters.items[1].name, "cache-misses");
    assert_true(tables[ENTITY_THREAD].rows.items[0].value[THREAD_RUN_NS] == MISSING);
    assert_true(tables[ENTITY_CPU].rows.items[0].value[CPU_BUSY_NS] == MISSING);
    assert_true(tables[ENTITY_THREAD].readings.items[0].is_estimated);
    assert_int_equal(tables[ENTITY_THREAD].readings.items[0].value, 1000);
}

static void switch_records_give_the_running_time(void **state)
{
    struct fixture *fixture = *state;
    struct perf_file *file = with_event(
        fixture, (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .context_switch = 1});

    perf_file_note(file, PERF_RECORD_SWITCH, 0, 1000, NULL, 0);
    perf_file_sample(file, 1, 1010, CODE, NULL, 0);
    perf_file_note(file, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, 1030, NULL, 0);
    perf_file_note(file, PERF_RECORD_SWITCH, 0, 1100, NULL, 0);
    perf_file_note(file, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, 1112, NULL, 0);
    load(fixture, true, 0);
    assert_int_equal(fixture->model.history.intervals.items[0]
                         ->tables[ENTITY_THREAD]
                         .rows.items[0]
                         .value[THREAD_RUN_NS],
                     42 * NS_PER_MS);
}

static void branches_give_streams_and_mispredictions(void **state)
{
    struct perf_file *file =
        with_event(*state, (struct perf_event_attr){.sample_type = PERF_SAMPLE_BRANCH_STACK,
                                                    .branch_sample_type = PERF_SAMPLE_BRANCH_ANY});

    /* Newest first; flag 1 is mispredicted and 2 predicted; the last slot was never filled. */
    for (uint64_t ms = 1000; ms < 1003; ms++)
        perf_file_sample(file, 1, ms, CODE,
                         WORDS(3, CODE + 3, CODE + 4, ms % 2 + 1, CODE + 1, CODE + 2, 2, 0, 0, 0));
    assert_contains(folded(*state, WEIGH_BRANCHES), ";app+0x1;app+0x2;app+0x3;app+0x4 3\n");
    assert_contains(folded(*state, WEIGH_MISPREDICTS), ";app+0x3;app+0x4 2\n");
    assert_lacks(folded(*state, WEIGH_MISPREDICTS), "app+0x1");
}

static void branches_that_are_a_call_stack_become_one(void **state)
{
    struct perf_file *file = with_event(
        *state, (struct perf_event_attr){.sample_type = PERF_SAMPLE_BRANCH_STACK,
                                         .branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK});

    perf_file_sample(file, 1, 1000, CODE + 0x35,
                     WORDS(2, CODE + 0x25, CODE + 0x30, 0, CODE + 0x15, CODE + 0x20, 0));
    assert_contains(folded(*state, WEIGH_ON_CPU), ";app+0x15;app+0x25;app+0x35 1000\n");
}

static void a_loss_that_is_told_twice_counts_once(void **state)
{
    struct perf_file *file = with_event(*state, (struct perf_event_attr){0});

    perf_file_sample(file, 1, 1000, CODE, NULL, 0);
    perf_file_note(file, PERF_RECORD_LOST, 0, 1001, WORDS(1, 40));
    perf_file_note(file, PERF_RECORD_LOST_SAMPLES, 0, 0, WORDS(45));
    load(*state, false, 0);
    assert_int_equal(health_of(*state, HEALTH_LOST), 45);
}

static void aux_traces_are_skipped_and_named_once(void **state)
{
    struct fixture *fixture = *state;
    struct perf_file *file = with_event(fixture, (struct perf_event_attr){0});

    for (uint64_t ms = 1000; ms < 1002; ms++) {
        perf_file_record(file, TOOL_AUXTRACE, WORDS(700000, 0, 0, 0, 0));
        vec_resize(&file->records.data, file->records.data.count + 700000);
        perf_file_sample(file, 1, ms, CODE, NULL, 0);
    }
    assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), ""), 2000, 0);
    assert_string_equal(
        fixture->model.notices[NOTICE_INPUT],
        "FILE has AUX traces (such as Intel PT, CoreSight or SPE), which were skipped");
}

static void compressed_records_may_lie_across_their_wrappers(void **state)
{
    struct perf_file *file = with_event(*state, (struct perf_event_attr){0});
    uint8_t packed[60000];
    uint64_t padded[2 + 333 / 8];

    for (uint64_t i = 0; i < 20000; i++)
        perf_file_sample(file, 1, 1000 + i / 100, CODE, NULL, 0);

    size_t size =
        ZSTD_compress(packed, sizeof packed, file->records.data.items, file->records.data.count, 1);

    assert_in_range(size, 700, sizeof packed);
    file->records.data.count = 0;
    for (size_t at = 0; at < size; at += 333) {
        padded[0] = size - at < 333 ? size - at : 333;
        memcpy(padded + 1, packed + at, padded[0]);
        if (at % 2)
            perf_file_record(file, TOOL_COMPRESSED_PADDED, padded, sizeof padded);
        else
            perf_file_record(file, TOOL_COMPRESSED, padded + 1, padded[0]);
    }
    assert_near(folded_weight(folded(*state, WEIGH_ON_CPU), "app+0x0"), 20000 * 1000, 0);
}

static void compressed_data_that_expands_beyond_belief_is_refused(void **state)
{
    struct fixture *fixture = *state;
    struct perf_file *file = with_event(fixture, (struct perf_event_attr){0});
    uint8_t packed[4096];

    for (int i = 0; i < 100000; i++)
        perf_file_sample(file, 1, 1000, CODE, NULL, 0);

    size_t size =
        ZSTD_compress(packed, sizeof packed, file->records.data.items, file->records.data.count, 1);

    assert_in_range(size, 1, sizeof packed);
    file->records.data.count = 0;
    for (int i = 0; i < 10000; i++)
        perf_file_record(file, TOOL_COMPRESSED, packed, size);
    load(fixture, false, 0);
    assert_contains(fixture->model.failure, "expands to over 8 records");
}

static void another_machine_is_described_and_its_stack_copies_left_alone(void **state)
{
    struct fixture *fixture = *state;
    struct perf_file *file =
        with_event(fixture, (struct perf_event_attr){.sample_type = PERF_SAMPLE_REGS_USER |
                                                                    PERF_SAMPLE_STACK_USER,
                                                     .sample_regs_user = 1});

    perf_file_feature_string(file, 3, "board");
    perf_file_feature_string(file, 6, "riscv64");
    perf_file_feature_number(file, 7, 4);
    perf_file_feature_number(file, 30, 2);
    for (int i = 0; i < 4; i++)
        perf_file_feature_string(file, 30, (const char *[]){"big", "0", "little", "1-3"}[i]);
    perf_file_sample(file, 1, 1000, CODE + 8, WORDS(PERF_SAMPLE_REGS_ABI_64, 5, 8, CODE + 32, 8));
    assert_contains(folded(fixture, WEIGH_ON_CPU), ";app+0x8 1000\n");
    assert_contains(fixture->model.notices[NOTICE_INPUT], "stack copies from riscv64");
    assert_string_equal(fixture->model.machine->host, "board");
    assert_string_equal(fixture->model.machine->cpus.items[3].kind, "little");
}

static void a_cut_file_gives_every_earlier_sample(void **state)
{
    struct fixture *fixture = *state;
    struct perf_file *file = with_event(fixture, (struct perf_event_attr){0});
    const size_t sample_size = 56;

    for (uint64_t ms = 1000; ms < 1003; ms++)
        perf_file_sample(file, 1, ms, CODE, NULL, 0);
    for (size_t lost = 1; lost <= 2 * sample_size; lost++) {
        load(fixture, false, lost);
        assert_null(fixture->model.failure);
        assert_int_equal(health_of(fixture, HEALTH_SAMPLES), lost <= sample_size ? 2 : 1);
        assert_contains(fixture->model.notices[NOTICE_INPUT], "FILE is cut short at byte");
    }
    load(fixture, false, 3 * sample_size);
    assert_contains(fixture->model.failure, "FILE holds no samples");
    load(fixture, false, file->records.data.count + 1);
    assert_contains(fixture->model.failure, "inside its header");
}

static void damage_is_named(void **state)
{
    struct fixture *fixture = *state;
    struct perf_file *file = with_event(fixture, (struct perf_event_attr){0});

    perf_file_sample(file, 1, 1000, CODE, NULL, 0);
    perf_file_record(file, PERF_RECORD_SAMPLE, WORDS(1));
    load(fixture, true, 0);
    assert_contains(fixture->model.notices[NOTICE_INPUT], "1 damaged record");
    bytes_add(&file->records, WORDS(0, 0));
    load(fixture, true, 0);
    assert_contains(fixture->model.failure, "FILE is damaged at byte");
    assert_int_equal(health_of(fixture, HEALTH_SAMPLES), 1);
}

static void name_events(struct perf_file *file, const char *const *names, size_t count)
{
    const int names_feature = 12;

    perf_file_feature_number(file, names_feature, (uint32_t)count);
    perf_file_feature_number(file, names_feature, 0); /* the size of an attr */
    for (size_t i = 0; i < count; i++) {
        perf_file_feature_number(file, names_feature, 0); /* ids */
        perf_file_feature_string(file, names_feature, names[i]);
    }
}

static void the_kinds_of_core_are_one_event_unless_one_is_named(void **state)
{
    static const char *const names[][3] = {
        {"cpu_atom/cycles/P", "cpu_core/cycles/P", "cycles:P"},
        {"cpu_atom/cycles:ppp/", "cpu_core/cycles:ppp/", "cycles:ppp"},
        {"cpu_atom/cycles,period=9/u", "cpu_core/cycles,period=9/u", "cycles/period=9/u"},
        {"cpu_atom/cycles/", "cpu_core/cycles/", "cycles"},
    };
    struct fixture *fixture = *state;
    struct perf_file *file = with_event(fixture, (struct perf_event_attr){.config = 10ULL << 32});

    with_event(fixture, (struct perf_event_attr){.config = 4ULL << 32});
    for (uint64_t i = 0; i < 10; i++)
        perf_file_sample(file, i ? 2 : 1, 1000 + i, CODE, NULL, 0);
    assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), ""), 10000, 0);
    for (size_t i = 0; i < LENGTH(names); i++) {
        file->features[12].data.count = 0;
        name_events(file, names[i], 2);
        fixture->config.events = NULL;
        assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), ""), 10000, 0);
        assert_string_equal(fixture->model.catalog.counters.items[1].name, names[i][2]);
        assert_int_equal(fixture->model.history.intervals.items[0]->counters.count, 1);
        fixture->config.events = "cycles";
        assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), ""), 10000, 0);
        fixture->config.events = "cpu_core/cycles/";
        assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), ""), 9000, 0);
        fixture->config.events = names[i][0];
        assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), ""), 1000, 0);
    }
}

static void other_events_of_a_hybrid_cpu_stay_apart(void **state)
{
    struct fixture *fixture = *state;

    for (uint64_t id = 1; id <= 3; id++)
        perf_file_sample(with_event(fixture, (struct perf_event_attr){0}), id, 1000, CODE, NULL, 0);
    name_events(&fixture->file,
                (const char *[]){"cpu_atom/cycles/u", "cpu_core/cycles/k", "cpu_core/cycles/k"}, 3);
    assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), ""), 1000, 0);
    assert_int_equal(fixture->model.history.intervals.items[0]->counters.count, 3);
}

/* Of the first thread in the first interval. */
static int64_t thread_value(struct fixture *fixture, enum thread_value which)
{
    load(fixture, false, 0);
    return fixture->model.history.intervals.items[0]
        ->tables[ENTITY_THREAD]
        .rows.items[0]
        .value[which];
}

static void add_clock_sample(struct perf_file *file, uint64_t id, uint64_t time_ns, uint64_t period)
{
    perf_file_record(file, PERF_RECORD_SAMPLE,
                     WORDS(id, CODE, PERF_FILE_PID * UINT64_C(0x100000001), time_ns, 0, period));
}

static void without_periods_a_clock_weighs_by_its_rate_and_other_counts_are_missing(void **state)
{
    struct fixture *fixture = *state;
    struct perf_file *file = with_event(
        fixture,
        (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .freq = 1, .sample_freq = 500});

    file->events.items[0].sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    for (uint64_t i = 0; i < 10; i++)
        perf_file_sample(file, 1, 1000 + 10 * i, CODE, NULL, 0);
    assert_int_equal(thread_value(fixture, THREAD_RUN_NS), 20 * NS_PER_MS);
    assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), ""), 20e6, 0);
    file->events.items[0].config = PERF_COUNT_SW_PAGE_FAULTS;
    assert_near(folded_weight(folded(fixture, WEIGH_ON_CPU), ""), 10, 0);
    assert_int_equal(fixture->model.history.intervals.items[0]->counters.count, 0);
}

static void a_clock_of_one_side_tells_only_that_side(void **state)
{
    struct fixture *fixture = *state;
    struct perf_file *file = with_event(
        fixture, (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1});

    perf_file_note(file, PERF_RECORD_COMM, 0, 1000,
                   WORDS(PERF_FILE_PID * UINT64_C(0x100000001), 0));
    add_clock_sample(file, 1, 1010 * NS_PER_MS, 3 * NS_PER_MS);
    assert_int_equal(thread_value(fixture, THREAD_USER_NS), 3 * NS_PER_MS);
    assert_true(thread_value(fixture, THREAD_SYSTEM_NS) == MISSING);
    assert_true(thread_value(fixture, THREAD_RUN_NS) == MISSING);

    with_event(fixture, (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .exclude_user = 1});
    add_clock_sample(file, 2, 1020 * NS_PER_MS, NS_PER_MS);
    assert_int_equal(thread_value(fixture, THREAD_SYSTEM_NS), NS_PER_MS);
    assert_int_equal(thread_value(fixture, THREAD_RUN_NS), 4 * NS_PER_MS);
}

static void switch_records_tell_the_side_that_a_clock_leaves_out(void **state)
{
    struct perf_file *file = with_event(*state, (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                                         .exclude_kernel = 1,
                                                                         .context_switch = 1});

    perf_file_note(file, PERF_RECORD_SWITCH, 0, 1000, NULL, 0);
    add_clock_sample(file, 1, 1010 * NS_PER_MS, 10 * NS_PER_MS);
    perf_file_note(file, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, 1030, NULL, 0);
    assert_int_equal(thread_value(*state, THREAD_RUN_NS), 30 * NS_PER_MS);
    assert_int_equal(thread_value(*state, THREAD_USER_NS), 10 * NS_PER_MS);
    assert_int_equal(thread_value(*state, THREAD_SYSTEM_NS), 20 * NS_PER_MS);
}

static void a_period_that_the_kernel_cannot_keep_weighs_what_it_came_to(void **state)
{
    struct perf_file *file =
        with_event(*state, (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE});

    /* Every 20 us, with a sleep in the middle. The first sample has only the timer's floor. */
    for (uint64_t i = 0; i < 100; i++)
        add_clock_sample(file, 1, NS_PER_S + i * 20000 + (i < 50 ? 0 : 9 * NS_PER_MS), 1000);
    assert_int_equal(thread_value(*state, THREAD_RUN_NS), 10000 + 99 * 20000);
}

static void without_times_there_is_no_share_of_the_cpu_and_no_run(void **state)
{
    struct perf_file *file =
        with_event(*state, (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE});

    file->records.data.count = 0;
    file->events.items[0].sample_type &= ~(uint64_t)PERF_SAMPLE_TIME;
    perf_file_record(file, PERF_RECORD_SAMPLE,
                     WORDS(1, CODE, PERF_FILE_PID * UINT64_C(0x100000001), 0, NS_PER_MS));
    assert_true(thread_value(*state, THREAD_RUN_NS) == MISSING);
    assert_int_equal(health_of(*state, HEALTH_SAMPLES), 1);
    assert_int_equal(health_of(*state, HEALTH_TIMES_DROPPED), 1);
}

static void a_deferred_callchain_joins_its_samples_at_their_own_time(void **state)
{
    struct fixture *fixture = *state;
    struct perf_file *file =
        with_event(fixture, (struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});

    perf_file_sample(file, 1, 1000, CODE + 1, WORDS(2, CONTEXT_USER_DEFERRED, 7));
    perf_file_sample(file, 1, 1001, CODE + 1, WORDS(2, CONTEXT_USER_DEFERRED, 7));
    for (uint64_t round = 0; round < 3; round++) {
        perf_file_sample(file, 1, 2000 + round, CODE + 2, WORDS(0));
        perf_file_record(file, TOOL_FINISHED_ROUND, NULL, 0);
    }
    perf_file_note(file, RECORD_CALLCHAIN_DEFERRED, 0, 3000, WORDS(7, 2, CODE + 1, CODE + 0x21));
    perf_file_sample(file, 1, 3001, CODE + 3,
                     WORDS(2, CONTEXT_USER_DEFERRED, 8)); /* it never comes */
    assert_contains(folded(fixture, WEIGH_ON_CPU), ";app+0x20;app+0x1 2000\n");
    assert_int_equal(health_of(fixture, HEALTH_SAMPLES), 6);
    assert_int_equal(fixture->model.history.intervals.items[0]->health[HEALTH_SAMPLES], 2);
    assert_null(fixture->model.notices[NOTICE_INPUT]);
}

static void the_first_magic_is_read_too(void **state)
{
    struct fixture *fixture = *state;

    perf_file_sample(with_event(fixture, (struct perf_event_attr){0}), 1, 1000, CODE, NULL, 0);

    struct bytes bytes = perf_file_bytes(&fixture->file, false);

    memcpy(bytes.data.items, "PERFFILE", 8);
    for (const char *size = (const char[]){104, 72, 0}; *size; size++) {
        bytes.data.items[8] = (uint8_t)*size;
        model_fini(&fixture->model);
        replay_bytes(&fixture->model, bytes.data.items, bytes.data.count, NULL);
        assert_int_equal(health_of(fixture, HEALTH_SAMPLES), 1);
    }
    vec_free(&bytes.data);
}

static void the_other_byte_order_is_read(void **state)
{
    struct fixture *fixture = *state;

    for (int is_pipe_form = 0; is_pipe_form < 2; is_pipe_form++) {
        struct bytes bytes = big_endian_perf_file(is_pipe_form);

        model_fini(&fixture->model);
        replay_bytes(&fixture->model, bytes.data.items, bytes.data.count, NULL);
        vec_free(&bytes.data);
        assert_null(fixture->model.failure);
        assert_null(fixture->model.notices[NOTICE_INPUT]);
        assert_string_equal(fixture->model.machine->host, "mainframe");
        assert_string_equal(fixture->model.catalog.counters.items[1].name, "page-faults");
        assert_int_equal(fixture->model.history.intervals.items[0]->start_ns, 5 * NS_PER_S);
        free(fixture->folded);
        fixture->folded = model_as(&fixture->model, &(struct focus){0}, ".folded");
        assert_string_equal(fixture->folded, "ledger;[truncated];app+0x20;app+0x10 300\n");
        free(fixture->folded);
        fixture->folded =
            model_as(&fixture->model, &(struct focus){.weighting = WEIGH_MISPREDICTS}, ".folded");
        assert_string_equal(fixture->folded, "ledger;app+0x3;app+0x4 1\n");
    }
}

#define file_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

TEST_MAIN(file_test(records_are_put_in_order_across_a_round),
          file_test(time_is_cut_into_intervals_and_a_long_silence_is_one),
          file_test(times_count_from_boot_unless_the_file_tells_the_clock),
          file_test(a_group_read_weighs_each_member_by_what_it_moved),
          file_test(what_samples_cannot_tell_is_missing_and_the_rest_estimated),
          file_test(switch_records_give_the_running_time),
          file_test(branches_give_streams_and_mispredictions),
          file_test(branches_that_are_a_call_stack_become_one),
          file_test(a_loss_that_is_told_twice_counts_once),
          file_test(aux_traces_are_skipped_and_named_once),
          file_test(compressed_records_may_lie_across_their_wrappers),
          file_test(compressed_data_that_expands_beyond_belief_is_refused),
          file_test(another_machine_is_described_and_its_stack_copies_left_alone),
          file_test(a_cut_file_gives_every_earlier_sample), file_test(damage_is_named),
          file_test(the_kinds_of_core_are_one_event_unless_one_is_named),
          file_test(other_events_of_a_hybrid_cpu_stay_apart),
          file_test(without_periods_a_clock_weighs_by_its_rate_and_other_counts_are_missing),
          file_test(a_clock_of_one_side_tells_only_that_side),
          file_test(switch_records_tell_the_side_that_a_clock_leaves_out),
          file_test(a_period_that_the_kernel_cannot_keep_weighs_what_it_came_to),
          file_test(without_times_there_is_no_share_of_the_cpu_and_no_run),
          file_test(a_deferred_callchain_joins_its_samples_at_their_own_time),
          file_test(the_first_magic_is_read_too), file_test(the_other_byte_order_is_read))
