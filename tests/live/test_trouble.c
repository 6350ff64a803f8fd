/* Figures stay right where records fail: on a saturated machine, after a pause, and the like. */
#include "base/clock.h"
#include "support/figures.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

#define JSON "pmutop --format json "

#define ON_CPU_0 "taskset -c 0 "

static void need_two_cpus(void)
{
    if (shell("taskset -c 0 true && taskset -c 1 true").status)
        skip_because("CPUs 0 and 1 are needed");
}

/* A sum of fields of /proc/PID/stat, as awk writes it. */
static double stat_fields(pid_t pid, const char *sum)
{
    return strtod(shell_ok("awk '{print %s}' /proc/%d/stat", sum, pid), NULL);
}

static void check_set_id_child(const char *prefix, const char *mode, const char *notice)
{
    shell_ok("cp bin/spin bin/set-id; chown 65533:65533 bin/set-id; chmod %s bin/set-id", mode);

    struct output output = shell("%s" JSON "-d 0.3 -- sh -c 'spin 0.2; set-id 1; true'", prefix);
    const json_t *lines = json_lines(output.out);

    assert_near(thread_seconds(lines, NULL), 1.2, 0.06);
    assert_near(thread_seconds(lines, "set-id"), 1, notice ? 0.35 : 0.05);
    if (notice) {
        assert_contains(output.err, notice);
    } else {
        assert_lacks(output.err, "as root");
        assert_true(lines_total(lines, "health.samples") > 800);
    }
}

static void a_set_id_child_is_counted(void **state)
{
    (void)state;
    need_nobody_perf();
    if (shell("cp /usr/bin/id id; chown 65533 id; chmod u+s id; [ $(./id -u) = 65533 ]").status)
        skip_because("set-uid bits are ignored here");
    check_set_id_child("", "4755", NULL);
    check_set_id_child("", "2755", NULL);
    check_set_id_child(AS_NOBODY, "4755", "set-uid");
}

static void a_target_that_exits_is_not_called_set_uid(void **state)
{
    pid_t pid = spawn("sleep 0.7");

    (void)state;
    need_perf();
    assert_lacks(shell(JSON "-d 0.05 -p %d", pid).err, "set-uid");
}

static void check_pause(const char *prefix)
{
    const json_t *lines = json_lines(
        shell_ok("rm -rf meet; mkdir -m 777 meet; %s" JSON
                 "-d 0.2 -- sh -c 'until [ -e meet/go ]; do sleep 0.05; done; "
                 "for i in 1 2 3 4; do spin 0.5; done; : >meet/done' >paused.json & "
                 "until [ -s paused.json ]; do sleep 0.05; done; kill -STOP $!; : >meet/go; "
                 "until [ -e meet/done ]; do sleep 0.05; done; kill -CONT $!; wait; cat "
                 "paused.json; rm paused.json",
                 prefix));

    assert_near(thread_seconds(lines, "spin") + thread_seconds(lines, "[unattributed]"), 2, 0.1);
}

static void jobs_during_a_pause_are_counted(void **state)
{
    (void)state;
    need_nobody_perf();
    check_pause("");
    check_pause(AS_NOBODY);
}

static void check_crowd(const char *prefix, int own_cpu, int intervals)
{
    pid_t pid = spawn("%s" ON_CPU_0 "trouble crowd 200", prefix);
    const json_t *line;
    const json_t *thread;
    size_t index;
    size_t row;

    await_threads(pid, "trouble", 200);

    const char *sum = "$14 + $15";
    double ticks = -stat_fields(pid, sum);
    double span = -(double)monotonic_ns();
    const json_t *lines = json_lines(
        shell_ok("%staskset -c %d " JSON "-p %d -n %d", prefix, own_cpu, pid, intervals));
    double seconds = thread_seconds(lines, NULL);

    ticks += stat_fields(pid, sum);
    span += (double)monotonic_ns();

    spawn_end(pid);
    /* At any nice value, the scheduler may let each of them have its turn first. */
    assert_near(lines_total(lines, "duration_s"), intervals, 1);
    json_array_foreach (lines, index, line) {
        assert_int_equal(json_array_size(json_object_get(line, "threads")), 200);
        json_array_foreach (json_object_get(line, "threads"), row, thread) {
            assert_near(json_at(thread, "blocked_pct"), 0, 1);
        }
    }

    /* What they ran while pmutop started and ended is in the kernel's figure alone. */
    double unwatched = span / 1e9 - lines_total(lines, "duration_s");

    assert_true(seconds <= ticks / 100 * 1.03 + 0.03);
    assert_true(seconds >= ticks / 100 * 0.97 - unwatched - 0.03);
}

