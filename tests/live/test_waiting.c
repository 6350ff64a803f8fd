/* Why threads are not running, on programs that wait in known ways. */
#include "support/figures.h"
#include "support/sleepers.h"
#include "support/test.h"

#include <string.h>

#define OFF_CPU "pmutop --off-cpu --format folded "
#define LOCKS "$SOURCE/tests/programs/locks/"

/* As root the stacks are sampled at each switch, and as nobody they are polled. */
static void as_root_and_as_nobody(void (*check)(const char *prefix))
{
    need_root();
    need_perf();
    check("");
    need_nobody_perf();
    check(AS_NOBODY);
}

static void check_naps(const char *prefix)
{
    struct output output = shell("%s" OFF_CPU "-d 0.3 -- waiter naps 3", prefix);
    double long_ns = folded_weight(output.out, ";main;long_nap;");
    double short_ns = folded_weight(output.out, ";main;short_nap;");
    const char *own = strstr(output.err, "long naps ");

    require(own, "%s", output.err);
    /* Polls miss the wait for a CPU after each nap, which the program's own clock includes. */
    assert_near(100 * long_ns / (long_ns + short_ns), *prefix ? 75 : strtod(own + 10, NULL),
                *prefix ? 8 : 3);
    assert_true(folded_weight(output.out, ";[sleep]") >
                0.9 * (folded_weight(output.out, "") - folded_weight(output.out, ";[preempted]")));
    assert_int_equal(strstr(output.err, "polled") != NULL, *prefix != '\0');
}

static void two_sleeps_get_their_shares(void **state)
{
    (void)state;
    as_root_and_as_nobody(check_naps);
}

/* The workload reads the kernel's figure itself. */
static void check_starved(const char *prefix)
{
    struct output output =
        shell("%s" OFF_CPU "-- waiter starved 2.5 > all.txt; grep '^waiter;' all.txt; rm all.txt",
              prefix);
    char *own = strstr(output.err, "queued ");

    require(own, "%s", output.err);

    double queued_s = strtod(own + strlen("queued "), &own);
    double all_s = strtod(own + strlen(" of "), NULL);

    assert_near(folded_weight(output.out, ";[preempted]") / 1e9, queued_s, 0.1 * all_s);
    assert_true(folded_weight(output.out, ";[sleep]") / 1e9 < all_s - queued_s + 0.1 * all_s);
}

static void the_time_after_a_wake_up_is_the_run_queue_s(void **state)
{
    (void)state;
    as_root_and_as_nobody(check_starved);
}

static void check_throng(const char *prefix)
{
    enum {
        SLEEPERS = 3000
    };
    pid_t pid = spawn("%sthrong %d", prefix, SLEEPERS);

    await_threads(pid, "throng", SLEEPERS + 2);

    struct output output = shell("%s" OFF_CPU "-p %d -d 0.2 -n 1", prefix, pid);

    spawn_end(pid);
    if (folded_weight(output.out, "") < 0.99 * SLEEPERS * 0.2e9)
        assert_contains(output.err, "sleeping threads are missing");
}

static void many_sleepers_are_all_there_or_said_to_be_missing(void **state)
{
    (void)state;
    as_root_and_as_nobody(check_throng);
}

/* The rally makes the governor give up switch records, and with them the slices. */
static void brief_calls_between_sleeps_are_no_long_run(void **state)
{
    const json_t *line;
    const json_t *function;
    size_t index;
    size_t place;
    int seen = 0;

    (void)state;
    need_perf();

    const json_t *lines =
        json_lines(shell_ok("pmutop --format json -- sh -c 'rally 3 & waiter blips 3; wait'"));

    json_array_foreach (lines, index, line)
        json_array_foreach (json_object_get(line, "functions"), place, function) {
            if (strcmp(json_string_value(json_object_get(function, "name")), "blip") != 0)
                continue;
            /* One call may be preempted for a while. */
            assert_false(json_at(function, "longest_run_ms") > 100);
            seen++;
        }
    assert_true(seen > 0);
}

static void check_rivals(const char *prefix)
{
    const json_t *lines =
        json_lines(shell_ok("%spmutop --format json -- waiter rivals 2.2", prefix));
    const json_t *a = find_thread(json_array_get(lines, 1), "rival-a");
    const json_t *b = find_thread(json_array_get(lines, 1), "rival-b");

    /* Other work on that CPU adds to the wait of both. */
    require(a && b, "a rival is missing");
    assert_near(json_at(a, "preempted_pct"), 100 - json_at(a, "cpu_pct"), 1);
    assert_near(json_at(b, "preempted_pct"), 100 - json_at(b, "cpu_pct"), 1);
    assert_near(json_at(a, "preempted_pct"), json_at(b, "preempted_pct"), 10);
    assert_true(json_at(a, "cpu_pct") + json_at(b, "cpu_pct") < 100.5);
    assert_near(json_at(a, "blocked_pct"), 0, 1);
}

