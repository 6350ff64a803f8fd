/* The batch loop and each format, on known intervals. */
#include "base/clock.h"
#include "support/shell.h"
#include "support/story.h"
#include "support/test.h"
#include "ui/output/batch.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const struct actor server = {.comm = "server", .pid = 10, .args = "server --key=hunter2"};
static const struct actor worker = {.comm = "worker", .pid = 10, .tid = 11, .cpu = 1};

/* A feed of prepared updates, and the call that reads it. */
struct run {
    struct feed feed;
    struct story story;
    VEC(struct update *) updates;
    size_t next;
    struct screens screens;
    struct ui_config config;
    struct error error;
    char path[256];
};

static struct update *next_update(struct feed *feed)
{
    struct run *run = (struct run *)feed;

    if (run->next < run->updates.count)
        return run->updates.items[run->next++];

    struct update *last = update_new();

    last->ends = true;
    return last;
}

static void ignore_finish(struct feed *feed)
{
    (void)feed;
}

static int set_up(void **state)
{
    struct run *run = *state = xcalloc(1, sizeof *run);

    run->feed = (struct feed){.fd = -1, .next = next_update, .finish = ignore_finish};
    story_init(&run->story, 2);
    screens_init(&run->screens);
    snprintf(run->path, sizeof run->path, "%s/out", scratch_dir());
    unlink(run->path);
    run->config = (struct ui_config){.output = run->path, .screens = &run->screens, .quit_fd = -1};
    return 0;
}

static int tear_down(void **state)
{
    struct run *run = *state;

    while (run->next < run->updates.count)
        update_free(run->updates.items[run->next++]);
    vec_free(&run->updates);
    story_fini(&run->story);
    screens_fini(&run->screens);
    free(run);
    return 0;
}

#define batch_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static struct update *cut(struct run *run)
{
    vec_push(&run->updates, story_flush(&run->story));
    return *vec_last(&run->updates);
}

static void tell_usual_second(struct run *run)
{
    story_run(&run->story, server, "main;serve;parse", 600);
    story_run(&run->story, server, "main;serve;write@libc.so.6;vfs_write_[k]", 150);
    story_run(&run->story, worker, "start;compress", 250);
    cut(run);
}

static int try_format(struct run *run, const char *format)
{
    run->config.format = format;

    struct batch *batch = batch_open(&run->config, &run->error);
    int result = batch ? batch_run(batch, &run->feed, &run->error) : -1;

    if (batch)
        batch_close(batch);
    return result;
}

static const char *written_as(struct run *run, const char *format)
{
    require(try_format(run, format) == 0, "%s", run->error.text);
    return shell_ok("gzip -dcf out");
}

static void many_deep_stacks_are_written_whole(void **state)
{
    struct run *run = *state;
    char chain[4096];

    for (int number = 0; number < 500; number++) {
        char *end = chain + snprintf(chain, sizeof chain, "main;case%d", number);

        for (int frame = 2; frame < 600; frame++)
            end = stpcpy(end, ";down");
        story_run(&run->story, server, chain, 1);
    }
    cut(run);
    require(try_format(run, "folded") == 0, "%s", run->error.text);
    assert_string_equal(shell_ok("awk -F';' '/main;case/ && NF >= 600' out | wc -l"), "500\n");
}

static void json_has_the_figures_and_null_for_the_rest(void **state)
{
    tell_usual_second(*state);

    const char *text = written_as(*state, "json");
    json_t *line = json_array_get(json_lines(text), 0);
    json_t *thread = json_array_get(json_object_get(line, "threads"), 0);
    json_t *function = json_array_get(json_object_get(line, "functions"), 0);

    assert_near(json_at(line, "time"), 1800000001, 0);
    assert_near(json_at(line, "health.samples"), 1000, 0);
    assert_near(json_at(line, "health.stacks_whole_pct"), 100, 0);
    assert_near(json_at(thread, "tid"), 10, 0);
    assert_near(json_at(thread, "cpu_pct"), 75, 0);
    assert_near(json_at(thread, "system_pct"), 15, 0);
    assert_near(json_at(thread, "blocked_pct"), 25, 0);
    assert_true(isnan(json_at(thread, "rss_bytes")));
    assert_true(isnan(json_at(thread, "metrics.ipc")));
    assert_near(json_at(function, "self_pct"), 60, 0);
    assert_near(json_at(function, "longest_run_ms"), 600, 2);
    assert_lacks(text, "hunter2");
}

