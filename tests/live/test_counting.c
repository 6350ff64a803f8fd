/* Each thread's counts, under every kind of target, with and without privilege. */
#include "support/figures.h"
#include "support/test.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#define JSON "pmutop --format json "

/* The first thread also faults in its stack and the code that all of them run. */
static void check_faulters(const char *command, size_t count)
{
    json_t *totals =
        counter_by_thread(json_lines(shell_ok("%s", command)), "faulter", "page-faults");
    const json_t *total;
    const char *tid;

    assert_int_equal(json_object_size(totals), count);
    json_object_foreach (totals, tid, total)
        assert_near(json_number_value(total), 200, 10);
    json_decref(totals);
}

static void short_threads_keep_their_faults(void **state)
{
    (void)state;
    need_perf();
    check_faulters(JSON "-- faulters 40 200", 40);
    check_faulters(JSON "-- faulters 40 200 together", 40);
}

static void short_threads_keep_their_faults_as_nobody(void **state)
{
    (void)state;
    need_nobody_perf();
    check_faulters(AS_NOBODY JSON "-- faulters 40 200", 40);
    check_faulters(AS_NOBODY JSON "-- faulters 40 200 together", 40);
}

static void short_threads_keep_their_faults_on_whole_cpus(void **state)
{
    (void)state;
    need_root();
    need_perf();
    /* In a namespace of its own, so that no other program's thread has the name. */
    check_faulters("unshare -pf --mount-proc " JSON "-a -- faulters 40 200", 40);
}

/* The parent shares its counters with the child, until the child's faults are too many to record.
 */
static void a_storm_of_faults_is_not_charged_to_the_parent(void **state)
{
    (void)state;
    need_perf();
    need_program("/usr/bin/python3");

    const json_t *lines = json_lines(
        shell(JSON "-d 60 -- timeout 3 /usr/bin/python3 -c 'while True: [0] * 5000000'").out);
    const json_t *parent = find_thread(last_line(lines), "timeout");

    require(parent, "the parent is missing");
    assert_in_range(json_at(parent, "counters.page-faults"), 1, 1000);
    assert_int_equal(json_array_size(json_object_get(parent, "estimated")), 0);
}

static void three_callers_get_their_shares_as_nobody(void **state)
{
    (void)state;
    need_nobody_perf();

    struct output output = shell(AS_NOBODY "pmutop -F 999 --format folded -- split 3");
    double samples = folded_weight(output.out, "") / 1e6;

    assert_true(samples > 1000);
    assert_near(folded_percent(output.out, ";main;sixty;work"), 60,
                sampling_tolerance(60, samples));
    assert_near(folded_percent(output.out, ";main;ten;work"), 10, sampling_tolerance(10, samples));
}

static void run_time_agrees_with_the_threads_own_clock(void **state)
{
    (void)state;
    need_perf();

    const json_t *lines = json_lines(shell_ok(JSON "-d 0.2 -- spin 1"));

    /* A virtual machine's stolen time is in ours and not in the thread's. */
    assert_in_range(thread_counter(lines, NULL, "task-clock") / 1e6, 980, 1200);
    assert_near(thread_seconds(lines, NULL), thread_counter(lines, NULL, "task-clock") / 1e9, 0.01);
}

/* It runs, is switched out, and only then gets its last name. */
static void a_renamed_thread_is_neither_scaled_nor_split(void **state)
{
    (void)state;
    need_perf();

    const json_t *lines = json_lines(shell_ok(
        JSON "-d 60 -- sh -c 'i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; sleep 0.01; "
             "exec spin 0.3'"));
    const json_t *spin = find_thread(last_line(lines), "spin");

    assert_non_null(spin);
    assert_int_equal(json_object_size(json_object_get(spin, "scaled")), 0);
    assert_near(json_at(spin, "counters.task-clock") / 1e9, thread_seconds(lines, "spin"), 0.005);
}

