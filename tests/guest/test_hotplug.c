/* CPUs that go offline and return. */
/* guest: --cpus 4 */
#include "support/figures.h"
#include "support/test.h"

#define JSON "pmutop --format json -F 99 -d 1 "
#define CPU1 "/sys/devices/system/cpu/cpu1/online"

static void assert_spins_on(const json_t *line, int cpu)
{
    require(find_cpu(line, cpu) && find_thread(line, "spin"), "CPU %d or its thread is missing",
            cpu);
    assert_true(json_at(find_cpu(line, cpu), "busy_pct") > 80);
    assert_true(json_at(find_thread(line, "spin"), "counters.cycles") > 0);
    assert_true(json_at(line, "health.samples") > 0);
}

/* Moves a spinner from CPU 3 to CPU 1 after the first interval and `change`. */
static const json_t *watch_move(const char *target, const char *change)
{
    return json_lines(shell_ok("taskset -c 3 spin & pid=$!; sleep 0.5; " JSON "-n 5 %s | "
                               "(read -r l; echo \"$l\"; %s; taskset -cp 1 $pid >/dev/null; cat); "
                               "kill $pid",
                               target, change));
}

static void a_cpu_that_was_offline_at_the_start_is_taken_up(void **state)
{
    static const char *const targets[] = {"-a", "-p $pid"};

    (void)state;
    for (size_t i = 0; i < LENGTH(targets); i++) {
        shell_ok("echo 0 >" CPU1);

        const json_t *lines = watch_move(targets[i], "echo 1 >" CPU1);

        assert_spins_on(json_array_get(lines, 0), 3);
        assert_spins_on(last_line(lines), 1);
    }
}

static void counting_resumes_after_a_moment_offline(void **state)
{
    (void)state;

    const json_t *lines = watch_move("-a", "echo 0 >" CPU1 "; echo 1 >" CPU1);

    assert_spins_on(last_line(lines), 1);
    assert_true(json_at(find_cpu(last_line(lines), 1), "counters.cycles") > 0);
}

static void an_offline_cpu_cannot_be_the_only_one_chosen(void **state)
{
    (void)state;

    struct output output =
        shell("echo 0 >" CPU1 "; " JSON "-C 1 -n 1; s=$?; echo 1 >" CPU1 "; exit $s");

    assert_int_equal(output.status, 2);
    assert_contains(output.err, "CPU 1 is offline");
    assert_contains(output.err, "0,2-3");
}

TEST_MAIN(cmocka_unit_test(a_cpu_that_was_offline_at_the_start_is_taken_up),
          cmocka_unit_test(counting_resumes_after_a_moment_offline),
          cmocka_unit_test(an_offline_cpu_cannot_be_the_only_one_chosen))