static void json_marks_scaled_counters_and_works_out_metrics(void **state)
{
    struct run *run = *state;
    uint32_t cycles = builder_counter(&run->story.builder, "cycles", false);
    uint32_t instructions = builder_counter(&run->story.builder, "instructions", false);

    story_run(&run->story, server, "main", 500);

    struct interval *interval = cut(run)->interval;
    size_t first = interval_counter_column(interval, cycles);
    size_t second = interval_counter_column(interval, instructions);

    interval_readings(interval, ENTITY_THREAD, 0)[first] = (struct reading){4000, 0.5F, false};
    interval_readings(interval, ENTITY_THREAD, 0)[second] = (struct reading){1000, 1, true};

    const char *text = written_as(run, "json");

    assert_contains(text, "\"counters\": {\"cycles\": 4000, \"instructions\": 1000}, \"scaled\": "
                          "{\"cycles\": 0.5}, \"estimated\": [\"instructions\"]");
    assert_contains(text, "\"ipc\": 0.25");
    assert_contains(text, "\"counters\": {\"cycles\": null, \"instructions\": null}");
}

static void each_table_has_the_verdict(void **state)
{
    static const char *const events[] = {"slots_total", "slots_retiring", "slots_bad_speculation",
                                         "slots_frontend", "slots_backend"};
    static const uint64_t slots[] = {100, 20, 10, 45, 25};
    static const char *const formats[][2] = {{"json", "\"verdict\": \"front end\""},
                                             {"csv", ",25,\"front end\","},
                                             {"text", " ~front end"}};
    struct run *run = *state;
    struct builder *builder = &run->story.builder;

    run->config.screen = "topdown";
    for (size_t format = 0; format < LENGTH(formats); format++) {
        story_fini(&run->story);
        story_init(&run->story, 2);
        story_run(&run->story, server, "main", 500);
        for (size_t i = 0; i < LENGTH(events); i++)
            builder_count(builder, ENTITY_THREAD, story_thread(&run->story, server), 0,
                          builder_counter(builder, events[i], false),
                          (struct reading){slots[i], 0.5F, false});
        cut(run);
        unlink(run->path);
        assert_contains(written_as(run, formats[format][0]), formats[format][1]);
    }
}

static void arguments_are_written_on_action_to_a_private_file(void **state)
{
    struct run *run = *state;

    run->config.writes_args = true;
    tell_usual_second(run);
    assert_contains(written_as(run, "json"), "\"args\": [\"server\", \"--key=hunter2\"]");
    assert_string_equal(shell_ok("stat -c %%a out"), "600\n");
}

static void text_is_the_default_and_sorts_as_asked(void **state)
{
    struct run *run = *state;

    story_run(&run->story, server, "main;write@libc.so.6;sys_write_[k];vfs_write_[k]", 100);
    story_run(&run->story, worker, "start;compress", 300);
    cut(run);
    run->config.sort = "tid";

    const char *text = written_as(run, NULL);

    assert_contains(text, "400 samples, 0 lost");
    assert_contains(strstr(text, "10  server"), "11  worker");
    assert_contains(text, "25.0  [kernel] < write < main\n");
    assert_lacks(text, "hunter2");
}

static void csv_has_one_header_and_no_formulas(void **state)
{
    struct run *run = *state;

    for (int second = 0; second < 2; second++) {
        story_run(&run->story, (struct actor){.comm = "=1+1,\"x\";@a", .pid = 7}, " -cmd", 250);
        cut(run);
    }

    const char *text = written_as(run, "csv");

    assert_contains(text, "\n1800000002.000,1.000000,7,7,,\"'=1+1,\"\"x\"\";'@a\",,20,0,0,25,");
    assert_contains(text, ",\"' -cmd\",0\n");
    assert_string_equal(shell_ok("grep -c '^time,duration_s,tid,' out"), "1\n");
}

