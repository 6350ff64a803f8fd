/* record, replay and diff, on the real binary. */
#include "base/clock.h"
#include "collect/live/collector.h"
#include "collect/replay/file_feed.h"
#include "support/replayed.h"
#include "support/shell.h"
#include "support/test.h"
#include "ui/output/sink.h"

#include <poll.h>
#include <stdio.h>

#define FIXTURE "$SOURCE/tests/fixtures/version1.pmutop"

static size_t count_lines(const char *text)
{
    size_t count = 0;

    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static void take_update(struct model *model, struct feed *feed)
{
    struct update *update = feed->next(feed);

    if (update)
        model_apply(model, update);
    else
        require(poll(&(struct pollfd){.fd = feed->fd, .events = POLLIN}, 1, 120000) != 0,
                "the feed fell silent");
}

static void collect(struct model *model, pid_t pid)
{
    struct collect_config config = {
        .frequency_hz = 999, .interval_ns = NS_PER_S / 2, .interval_limit = 3};
    struct error error;

    vec_push(&config.target.pids.ids, pid);

    struct feed *feed = collector_open(&config, &error);

    require(feed, "%s", error.text);
    model_init(model);
    while (!model->has_ended)
        take_update(model, feed);
    feed->close(feed);
    vec_free(&config.target.pids.ids);
}

/* One live run is both shown and saved, so that the figures can be compared exactly. */
static void a_replay_gives_the_live_figures_without_the_binary(void **state)
{
    char *path = xasprintf("%s/live.pmutop", scratch_dir());
    struct focus focus = {0};
    struct model model;
    struct error error;

    (void)state;
    need_perf();
    shell_ok("cp \"$(command -v split)\" doomed");

    pid_t pid = spawn("./doomed");

    collect(&model, pid);
    spawn_end(pid);
    require(save_scope(path, &(struct scope){&model, history_all(&model.history), &focus},
                       &(struct ui_config){0}, &error) == 0,
            "%s", error.text);
    shell_ok("rm doomed");
    for (const char *const *format = (const char *const[]){"folded", "json", "csv", NULL}; *format;
         format++) {
        char *extension = xasprintf(".%s", *format);
        char *live = model_as(&model, &focus, extension);

        assert_contains(live, "work");
        assert_string_equal(shell_ok("pmutop replay live.pmutop --args --format %s", *format),
                            live);
        free(live);
        free(extension);
    }
    model_fini(&model);
    free(path);
}

static void a_recording_is_private_and_has_arguments_only_on_request(void **state)
{
    const char *run = "sh -c 'split 0.3; : hunter2'";

    (void)state;
    need_perf();
    shell_ok("umask 0; pmutop record -o plain -- %s && pmutop record --args -o told -- %s", run,
             run);
    assert_string_equal(shell_ok("stat -c %%a plain"), "600\n");
    assert_lacks(shell_ok("pmutop replay plain --args --format json"), "hunter2");
    assert_lacks(shell_ok("pmutop replay told --format json"), "hunter2");
    assert_contains(shell_ok("pmutop replay told --args --format json"), "hunter2");
}

static void no_file_is_destroyed_and_none_is_left_empty(void **state)
{
    (void)state;
    shell_ok("echo kept >old && ln -s old link && ln -s absent dangling && cp " FIXTURE " copy");
    assert_contains(shell("pmutop record -o old -n 1").err, "old already exists");
    assert_int_equal(shell("pmutop record -o link -n 1").status, 1);
    assert_int_equal(shell("pmutop record -o dangling -n 1").status, 1);
    assert_int_not_equal(shell("pmutop record -o failed -p 2147483647").status, 0);
    assert_int_not_equal(shell("pmutop record -o failed -- ./no-such-program").status, 0);
    assert_contains(shell("pmutop replay copy -o ./copy").err, "would overwrite");
    assert_int_equal(shell("pmutop replay no-such-file -o old").status, 1);
    assert_string_equal(
        shell_ok("test ! -e failed -a ! -e absent && cmp copy " FIXTURE " && cat old"), "kept\n");
}

static void a_terminal_is_refused(void **state)
{
    (void)state;
    need_program("script");
    assert_contains(shell("script -qec 'pmutop record -o - -n 1' /dev/null </dev/null").out,
                    "is a terminal");
    assert_contains(shell("script -qec 'pmutop replay -' /dev/null </dev/null").out,
                    "is a terminal");
}

static void a_kill_or_a_full_disk_leaves_the_earlier_intervals(void **state)
{
    (void)state;
    need_perf();

    pid_t pid = spawn("split");
    const char *seen =
        shell_ok("pmutop record -o killed -d 0.05 -p %d & "
                 "until [ \"$(pmutop replay killed --format json | tee seen | wc -l)\" -ge 3 ]; "
                 "do kill -0 $! || exit 1; sleep 0.05; done; kill -9 $!; wait; cat seen",
                 pid);
    struct output killed = shell("pmutop replay killed --format json");
    struct output full = shell("ulimit -f 8; pmutop record -o full -d 0.02 -n 2000 -p %d", pid);

    spawn_end(pid);
    assert_int_equal(killed.status, 0);
    assert_contains(killed.out, seen);
    assert_contains(killed.err, "killed is cut short at byte");
    assert_int_equal(full.status, 1);
    assert_contains(full.err, "cannot write full: File too large; the intervals written so far");
    assert_true(count_lines(shell_ok("pmutop replay full --format json")) >= 2);
}

/* The recorder has no end of its own, so the replay can only have read it as it came. */
static void a_pipe_is_replayed_live(void **state)
{
    (void)state;
    need_perf();

    pid_t pid = spawn("split");
    const char *out =
        shell_ok("pmutop record -o - -d 0.1 -p %d | pmutop replay - -n 4 --format json", pid);

    spawn_end(pid);
    assert_int_equal(count_lines(out), 4);
    assert_contains(out, "\"name\": \"work\"");
}

static void a_signal_ends_a_replay_whose_pipe_is_silent(void **state)
{
    (void)state;
    assert_contains(shell_ok("mkfifo slow && exec 3<>slow && head -c -20 " FIXTURE " >&3; "
                             "pmutop replay slow --format json -o slow.json & "
                             "until [ -s slow.json ]; do kill -0 $! || exit 1; sleep 0.05; done; "
                             "kill $! && wait $! && cat slow.json"),
                    "\"threads\"");
}

/* Asks a replay, as the screen would, for the annotation of "work", and for its source line. */
static void annotate_work(struct model *model, const char *name, bool waits_for_line)
{
    char *path = xasprintf("%s/%s", scratch_dir(), name);
    struct file_config config = {.is_interactive = true};
    struct error error;
    struct feed *feed = file_feed_open(path, &config, -1, &error);
    const struct catalog *catalog = &model->catalog;
    size_t id = 0;

    require(feed, "%s", error.text);
    model_init(model);
    while (!model->has_ended)
        take_update(model, feed);
    while (strcmp(catalog->functions.items[catalog->frames.items[id].function].name, "work") != 0)
        require(++id < catalog->frames.count, "work was not sampled");

    struct catalog_frame frame = catalog->frames.items[id];
    struct collect_request request = {.source_lines = true,
                                      .annotate_file_key =
                                          catalog->files.items[frame.file].file.key,
                                      .annotate_start = frame.start,
                                      .annotate_size = frame.size};

    feed->request(feed, &request);
    while (!model->annotation || (waits_for_line && !catalog->frames.items[id].line))
        take_update(model, feed);
    assert_int_equal(model->annotation->file_key, request.annotate_file_key);
    feed->close(feed);
    free(path);
}

static void a_replay_is_annotated_from_the_recorded_build_only(void **state)
{
    const char *build = "cc -O2 -g -Wl,--build-id -o noted $SOURCE/tests/workloads/split.c";
    struct model model;

    (void)state;
    need_perf();
    need_program("cc");
    shell_ok("%s && pmutop record -o noted.pmutop -- ./noted 0.3", build);
    annotate_work(&model, "noted.pmutop", true);
    assert_true(model.annotation->instructions.count > 0);
    assert_true(model.annotation->lines.count > 0);
    model_fini(&model);
    shell_ok("%s -Dten=eleven", build);
    annotate_work(&model, "noted.pmutop", false);
    assert_int_equal(model.annotation->instructions.count, 0);
    assert_contains(model.annotation->problem, "another build");
    model_fini(&model);
}

/* The sum of a field over a section's chains that end in `caller` and "work". */
static double sum_under(const json_t *diff, const char *section, const char *caller,
                        const char *field)
{
    double sum = 0;
    size_t index;
    json_t *row;

    json_array_foreach (json_object_get(diff, section), index, row) {
        const json_t *chain = json_object_get(row, "chain");
        const char *name = json_string_value(json_array_get(chain, json_array_size(chain) - 2));

        if (name && strcmp(name, caller) == 0)
            sum += json_at(row, field);
    }
    return sum;
}

static void a_replaced_function_is_old_only_and_new_only_and_the_rest_matched(void **state)
{
    (void)state;
    need_perf();
    need_program("cc");
    shell_ok("run() { cc -O2 -fno-optimize-sibling-calls -Dthirty=$1 -o app "
             "$SOURCE/tests/workloads/split.c && pmutop record -F 999 -o $1 -- ./app $2; }; "
             "run former 1 && run latter 2 && rm app");

    const json_t *diff =
        json_array_get(json_lines(shell_ok("pmutop diff former latter --format json")), 0);
    double tolerance = sampling_tolerance(50, json_at(diff, "old.samples"));

    assert_near(sum_under(diff, "old_only", "former", "old_pct"), 30, tolerance);
    assert_near(sum_under(diff, "new_only", "latter", "new_pct"), 30, tolerance);
    assert_near(sum_under(diff, "matched", "sixty", "old_pct"), 60, tolerance);
    assert_near(sum_under(diff, "matched", "sixty", "new_cost") / 2e7, 60, tolerance);
    assert_near(sum_under(diff, "matched", "ten", "new_pct"), 10, tolerance);
    assert_near(sum_under(diff, "matched", "former", "old_pct"), 0, 0);
    assert_contains(strstr(shell_ok("pmutop diff former latter"), "New only"),
                    "work < latter < main");
}

/* The fixture is of split, waiter and a Python loop. It must never be made again. */
static void a_recording_of_version_1_still_opens_whole(void **state)
{
    const char *on = shell_ok("pmutop replay " FIXTURE " --format folded");
    const char *off = shell_ok("pmutop replay " FIXTURE " --off-cpu --format folded");
    const char *python = shell_ok("pmutop replay " FIXTURE " --frames python --format folded");
    struct output json = shell("pmutop replay " FIXTURE " --args --format json");
    const json_t *first = json_array_get(json_lines(json.out), 0);
    const json_t *busiest = json_array_get(json_object_get(first, "threads"), 0);

    (void)state;
    assert_contains(on, ";main;sixty;work 232464928\n");
    assert_contains(on, ";main;thirty;work 114228456\n");
    assert_contains(on, ";main;ten;work 44088176\n");
    assert_contains(off, ";long_nap;usleep;nanosleep;clock_nanosleep;[sleep] 377746978\n");
    assert_contains(python, "python3;<module> (job.py);count (job.py) 291978551\n");
    assert_int_equal(count_lines(json.out), 5);
    assert_near(json_at(first, "time"), 1799041861.358, 0.001);
    assert_near(json_at(busiest, "cpu_pct"), 9.169, 0.001);
    assert_near(json_at(busiest, "preempted_pct"), 69.072, 0.001);
    assert_near(json_at(busiest, "rss_bytes"), 1470464, 0);
    assert_near(json_at(busiest, "counters.task-clock"), 57911663, 0);
    assert_contains(json.out, "[\"./split\", \"0.4\"]");
    assert_contains(json.out, "\"cgroup\": \"/\"");
    assert_contains(json.err, "no PMU");
    assert_lacks(json.err, "cut short");
}

static void its_moments_and_slices_open_too(void **state)
{
    static uint8_t bytes[1 << 16];
    FILE *file = must(fopen(SOURCE_DIR "/tests/fixtures/version1.pmutop", "r"));
    struct model model;
    size_t sample_times = 0;
    size_t slices = 0;

    (void)state;
    replay_bytes(&model, bytes, fread(bytes, 1, sizeof bytes, file), NULL);
    fclose(file);
    span_each (interval, history_all(&model.history)) {
        sample_times += interval->sample_times.count;
        slices += interval->slices.count;
    }
    assert_int_equal(sample_times, 474);
    assert_int_equal(slices, 491);
    assert_string_equal(model.machine->host, "example");
    model_fini(&model);
}

TEST_MAIN(cmocka_unit_test(a_replay_gives_the_live_figures_without_the_binary),
          cmocka_unit_test(a_recording_is_private_and_has_arguments_only_on_request),
          cmocka_unit_test(no_file_is_destroyed_and_none_is_left_empty),
          cmocka_unit_test(a_terminal_is_refused),
          cmocka_unit_test(a_kill_or_a_full_disk_leaves_the_earlier_intervals),
          cmocka_unit_test(a_pipe_is_replayed_live),
          cmocka_unit_test(a_signal_ends_a_replay_whose_pipe_is_silent),
          cmocka_unit_test(a_replay_is_annotated_from_the_recorded_build_only),
          cmocka_unit_test(a_replaced_function_is_old_only_and_new_only_and_the_rest_matched),
          cmocka_unit_test(a_recording_of_version_1_still_opens_whole),
          cmocka_unit_test(its_moments_and_slices_open_too))