static void runnable_threads_are_never_blocked(void **state)
{
    (void)state;
    need_nobody_perf();
    need_two_cpus();
    check_crowd("", 0, 4);
    check_crowd("", 1, 1);
    check_crowd(AS_NOBODY, 1, 1);
}

static void a_thread_behind_a_real_time_hog_is_queued(void **state)
{
    (void)state;
    need_root();
    need_perf();
    need_two_cpus();
    if (shell("chrt -f 1 true").status)
        skip_because("real-time policies are not allowed");

    pid_t pid = spawn(ON_CPU_0 "spin");

    await_threads(pid, "spin", 1);

    const json_t *spin =
        find_thread(last_line(json_lines(shell_ok("taskset -c 1 timeout 2 chrt -f 1 " ON_CPU_0
                                                  "split & sleep 0.2; "
                                                  "taskset -c 1 " JSON "-p %d -d 0.5 -n 1; wait",
                                                  pid))),
                    "spin");

    spawn_end(pid);
    assert_near(json_at(spin, "blocked_pct"), 0, 1);
    assert_true(json_at(spin, "preempted_pct") > 75);
}

static void pmutop_goes_first_and_its_command_does_not(void **state)
{
    (void)state;
    need_root();
    need_perf();

    const char *nices = shell_ok("nice -n $((-$(nice))) pmutop -o /dev/null -- sh -c "
                                 "'nice; cut -d\" \" -f19,41 /proc/$PPID/task/*/stat | sort -u'");

    assert_string_equal(nices, "0\n-20 0\n");
}

static void a_spinner_that_gives_no_record_is_running(void **state)
{
    pid_t pid = spawn("nice -n -20 spin 2>/dev/null");

    (void)state;
    need_perf();
    await_threads(pid, "spin", 1);

    const json_t *spin = find_thread(
        last_line(json_lines(shell_ok(JSON "-e major-faults -p %d -d 0.3 -n 1", pid))), "spin");

    spawn_end(pid);
    assert_near(json_at(spin, "cpu_pct") + json_at(spin, "preempted_pct"), 100, 1);
    assert_true(json_at(spin, "cpu_pct") > 10);
}

static void a_neighbours_faults_stay_its_own(void **state)
{
    (void)state;
    need_root();
    need_perf();

    pid_t neighbour = spawn(ON_CPU_0 "trouble faults");
    pid_t pid = spawn("nice -n -5 " ON_CPU_0 "rally 60");

    await_threads(pid, "rally", 2);

    double before = stat_fields(pid, "$10 + $12");
    const json_t *lines = json_lines(shell_ok(JSON "-p %d -d 0.5 -n 4", pid));
    double faults = stat_fields(pid, "$10 + $12") - before;

    spawn_end(pid);
    spawn_end(neighbour);
    assert_string_equal(accounting_of(last_line(lines)), "estimated");
    assert_true(json_at(find_thread(last_line(lines), "rally"), "counters.page-faults") >= 0);
    assert_true(thread_counter(lines, NULL, "page-faults") <= faults);
}

static void a_time_namespace_changes_nothing(void **state)
{
    (void)state;
    need_root();
    need_perf();
    if (shell("unshare -T --monotonic 5 -f true").status)
        skip_because("time namespaces are not allowed");
    for (int offset = -5; offset <= 5; offset += 10) {
        const json_t *lines =
            json_lines(shell_ok("unshare -T --monotonic %d -f " JSON "-- spin 0.5", offset));

        assert_true(lines_total(lines, "health.samples") > 400);
        assert_near(thread_seconds(lines, "spin"), 0.5, 0.025);
    }
    assert_contains(shell_ok("unshare -T --monotonic 5 -f pmutop doctor"), "ok   accounting");
}