static void folded_keeps_every_frame_and_one_line_a_chain(void **state)
{
    struct run *run = *state;

    tell_usual_second(run);
    story_run(&run->story, server, "main;serve;parse@other.so", 100);
    story_run(&run->story, (struct actor){.comm = "a;b\nc 9", .pid = 7}, "[truncated];f@x.py", 1);
    cut(run);
    assert_string_equal(written_as(run, "folded"),
                        "a:b?c 9;[truncated];f (x.py) 1000000\n"
                        "server;main;serve;parse 700000000\n"
                        "server;main;serve;write;vfs_write_[k] 150000000\n"
                        "worker;start;compress 250000000\n");
}

/* Long enough for the model to merge intervals and retire threads. */
static void folded_weights_sum_to_the_total(void **state)
{
    static const char *const names[] = {"a", "b", "c@lib.so", "c", "d_[k]", "e@m.py", "[joined]"};
    struct run *run = *state;
    unsigned seed = 20270104;
    double total_ns = 0;

    for (int second = 0; second < 5000; second++) {
        for (int i = 0; i < 3; i++) {
            char chain[128] = "main";
            char *end = chain + strlen(chain);
            int ms = 1 + rand_r(&seed) % 5;
            int pid = 1 + rand_r(&seed) % 400;

            for (int depth = rand_r(&seed) % 6; depth > 0; depth--)
                end = stpcpy(stpcpy(end, ";"), names[(size_t)rand_r(&seed) % LENGTH(names)]);
            story_run(&run->story, (struct actor){.comm = names[pid % 2], .pid = pid}, chain, ms);
            total_ns += ms * 1e6;
        }
        cut(run);
    }
    assert_near(folded_weight(written_as(run, "folded"), ""), total_ns, 0);
    assert_string_equal(shell_ok("sed 's/ [0-9]*$//' out | sort | uniq -d"), "");
}

static void an_interval_waits_for_its_names(void **state)
{
    struct run *run = *state;
    struct update *late = update_new();

    tell_usual_second(run);
    late->names = run->updates.items[0]->names;
    memset(&run->updates.items[0]->names, 0, sizeof late->names);
    assert_true(late->names.count > 0);
    for (int second = 0; second < 3; second++)
        tell_usual_second(run);
    vec_push(&run->updates, late);
    run->config.interval_limit = 2;
    written_as(run, "json");
    assert_string_equal(shell_ok("wc -l <out; grep -c '\"name\": \"parse\"' out"), "2\n2\n");
}

static void svg_names_stay_text(void **state)
{
    struct run *run = *state;

    story_run(&run->story, server, "main;</text><script>x&&y</script>]]>", 10);
    cut(run);
    assert_contains(written_as(run, "svg"), ">&#60;/text&#62;&#60;script&#62;x&#38;&#38;y");
    assert_string_equal(shell_ok("grep -o '<script' out"), "<script\n");
}

static void a_browser_zooms_and_searches_the_svg(void **state)
{
    need_program("chromium");
    tell_usual_second(*state);
    written_as(*state, "svg");

    const char *page = shell_ok(
        "sed '$i<script>frames.find(f => f.name == \"serve\").element.onclick()</script>' out "
        ">flame.svg && chromium --headless --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update --disable-sync %s "
        "--user-data-dir=browser --dump-dom \"file://$PWD/flame.svg?s=WRITE\"",
        geteuid() == 0 ? "--no-sandbox" : "");

    assert_lacks(page, "parsererror");
    assert_contains(page, "\"WRITE\": 15.0%");
    assert_contains(page, "width=\"80%\" height=\"18\" data-start=\"0\" data-weight=\"600000000\"");
}

static void pprof_reads_its_export(void **state)
{
    need_program("go");
    tell_usual_second(*state);
    written_as(*state, "pprof");

    const char *traces = shell_ok("go tool pprof -traces out | tr -s ' \n' ' '");

    assert_contains(traces, "Type: cpu-clock");
    assert_contains(traces, "600ms parse serve main ");
    assert_contains(traces, "150ms vfs_write write serve main ");
    assert_contains(traces, "comm: worker pid: 10 tid: 11 250ms compress start");
}