static void two_busy_threads_on_one_cpu_wait_for_each_other(void **state)
{
    (void)state;
    as_root_and_as_nobody(check_rivals);
}

/* While pmutop is stopped its rings overflow, if the workload gets enough of a CPU. */
static void check_gap(const char *prefix)
{
    pid_t pid = spawn("%sspin", prefix);

    await_threads(pid, "spin", 1);

    const json_t *lines = json_lines(shell_ok(
        "%spmutop --format json -p %d -d 0.5 -n 4 > gap.json & "
        "until [ -s gap.json ]; do sleep 0.05; done; kill -STOP $!; sleep 2; kill -CONT $!; wait; "
        "cat gap.json; rm gap.json",
        prefix, pid));
    const json_t *line;
    size_t index;
    int gaps = 0;

    spawn_end(pid);
    json_array_foreach (lines, index, line) {
        const json_t *spin = find_thread(line, "spin");

        require(spin, "the workload is missing");
        if (json_at(line, "duration_s") > 1.5) {
            assert_near(json_at(spin, "blocked_pct"), 0, 5);
            gaps++;
        }
    }
    assert_true(gaps > 0);
}

static void a_busy_thread_is_not_blocked_while_records_are_lost(void **state)
{
    (void)state;
    as_root_and_as_nobody(check_gap);
}

static void check_contention(const char *prefix)
{
    const char *folded = shell_ok("%s" OFF_CPU "-- waiter contend 1", prefix);
    double hot = folded_weight(folded, "[lock hot_mutex]");

    assert_true(hot > 1e9);
    assert_true(hot > 0.9 * folded_weight(folded, "[lock "));
    assert_true(folded_weight(folded, ";contender;update_stock;") > hot);
    assert_near(folded_weight(folded, "[condition]") / 1e9, 16, 4);
}

static void a_contended_mutex_is_named_beside_idle_workers(void **state)
{
    (void)state;
    as_root_and_as_nobody(check_contention);
}

/* The thread has one stack, which holds `callers` and ends in `mark`. */
static void assert_waits(const char *folded, const char *callers, const char *mark)
{
    const char *line = strstr(folded, callers);

    require(line, "no %s in:\n%s", callers, folded);

    char *rest = xasprintf("%.*s", (int)strcspn(line, "\n"), line);

    assert_contains(rest, mark);
    assert_null(strstr(line + 1, callers));
    free(rest);
}

static const char *watch_asleep(const char *prefix, const char *scene, int threads)
{
    pid_t pid = spawn("%swaiter %s", prefix, scene);

    await_sleep(pid, "waiter", threads);

    const char *folded = shell_ok("%s" OFF_CPU "-p %d -d 0.3 -n 3", prefix, pid);

    spawn_end(pid);
    return folded;
}

static void need_own_memory(const char *prefix)
{
    if (*prefix && shell("grep -qs '[123]' /proc/sys/kernel/yama/ptrace_scope").status == 0)
        skip_because("kernel.yama.ptrace_scope keeps a user from their own processes");
}

static void check_deadlock(const char *prefix)
{
    need_own_memory(prefix);

    const char *folded = watch_asleep(prefix, "deadlock", 3);

    assert_waits(folded, ";forwards;take_both;", ";[lock second_mutex] ");
    assert_waits(folded, ";backwards;take_both;", ";[lock first_mutex] ");
    assert_true(folded_weight(folded, "[lock first_mutex]") > 0.8e9);
    assert_lacks(folded, "[truncated]");
}

static void a_deadlock_from_before_the_start_shows_both_mutexes(void **state)
{
    (void)state;
    as_root_and_as_nobody(check_deadlock);
}

static void assert_kinds(const char *folded)
{
    static const char *const waits[][2] = {
        {"reader;", ";[io]"},   {"poller;", ";[poll]"},          {"worker;", ";[condition]"},
        {"heap;", ";[lock 0x"}, {"table;", ";[lock table_lock"}, {"waiter;", ";[sleep]"},
    };

    for (size_t i = 0; i < LENGTH(waits); i++) {
        bool is_found = false;

        for (const char *line = folded; *line; line = strchr(line, '\n') + 1)
            is_found |= strncmp(line, waits[i][0], strlen(waits[i][0])) == 0 &&
                        memmem(line, strcspn(line, "\n"), waits[i][1], strlen(waits[i][1]));
        require(is_found, "%s has no %s in:\n%s", waits[i][0], waits[i][1], folded);
    }
}

