/* What is left when the kernel, a limit or the load stands in the way. */
#include "support/figures.h"
#include "support/test.h"

#include <errno.h>
#include <string.h>

#define JSON "pmutop --format json "

static void a_seccomp_filter_leaves_proc(void **state)
{
    static const int errors[] = {EPERM, ENOSYS};

    (void)state;
    for (size_t i = 0; i < LENGTH(errors); i++) {
        struct output output = shell("refuse %d " JSON "-d 0.2 -- spin 0.7", errors[i]);
        const json_t *lines = json_lines(output.out);

        assert_int_equal(output.status, 0);
        assert_string_equal(accounting_of(last_line(lines)), "proc");
        assert_true(thread_seconds(lines, "spin") > 0.3);
        assert_contains(output.err, "seccomp");
        assert_contains(output.err, "PERFMON");

        output = shell("refuse %d " JSON "-g -- spin 0.1", errors[i]);
        assert_int_equal(output.status, 1);
        assert_contains(output.err, "seccomp");
    }
}

static void another_users_process_is_shown_from_proc(void **state)
{
    (void)state;
    need_nobody_perf();

    pid_t pid = spawn("spin");

    await_threads(pid, "spin", 1);

    struct output shown = shell(AS_NOBODY JSON "-p %d -d 0.3 -n 1", pid);
    struct output refused = shell(AS_NOBODY JSON "-g -p %d -d 0.3 -n 1", pid);

    spawn_end(pid);
    assert_true(thread_seconds(json_lines(shown.out), "spin") > 0);
    assert_string_equal(accounting_of(last_line(json_lines(shown.out))), "proc");
    assert_int_equal(refused.status, 1);
    assert_contains(refused.err, "sudo");
}

static void wrong_requests_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"-C 8000", "CPU 8000 does not exist"},
        {"-p 2147483647", "no process 2147483647"},
        {"--software -e cycles", "--software"},
        {"-e cpu-clock,cyclez", "cyclez"},
    };

    (void)state;
    need_perf();
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct output output = shell(JSON "-n 1 %s", cases[i][0]);

        assert_int_not_equal(output.status, 0);
        assert_string_equal(output.out, "");
        assert_contains(output.err, cases[i][1]);
    }
}

static void without_a_pmu_the_clock_is_sampled_and_that_is_said_once(void **state)
{
    (void)state;
    need_perf();
    if (shell(JSON "-e cycles -- true").status == 0)
        skip_because("this machine has a PMU");

    struct output output = shell(JSON "-d 0.1 -- spin 0.4");
    const char *said = strstr(output.err, "no PMU");

    assert_true(lines_total(json_lines(output.out), "health.samples") > 100);
    require(said, "nothing was said");
    assert_null(strstr(said + 1, "no PMU"));
    assert_lacks(output.out, "\"cycles\"");
}

static void the_kernels_version_and_perf_do_not_matter(void **state)
{
    (void)state;
    need_perf();
    need_program("setarch");
    assert_contains(
        shell_ok("setarch --uname-2.6 env PATH=$PWD/bin pmutop --format folded -- spin 0.2"),
        "main;outer;middle;hot");
}

static const char *busiest_function(const char *out)
{
    const json_t *functions = json_object_get(last_line(json_lines(out)), "functions");
    const char *name = json_string_value(json_object_get(json_array_get(functions, 0), "name"));

    return name ? name : "";
}

static void a_busy_thread_is_found_among_thousands(void **state)
{
    (void)state;
    need_nobody_perf();

    pid_t pid = spawn(AS_NOBODY "throng 2000 >/dev/null");

    await_threads(pid, "throng", 2002);

    struct output soft = shell("ulimit -Sn 1024; " AS_NOBODY JSON "-p %d -d 0.5 -n 1", pid);
    struct output hard = shell("ulimit -n 64; " AS_NOBODY JSON "-p %d -d 0.5 -n 1", pid);
    struct output root =
        shell("ulimit -n $((100 + 16 * $(nproc --all))); " JSON "-p %d -d 0.5 -n 1", pid);

    spawn_end(pid);
    assert_string_equal(busiest_function(soft.out), "lone_worker");
    assert_string_equal(busiest_function(hard.out), "lone_worker");
    assert_contains(hard.err, "only the busiest");
    assert_string_equal(busiest_function(root.out), "lone_worker");
    assert_lacks(root.err, "only the busiest");
}

static void a_thread_that_gets_busy_later_wins_a_place(void **state)
{
    (void)state;
    need_nobody_perf();

    const char *out =
        shell_ok("unshare -pf --mount-proc sh -c '" AS_NOBODY "throng 60 >/dev/null & sleep 0.3; "
                 "kill -STOP $!; (ulimit -n 64; " AS_NOBODY JSON "-n 4) | (read -r l; " AS_NOBODY
                 "spin 9 & cat)'");

    assert_string_equal(busiest_function(out), "hot");
}

static void a_set_uid_command_is_explained(void **state)
{
    (void)state;
    need_nobody_perf();
    shell_ok("cp bin/spin guarded && chown 65533 guarded && chmod 4755 guarded");
    if (shell("findmnt -no OPTIONS -T . | grep nosuid || grep 'NoNewPrivs:.1' /proc/self/status")
            .status == 0)
        skip_because("set-uid bits are ignored here");
    assert_contains(shell(AS_NOBODY JSON "-d 0.1 -- ./guarded 0.5").err, "set-uid");
}

/* The rings overflow while we are stopped, and a new program starts meanwhile. */
static void losses_are_counted_and_names_survive_them(void **state)
{
    (void)state;
    need_perf();

    const json_t *lines = json_lines(shell_ok(
        "mkfifo go; sh -c 'spin & read -r l <go; split; kill $!' >/dev/null & target=$!; "
        "pmutop --format json -F 10000 -p $target -d 0.5 -n 4 -o lost.json & we=$!; "
        "until [ -s lost.json ]; do sleep 0.05; done; kill -STOP $we; echo >go; sleep 1.5; "
        "kill -CONT $we; wait $we; kill $(cat /proc/$target/task/*/children); cat lost.json"));
    const json_t *split = find_thread(last_line(lines), "split");

    assert_true(lines_total(lines, "health.lost") > 0);
    assert_non_null(split);
    assert_string_equal(json_string_value(json_object_get(split, "hot_function")), "work");
}

static void a_reader_that_stalls_loses_no_time(void **state)
{
    (void)state;
    need_perf();

    /* The pipe fills, then the queue, and then the collector lengthens its interval. */
    const json_t *lines = json_lines(shell_ok(JSON "-d 0.01 -- spin 3 | (sleep 2.5; cat)"));

    assert_true(thread_seconds(lines, NULL) > 2.95);
}

TEST_MAIN(cmocka_unit_test(a_seccomp_filter_leaves_proc),
          cmocka_unit_test(another_users_process_is_shown_from_proc),
          cmocka_unit_test(wrong_requests_are_named),
          cmocka_unit_test(without_a_pmu_the_clock_is_sampled_and_that_is_said_once),
          cmocka_unit_test(the_kernels_version_and_perf_do_not_matter),
          cmocka_unit_test(a_busy_thread_is_found_among_thousands),
          cmocka_unit_test(a_thread_that_gets_busy_later_wins_a_place),
          cmocka_unit_test(a_set_uid_command_is_explained),
          cmocka_unit_test(losses_are_counted_and_names_survive_them),
          cmocka_unit_test(a_reader_that_stalls_loses_no_time))