static void tell_many_odd_names(struct run *run)
{
    char name[1000];

    for (int pid = 1; pid <= 100; pid++) {
        snprintf(name, sizeof name, "task%d", pid);
        story_run(&run->story, (struct actor){.comm = name, .pid = pid, .cgroup = name}, name, 1);
    }
    story_run(&run->story, (struct actor){.comm = "a\"b\\c\n} 1", .pid = 200}, "main", 50);
    story_run(&run->story, (struct actor){.comm = "[other]", .pid = 201}, "main", 50);
    for (int ending = 0; ending < 2; ending++) {
        char *end = stpcpy(name, "x");

        while (end < name + 900)
            end = stpcpy(end, "é");
        stpcpy(end, ending ? "a" : "b");
        story_run(&run->story, worker, name, 100);
    }
    cut(run);
}

static void openmetrics_is_bounded_escaped_and_of_the_last_interval(void **state)
{
    tell_usual_second(*state);
    tell_many_odd_names(*state);

    const char *text = written_as(*state, "openmetrics");

    assert_contains(text, "pmutop_comm_cpu_ratio{comm=\"a\\\"b\\\\c?} 1\"} 0.05\n");
    assert_contains(text, "pmutop_comm_cpu_ratio{comm=\"[other]\"} 0.133\n");
    assert_contains(text, "é\",dso=\"app\"} 0.5\n");
    assert_lacks(text, "server");
    assert_string_equal(shell_ok("grep -c ^pmutop_comm_cpu out; tail -1 out; ls out*"),
                        "20\n# EOF\nout\n");
}

static void promtool_accepts_openmetrics(void **state)
{
    need_program("promtool");
    tell_many_odd_names(*state);
    written_as(*state, "openmetrics");
    shell_ok("promtool check metrics <out");
}

static void a_failed_start_spares_the_file_and_leaves_no_new_one(void **state)
{
    static const char *const formats[] = {"text", "json", "csv", "folded", "pprof", "openmetrics"};
    struct run *run = *state;

    for (size_t i = 0; i < 2 * LENGTH(formats); i++) {
        struct update *failure = update_new();

        failure->ends = true;
        failure->failure = xstrdup("no such process");
        vec_push(&run->updates, failure);
        shell_ok(i % 2 ? "echo kept >out" : "rm -f out");
        assert_int_equal(try_format(run, formats[i / 2]), -1);
        assert_string_equal(run->error.text, "no such process");
        assert_string_equal(shell("ls out* && cat out").out, i % 2 ? "out\nkept\n" : "");
    }
}

static void a_longer_file_is_replaced_whole(void **state)
{
    shell_ok("yes old | head -10000 >out");
    tell_usual_second(*state);
    assert_lacks(written_as(*state, "folded"), "old");
}

static void the_machine_is_written_where_it_was_measured(void **state)
{
    static const char *const wanted[][2] = {
        {"json", "\"machine\": {\"memory_total_bytes\": 4096}"},
        {"text", "\nmemory 4.0K\n"},
        {"openmetrics", "\npmutop_machine_memory_total_bytes 4096\n"},
    };
    struct run *run = *state;

    for (size_t i = 0; i < 2 * LENGTH(wanted); i++) {
        story_fini(&run->story);
        story_init(&run->story, 2);
        cut(run)->interval->machine[MACHINE_MEMORY_TOTAL_BYTES] = i % 2 ? 4096 : MISSING;
        if (i % 2)
            assert_contains(written_as(run, wanted[i / 2][0]), wanted[i / 2][1]);
        else
            assert_lacks(written_as(run, wanted[i / 2][0]), "memory");
    }
}

