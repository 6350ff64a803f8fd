/* CPUs that go offline and return. */
/* guest: --cpus 4 */
#include "support/figures.h"
#include "support/test.h"

#define JSON "pmutop --format json -F 99 -d 1 "
#define CPU1 "/sys/devices/system/cpu/cpu1/online"

/* The interval in which the thread ran most shows it counted, sampled, and on that CPU. */
static void assert_ran_on(const json_t *lines, const char *comm, int cpu)
{
    const json_t *best = NULL;
    const json_t *line;
    double most = 0;
    size_t i;

    json_array_foreach (lines, i, line) {
        const json_t *thread = find_thread(line, comm);
        double seconds = thread ? json_at(thread, "cpu_pct") * json_at(line, "duration_s") : 0;

        best = seconds > most ? line : best;
        most = seconds > most ? seconds : most;
    }
    require(best && find_cpu(best, cpu), "'%s' or CPU %d is missing", comm, cpu);
    assert_true(json_at(find_cpu(best, cpu), "busy_pct") >
                json_at(find_thread(best, comm), "cpu_pct") / 2);
    assert_true(json_at(find_thread(best, comm), "counters.cycles") > 0);
    assert_true(json_at(best, "health.samples") > 0);
}

/*
 * Loads CPU 3, makes the change, and loads CPU 1. A busy CPU holds up the emulator's others, so
 * there is no load while events are being opened.
 */
static void check_change(const char *target, const char *change)
{
    const json_t *lines = json_lines(
        shell_ok("rm -f out; " JSON "%s -o out -- sh -c 'taskset -c 3 loop 2e8 before; %s; "
                 "n=$(wc -l <out); until [ $(wc -l <out) -gt $((n + 2)) ]; do sleep 0.5; done; "
                 "taskset -c 1 loop 2e8 after' && cat out",
                 target, change));

    assert_ran_on(lines, "before", 3);
    assert_ran_on(lines, "after", 1);
}

static void a_cpu_that_was_offline_at_the_start_is_taken_up(void **state)
{
    (void)state;
    shell_ok("echo 0 >" CPU1);
    check_change("-a", "echo 1 >" CPU1);
    shell_ok("echo 0 >" CPU1);
    check_change("", "echo 1 >" CPU1);
}

static void counting_resumes_after_a_moment_offline(void **state)
{
    (void)state;
    check_change("-a", "echo 0 >" CPU1 "; echo 1 >" CPU1);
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