static void check_late_threads(const char *prefix)
{
    pid_t pid = spawn("%s spawner 20", prefix);

    await_threads(pid, "spawner", 1);

    /* The first line shows that it is attached. */
    const json_t *lines = json_lines(shell_ok(
        "%s" JSON "-p %d -d 0.4 -n 5 | (read -r l; kill -USR1 %d; cat)", prefix, pid, pid));
    json_t *briefs = counter_by_thread(lines, "brief", "task-clock");
    const json_t *total;
    const char *tid;
    size_t whole = 0;

    spawn_end(pid);
    assert_non_null(find_thread(last_line(lines), "late"));
    assert_true(json_at(find_thread(last_line(lines), "late"), "cpu_pct") <= 100.5);
    json_object_foreach (briefs, tid, total)
        whole += fabs(json_number_value(total) - 20e6) < 3e6;
    /* Those at either end are seen in part, and time may be stolen from a few. */
    assert_true(whole >= 3 && whole + 2 >= json_object_size(briefs) * 3 / 4);
    json_decref(briefs);
}

static void threads_born_after_attaching_count_once(void **state)
{
    (void)state;
    need_perf();
    check_late_threads("");
    need_nobody_perf();
    check_late_threads(AS_NOBODY);
}

static void attaching_to_threads_that_come_and_go_always_works(void **state)
{
    (void)state;
    need_perf();

    pid_t pid = spawn("spawner 1");

    await_threads(pid, "spawner", 1);
    shell_ok("for i in $(seq 100); do pmutop -g --call-graph fp --format json -p %d -d 0.01 -n 1 "
             ">/dev/null || exit 1; done",
             pid);

    struct output output = shell(JSON "-p %d -d 0.2 | (read -r l; kill %d; cat)", pid, pid);

    spawn_end(pid);
    assert_contains(output.err, "has exited");
    assert_true(json_array_size(json_lines(output.out)) >= 1);
}

static void a_thread_target_leaves_out_its_siblings(void **state)
{
    (void)state;
    need_perf();

    pid_t pid = spawn("spawner 20");

    await_threads(pid, "spawner", 1);

    const json_t *lines = json_lines(shell_ok(JSON "-t %d -d 0.5 -n 1", pid));

    spawn_end(pid);
    assert_true(thread_counter(lines, "spawner", "context-switches") > 0);
    assert_null(find_thread(last_line(lines), "brief"));
}

static void check_cpu_choice(const char *prefix)
{
    pid_t pid = spawn("%s taskset -c 1 spin", prefix);

    await_threads(pid, "spin", 1);

    const json_t *on = json_lines(shell_ok("%s" JSON "-p %d -C 1 -d 0.5 -n 1", prefix, pid));
    const json_t *off = json_lines(shell_ok("%s" JSON "-p %d -C 0 -d 0.3 -n 1", prefix, pid));

    spawn_end(pid);
    assert_true(lines_total(on, "health.samples") > 10);
    assert_near(thread_counter(on, "spin", "task-clock") / 1e9, thread_seconds(on, "spin"), 0.02);
    assert_true(lines_total(off, "health.samples") == 0);
    assert_true(thread_counter(off, "spin", "task-clock") == 0);
}

static void chosen_cpus_narrow_a_process(void **state)
{
    (void)state;
    need_perf();
    if (shell("taskset -c 0 true && taskset -c 1 true").status)
        skip_because("CPUs 0 and 1 are needed");
    check_cpu_choice("");
    need_nobody_perf();
    check_cpu_choice(AS_NOBODY);
}

static void without_a_target_nobody_sees_their_own_processes(void **state)
{
    (void)state;
    need_nobody_perf();
    if (strtol(shell_ok("cat /proc/sys/kernel/perf_event_paranoid"), NULL, 10) < 1)
        skip_because("everyone may watch the whole machine here");

    /* One of them starts later, and not from a process that is watched. */
    struct output output =
        shell("unshare -pf --mount-proc sh -c 'split 5 & " AS_NOBODY JSON "-d 0.6 -n 4 | "
              "(read -r l; " AS_NOBODY "spin 5 & cat)'");
    const json_t *last = last_line(json_lines(output.out));
    const json_t *spin = find_thread(last, "spin");

    assert_contains(output.err, "your own processes");
    assert_non_null(spin);
    assert_string_equal(json_string_value(json_object_get(spin, "hot_function")), "hot");
    assert_null(find_thread(last, "split"));
}

