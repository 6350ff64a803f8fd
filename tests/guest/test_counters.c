/* Counts on a real PMU driver, where each instruction is counted and takes four cycles. */
/* guest: --icount --cpus 1 */
#include "support/figures.h"
#include "support/test.h"

#include <stdio.h>

#define JSON "pmutop -b --format json "
#define PAIR "-e '{cycles:u,instructions:u}' "
#define TWO_LOOPS "-- sh -c 'loop 1e8 one & loop 2e8 two; wait'"
#define NAMED_PAIRS 6

static void check_loop(const json_t *lines, const char *comm, double rounds, double percent)
{
    double instructions = thread_counter(lines, comm, "instructions:u");

    assert_near(instructions, 2 * rounds, 2 * rounds * percent / 100);
    assert_near(instructions / thread_counter(lines, comm, "cycles:u"), 0.25, 0.001);
}

static void a_known_loop_is_read_exactly(void **state)
{
    (void)state;
    check_loop(json_lines(shell_ok(JSON PAIR "-- loop 2e8")), "loop", 2e8, 0.1);
    shell_ok("echo 2 >/proc/sys/kernel/perf_event_paranoid");
    check_loop(json_lines(shell_ok(AS_NOBODY JSON PAIR "-- loop 2e8")), "loop", 2e8, 0.1);
}

static void the_whole_machine_charges_each_loop_to_its_thread(void **state)
{
    (void)state;

    const json_t *lines = json_lines(shell_ok(JSON "-a " PAIR TWO_LOOPS));

    check_loop(lines, "one", 1e8, 0.2);
    check_loop(lines, "two", 2e8, 0.2);
}

/* They share their parent's counters until they are given their own. */
static void a_commands_children_are_told_apart(void **state)
{
    (void)state;

    const json_t *lines = json_lines(shell_ok(JSON PAIR TWO_LOOPS));

    check_loop(lines, "one", 1e8, 1);
    check_loop(lines, "two", 2e8, 1);
}

static void check_scaled(const json_t *lines, const char *comm, const char *name, double expected)
{
    const json_t *scaled = json_object_get(find_thread(last_line(lines), comm), "scaled");

    assert_near(thread_counter(lines, comm, name), expected, expected * 0.02);
    assert_near(json_number_value(json_object_get(scaled, name)), 0.4, 0.2);
}

static void check_fourteen(const char *rest, const char *comm, double rounds)
{
    char events[1024] = "cycles:u,instructions:u";
    char name[16];

    for (int i = 0, at = 23; i < NAMED_PAIRS; i++)
        at += snprintf(events + at, sizeof events - (size_t)at,
                       ",armv8_pmuv3/event=0x11,name=c%d/u,armv8_pmuv3/event=0x8,name=i%d/u", i, i);

    const json_t *lines = json_lines(shell_ok(JSON "-d 60 -e %s %s", events, rest));

    check_scaled(lines, comm, "cycles:u", 8 * rounds);
    check_scaled(lines, comm, "instructions:u", 2 * rounds);
    for (int i = 0; i < 2 * NAMED_PAIRS; i++) {
        snprintf(name, sizeof name, "%c%d", i % 2 ? 'i' : 'c', i / 2);
        check_scaled(lines, comm, name, (i % 2 ? 2 : 8) * rounds);
    }
}

static void fourteen_events_take_turns_on_seven_counters(void **state)
{
    (void)state;
    check_fourteen("-- loop 3e8", "loop", 3e8);
    check_fourteen("-a -- loop 3e8", "loop", 3e8);
}

static void a_group_too_large_is_split(void **state)
{
    (void)state;

    struct output output =
        shell(JSON "-e '{cycles:u,instructions:u,r11:u,r08:u,r11,r08,r11:k,r08:k}' -- loop 2e8");

    assert_near(thread_counter(json_lines(output.out), "loop", "r08:u"), 4e8, 4e8 * 0.02);
    assert_true(thread_counter(json_lines(output.out), "loop", "r08:k") > 0);
    assert_contains(output.err, "split");
}

/* The emulator opens this event and never counts it. */
static void a_dead_counter_is_flagged_and_sampling_falls_back(void **state)
{
    (void)state;

    struct output output = shell(JSON "-d 60 -e stalled-cycles-frontend,cycles -- loop 1e8");
    const json_t *lines = json_lines(output.out);
    const json_t *counters = json_object_get(find_thread(last_line(lines), "loop"), "counters");

    assert_true(json_is_null(json_object_get(counters, "stalled-cycles-frontend")));
    assert_contains(output.err, "stayed at zero");
    assert_true(lines_total(lines, "health.samples") > 100);
}

static void cycle_samples_give_whole_stacks(void **state)
{
    (void)state;

    struct output output = shell("pmutop --format folded -- spin 1");

    assert_lacks(output.err, "cpu-clock");
    assert_true(folded_percent(output.out, ";main;outer;middle;hot") > 95);
    assert_true(folded_percent(output.out, "[truncated]") < 0.5);
}

TEST_MAIN(cmocka_unit_test(a_known_loop_is_read_exactly),
          cmocka_unit_test(the_whole_machine_charges_each_loop_to_its_thread),
          cmocka_unit_test(a_commands_children_are_told_apart),
          cmocka_unit_test(fourteen_events_take_turns_on_seven_counters),
          cmocka_unit_test(a_group_too_large_is_split),
          cmocka_unit_test(a_dead_counter_is_flagged_and_sampling_falls_back),
          cmocka_unit_test(cycle_samples_give_whole_stacks))