static void brief_jobs_get_their_samples(void **state)
{
    (void)state;
    need_nobody_perf();

    const char *folded = shell_ok("pmutop --format folded -- sh -c 'trouble jobs 400 >spent'");
    double spent_ms = 1000 * strtod(shell_ok("cat spent"), NULL);

    assert_near((folded_weight(folded, ";job;") + folded_weight(folded, ";job ")) / 1e6, spent_ms,
                4 * sqrt(spent_ms));
    assert_contains(shell(AS_NOBODY JSON "-- trouble jobs 100").err, "before their first sample");
}

static void brief_processes_that_change_user_are_in_that_users_target(void **state)
{
    const json_t *line;
    const json_t *thread;
    size_t index;
    size_t row;
    json_t *pids = json_object();
    char pid[16];

    (void)state;
    need_root();
    need_perf();
    if (shell("grep -q cn_proc /proc/net/connector").status)
        skip_because("the process connector is out of reach");

    const json_t *lines = json_lines(shell_ok(JSON "-u 65532 -- trouble users 100"));

    json_array_foreach (lines, index, line) {
        json_array_foreach (json_object_get(line, "threads"), row, thread) {
            snprintf(pid, sizeof pid, "%.0f", json_at(thread, "pid"));
            if (strcmp(json_string_value(json_object_get(thread, "comm")), "true") == 0)
                json_object_set_new(pids, pid, json_true());
        }
    }
    assert_int_equal(json_object_size(pids), 100);
    json_decref(pids);
}

static void an_exec_from_another_thread_counts_once(void **state)
{
    (void)state;
    need_perf();

    /* The thread keeps its clock through the exec, and goes on for several intervals. */
    const json_t *lines = json_lines(shell_ok(JSON "-d 0.1 -- trouble reexec"));

    assert_near(thread_counter(lines, NULL, "task-clock") / 1e9, 0.6, 0.03);
    assert_near(thread_seconds(lines, NULL), 0.6, 0.03);
}

static void a_period_that_the_kernel_cannot_keep_is_weighed_as_it_was(void **state)
{
    (void)state;
    need_perf();

    const char *folded =
        shell_ok("pmutop -e cpu-clock -c 1000 --call-graph none --format folded -- spin 0.3");

    assert_near(folded_weight(folded, "") / 1e9, 0.3, 0.06);
}

static void work_in_step_with_the_sampling_is_split_rightly(void **state)
{
    (void)state;
    need_root();
    need_perf();

    const char *folded =
        shell_ok("pmutop -C 0 --format folded -- nice -n -20 " ON_CPU_0 "trouble in_step 3");
    double samples = folded_weight(folded, "") / 1e6;

    /* Until the first change of period, which is a quarter of a second, all may fall on one side.
     */
    assert_near(folded_percent(folded, ";first_half"), 50,
                sampling_tolerance(50, samples) + 50 * 250 / samples);
}

static void a_storm_of_renames_is_blamed_on_renames(void **state)
{
    (void)state;
    need_perf();

    struct output output = shell("pmutop --format folded -- trouble renames 2");

    assert_contains(output.err, "renames");
    assert_lacks(output.err, "--call-graph");
}

TEST_MAIN(cmocka_unit_test(a_set_id_child_is_counted),
          cmocka_unit_test(a_target_that_exits_is_not_called_set_uid),
          cmocka_unit_test(jobs_during_a_pause_are_counted),
          cmocka_unit_test(runnable_threads_are_never_blocked),
          cmocka_unit_test(a_thread_behind_a_real_time_hog_is_queued),
          cmocka_unit_test(pmutop_goes_first_and_its_command_does_not),
          cmocka_unit_test(a_spinner_that_gives_no_record_is_running),
          cmocka_unit_test(a_neighbours_faults_stay_its_own),
          cmocka_unit_test(a_time_namespace_changes_nothing),
          cmocka_unit_test(brief_jobs_get_their_samples),
          cmocka_unit_test(brief_processes_that_change_user_are_in_that_users_target),
          cmocka_unit_test(an_exec_from_another_thread_counts_once),
          cmocka_unit_test(a_period_that_the_kernel_cannot_keep_is_weighed_as_it_was),
          cmocka_unit_test(work_in_step_with_the_sampling_is_split_rightly),
          cmocka_unit_test(a_storm_of_renames_is_blamed_on_renames))