static void each_wait_has_its_kind(void **state)
{
    (void)state;
    need_root();
    need_perf();

    const char *folded = shell_ok(OFF_CPU "-- waiter kinds 1");

    assert_kinds(folded);
    assert_true(folded_weight(folded, "reader;[truncated]") < 0.1 * folded_weight(folded, "[io]"));
    assert_kinds(watch_asleep("", "kinds", 6));
}

static void kinds_need_no_kernel_symbols(void **state)
{
    (void)state;
    need_root();
    need_perf();
    if (shell("unshare -m mount --bind /dev/null /proc/kallsyms").status != 0)
        skip_because("no mount namespace can be made");
    assert_kinds(shell_ok("unshare -m sh -c 'mount --bind /dev/null /proc/kallsyms && " OFF_CPU
                          "-- waiter kinds 0.5'"));
}

static void another_user_s_sleepers_say_what_is_needed(void **state)
{
    (void)state;
    need_root();
    need_perf();

    pid_t pid = spawn(AS_NOBODY "waiter deadlock");

    await_sleep(pid, "waiter", 3);

    struct output output =
        shell("setpriv --bounding-set -sys_ptrace " OFF_CPU "-p %d -d 0.3 -n 2", pid);

    spawn_end(pid);
    assert_contains(output.out, "forwards;[unknown];[wait] ");
    assert_contains(output.err, "CAP_SYS_PTRACE");
}

/* The waits with that mark, and the time on the run queue that followed them. */
static double weight_until_run(const char *folded, const char *mark)
{
    double weight = folded_weight(folded, mark);

    for (const char *line = folded; *line; line = strchr(line, '\n') + 1) {
        const char *end = memmem(line, strcspn(line, "\n"), mark, strlen(mark));
        char *queued = end ? xasprintf("%.*s;[preempted] ", (int)(end - line), line) : NULL;

        weight += queued ? folded_weight(folded, queued) : 0;
        free(queued);
    }
    return weight;
}

/* Each program has threads in that wait for about a second. */
static void assert_program_waits(const char *command, const char *mark)
{
    need_perf();

    const char *folded = shell_ok(OFF_CPU "-- %s", command);

    require(weight_until_run(folded, mark) > 0.3e9, "too little %s in:\n%s", mark, folded);
}

static void a_java_monitor_is_a_lock(void **state)
{
    (void)state;
    need_program("javac");
    shell_ok("javac -d . " LOCKS "Locks.java");
    assert_program_waits("java -XX:-UsePerfData Locks", ";[lock monitor] ");
}

static void python_s_locks_are_not_idle(void **state)
{
    (void)state;
    need_program("/usr/bin/python3");
    assert_program_waits("/usr/bin/python3 " LOCKS "locks.py", ";[lock GIL] ");
    assert_program_waits("/usr/bin/python3 " LOCKS "locks.py", ";[wait] ");
}

static void a_rust_rwlock_is_a_lock(void **state)
{
    (void)state;
    need_program("rustc");
    shell_ok("rustc -O -o locks " LOCKS "locks.rs");
    assert_program_waits("./locks", ";[lock rwlock] ");
}

TEST_MAIN(cmocka_unit_test(the_time_after_a_wake_up_is_the_run_queue_s),
          cmocka_unit_test(many_sleepers_are_all_there_or_said_to_be_missing),
          cmocka_unit_test(brief_calls_between_sleeps_are_no_long_run),
          cmocka_unit_test(a_busy_thread_is_not_blocked_while_records_are_lost),
          cmocka_unit_test(two_sleeps_get_their_shares),
          cmocka_unit_test(two_busy_threads_on_one_cpu_wait_for_each_other),
          cmocka_unit_test(a_contended_mutex_is_named_beside_idle_workers),
          cmocka_unit_test(a_deadlock_from_before_the_start_shows_both_mutexes),
          cmocka_unit_test(each_wait_has_its_kind), cmocka_unit_test(kinds_need_no_kernel_symbols),
          cmocka_unit_test(another_user_s_sleepers_say_what_is_needed),
          cmocka_unit_test(a_java_monitor_is_a_lock), cmocka_unit_test(python_s_locks_are_not_idle),
          cmocka_unit_test(a_rust_rwlock_is_a_lock))