static void faults_name_their_cause(void **state)
{
    struct run *run = *state;

    assert_int_equal(try_format(run, "yaml"), -1);
    assert_contains(run->error.text, "'yaml'; use one of: text, json, csv, folded, pprof, svg");
    assert_lacks(run->error.text, "recording");
    run->config.output = "/nowhere/out";
    assert_int_equal(try_format(run, "openmetrics"), -1);
    assert_contains(run->error.text, "/nowhere/out: No such file");
    run->config.output = "/dev/full";
    tell_usual_second(run);
    assert_int_equal(try_format(run, "json"), -1);
    assert_contains(run->error.text, "/dev/full: No space left");
}

static void times_follow_a_step_of_the_clock(void **state)
{
    static const char *const expected[][2] = {
        {"json", "\"time\": 1799996402.0,"},
        {"csv", "\n1799996403.000,"},
        {"openmetrics", "timestamp_seconds 1799996404\n"},
        {"text", "pmutop 07:00:05,"},
    };
    struct run *run = *state;

    setenv("TZ", "UTC", 1);
    tzset();
    builder_health(&run->story.builder, HEALTH_CLOCK_STEP_NS, 60 * NS_PER_S);
    tell_usual_second(run);
    for (size_t i = 0; i < LENGTH(expected); i++) {
        builder_health(&run->story.builder, HEALTH_CLOCK_STEP_NS, -3600 * (int64_t)NS_PER_S);
        tell_usual_second(run);

        const char *text = written_as(run, expected[i][0]);

        assert_contains(text, expected[i][1]);
        if (!i)
            assert_contains(text, "\"time\": 1800000061.0,");
        story_fini(&run->story);
        story_init(&run->story, 2);
        update_free(builder_flush(&run->story.builder, (i + 2) * NS_PER_S));
    }
}

static void tell_unknown_health(struct run *run)
{
    tell_usual_second(run);

    int64_t *health = (*vec_last(&run->updates))->interval->health;

    health[HEALTH_STACKS_WHOLE] = health[HEALTH_ACCOUNTING] = MISSING;
    health[HEALTH_STACKS_TRUNCATED] = 5;
}

static void unknown_health_is_not_written_as_zero(void **state)
{
    tell_unknown_health(*state);

    const char *text = written_as(*state, "openmetrics");

    assert_contains(text, "interval_samples 1000");
    assert_lacks(text, "accounting_exact");
    assert_lacks(text, "stacks_whole");
}

static void json_names_the_figures_that_are_known_in_part(void **state)
{
    struct run *run = *state;

    builder_values(&run->story.builder, ENTITY_THREAD, story_thread(&run->story, worker),
                   worker.cpu)[THREAD_UNKNOWN_NS] = 100 * NS_PER_MS;
    tell_usual_second(run);

    const char *text = written_as(run, "json");

    assert_contains(text, "\"blocked_pct\": 65.0");
    assert_contains(text, "\"partial\": [\"blocked_pct\"]");
}

TEST_MAIN(batch_test(many_deep_stacks_are_written_whole),
          batch_test(times_follow_a_step_of_the_clock),
          batch_test(unknown_health_is_not_written_as_zero),
          batch_test(json_names_the_figures_that_are_known_in_part),
          batch_test(json_has_the_figures_and_null_for_the_rest),
          batch_test(each_table_has_the_verdict),
          batch_test(json_marks_scaled_counters_and_works_out_metrics),
          batch_test(arguments_are_written_on_action_to_a_private_file),
          batch_test(text_is_the_default_and_sorts_as_asked),
          batch_test(csv_has_one_header_and_no_formulas),
          batch_test(folded_keeps_every_frame_and_one_line_a_chain),
          batch_test(folded_weights_sum_to_the_total), batch_test(an_interval_waits_for_its_names),
          batch_test(svg_names_stay_text), batch_test(a_browser_zooms_and_searches_the_svg),
          batch_test(pprof_reads_its_export),
          batch_test(openmetrics_is_bounded_escaped_and_of_the_last_interval),
          batch_test(promtool_accepts_openmetrics),
          batch_test(the_machine_is_written_where_it_was_measured),
          batch_test(a_failed_start_spares_the_file_and_leaves_no_new_one),
          batch_test(a_longer_file_is_replaced_whole), batch_test(faults_name_their_cause))