static void a_user_target_holds_only_that_user(void **state)
{
    (void)state;
    need_root();
    need_perf();

    const json_t *lines = json_lines(shell_ok("unshare -pf --mount-proc sh -c 'split 5 & " AS_NOBODY
                                              "spin 5 & sleep 0.2; " JSON "-u 65534 -d 0.5 -n 1'"));

    assert_true(thread_counter(lines, "spin", "task-clock") > 0);
    assert_null(find_thread(last_line(lines), "split"));
}

static void check_governor(const char *prefix, const char *options)
{
    /* The storm must be one on a loaded machine too. */
    struct output output = shell("nice -n -15 %s" JSON "%s -d 0.5 -- rally 2 6", prefix, options);
    const json_t *lines = json_lines(output.out);
    const json_t *storm = json_array_get(lines, 2);

    assert_true(json_at(find_thread(storm, "rally"), "counters.context-switches") >= 15000);
    assert_string_equal(accounting_of(storm), "estimated");
    assert_contains(output.err, "switch too often");
    /* Both are on one CPU, so more would have been counted twice at a change of mode. */
    assert_true(thread_seconds(lines, "rally") < lines_total(lines, "duration_s") + 0.05);
    assert_true(thread_seconds(lines, "rally") > 0.5);
    if (!*options) /* the rest of the machine may go on switching */
        assert_string_equal(accounting_of(last_line(lines)), "exact");
}

static void a_switch_storm_is_estimated_until_it_passes(void **state)
{
    (void)state;
    need_nobody_perf();
    check_governor(AS_NOBODY, "");
    check_governor("", "-a");
}

static void a_fixed_period_weighs_each_sample(void **state)
{
    (void)state;
    need_perf();

    const char *folded =
        shell_ok("pmutop -e page-faults -c 10 --call-graph none --format folded -- "
                 "taskset -c 0 faulters 1 20000");

    assert_near(folded_weight(folded, ";touch"), 20000, 30);
}

static void call_graph_modes_give_what_they_name(void **state)
{
    (void)state;
    need_perf();
    assert_lacks(shell_ok("pmutop --call-graph none --format folded -- spin 0.2"), "middle;hot");
    assert_lacks(shell_ok("pmutop --call-graph fp --format folded -- spin 0.2"),
                 "main;outer;middle");
    assert_contains(shell_ok("pmutop --call-graph dwarf,8192 --format folded -- spin 0.2"),
                    "main;outer;middle;hot");
}

TEST_MAIN(cmocka_unit_test(a_storm_of_faults_is_not_charged_to_the_parent),
          cmocka_unit_test(short_threads_keep_their_faults),
          cmocka_unit_test(short_threads_keep_their_faults_as_nobody),
          cmocka_unit_test(short_threads_keep_their_faults_on_whole_cpus),
          cmocka_unit_test(three_callers_get_their_shares_as_nobody),
          cmocka_unit_test(run_time_agrees_with_the_threads_own_clock),
          cmocka_unit_test(a_renamed_thread_is_neither_scaled_nor_split),
          cmocka_unit_test(threads_born_after_attaching_count_once),
          cmocka_unit_test(attaching_to_threads_that_come_and_go_always_works),
          cmocka_unit_test(a_thread_target_leaves_out_its_siblings),
          cmocka_unit_test(chosen_cpus_narrow_a_process),
          cmocka_unit_test(without_a_target_nobody_sees_their_own_processes),
          cmocka_unit_test(a_user_target_holds_only_that_user),
          cmocka_unit_test(a_switch_storm_is_estimated_until_it_passes),
          cmocka_unit_test(a_fixed_period_weighs_each_sample),
          cmocka_unit_test(call_graph_modes_give_what_they_name))
