/* Under the sysctls and limits that shut a profiler out, in part or in whole. */
/* guest: --cpus 1 */
#include "support/figures.h"
#include "support/test.h"

#define JSON "pmutop --format json "

static void set(const char *name, int value)
{
    shell_ok("echo %d >/proc/sys/kernel/perf_event_%s", value, name);
}

static void above_level_2_there_is_still_proc(void **state)
{
    (void)state;
    for (int level = 3; level <= 4; level++) {
        set("paranoid", level);

        struct output shown = shell(AS_NOBODY JSON "-d 0.5 -- spin 1");
        struct output refused = shell(AS_NOBODY JSON "-e cycles -- true");
        const json_t *lines = json_lines(shown.out);

        assert_string_equal(accounting_of(last_line(lines)), "proc");
        assert_true(thread_seconds(lines, "spin") > 0.4);
        assert_contains(shown.err, level == 3 ? "paranoid is 3" : "paranoid is 4");
        assert_int_equal(refused.status, 1);
        assert_contains(refused.err, "sysctl kernel.perf_event_paranoid=");
    }
}

static void level_2_gives_ones_own_user_space(void **state)
{
    pid_t pid = spawn(AS_NOBODY "spin");

    (void)state;
    set("paranoid", 2);
    await_threads(pid, "spin", 1);

    struct output one = shell(AS_NOBODY "pmutop --format folded -n 1 -p %d", pid);
    struct output all = shell(AS_NOBODY "pmutop --format folded -n 1");

    spawn_end(pid);
    assert_contains(one.out, "main;outer;middle;hot");
    assert_contains(one.err, "user space only");
    assert_contains(all.out, "main;outer;middle;hot");
    assert_contains(all.err, "your own processes");
}

static void copies_share_the_locked_memory_or_name_it(void **state)
{
    pid_t pid = spawn(AS_NOBODY "throng 63 >/dev/null");

    (void)state;
    set("paranoid", 1);
    await_threads(pid, "throng", 65);

    struct output three = shell("ulimit -l 0; for i in 1 2 3; do " AS_NOBODY
                                "pmutop -g -F 99 --format folded -n 3 -p %d >$i.out 2>&1 & done; "
                                "wait; grep -L -e lone_worker -e perf_event_mlock_kb [123].out; "
                                "grep -l lone_worker [123].out >&2",
                                pid);

    set("mlock_kb", 4);

    struct output none = shell("ulimit -l 0; " AS_NOBODY JSON "-g -n 1 -p %d", pid);

    set("mlock_kb", 516);
    spawn_end(pid);
    assert_string_equal(three.out, "");
    assert_contains(three.err, ".out");
    assert_int_equal(none.status, 1);
    assert_contains(none.err, "perf_event_mlock_kb");
}

static void the_rate_is_clamped_to_the_kernels_limit(void **state)
{
    (void)state;
    set("max_sample_rate", 100);

    struct output output = shell(JSON "-F 999 -d 60 -- spin 1");
    const json_t *line = last_line(json_lines(output.out));

    assert_true(json_at(line, "health.sample_hz") == 100);
    assert_true(json_at(line, "health.samples") > 0);
    assert_contains(output.err, "perf_event_max_sample_rate");
}

TEST_MAIN(cmocka_unit_test(above_level_2_there_is_still_proc),
          cmocka_unit_test(level_2_gives_ones_own_user_space),
          cmocka_unit_test(copies_share_the_locked_memory_or_name_it),
          cmocka_unit_test(the_rate_is_clamped_to_the_kernels_limit))
