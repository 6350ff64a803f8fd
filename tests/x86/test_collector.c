/* Sampling and counting go on through changes, beside rivals, and on a PMU without interrupts. */
#include "base/clock.h"
#include "support/collected.h"
#include "support/played.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>

#define OVERVIEW "{instructions,cycles,cache-misses},{branch-misses,branches}"

static int set_up(void **state)
{
    played_set_up(state);
    collected_set_up();
    config.frequency_hz = 200;
    shell_ok("taskset -cp 0 %d", spinner);
    return 0;
}

static int tear_down(void **state)
{
    collected_tear_down();
    return played_tear_down(state);
}

/* Returns at the first interval that has the screen's `counter`. */
static void change_screen(const char *events, const char *counter)
{
    struct collect_request request = {0};

    snprintf(request.screen_events, sizeof request.screen_events, "%s", events);
    feed->request(feed, &request);
    for (int tries = 0; tries < 20 && isnan(total_of(counter).value); tries++)
        await_intervals(1);
}

static void watch_whole_cpus(void)
{
    config.target.has_cpus = cpu_set_parse(&config.target.cpus, "0-1");
}

static void assert_exact(const char *name, double per_kilocycle)
{
    assert_played(1000 * total_of(name).value / total_of("cycles").value, per_kilocycle);
    assert_near(total_of(name).coverage, 1, 0);
    assert_false(total_of(name).is_estimated);
}

static void precise_cycles_survive_a_new_screen_and_event(void **state)
{
    (void)state;
    config.events = "cycles:P";
    collected_begin();
    await_intervals(1);
    change_screen("{cycles,branches}", "branches");
    await_intervals(1);
    assert_sampled("cycles:P");
    assert_exact("branches", PLAYED_BRANCHES_PER_KILOCYCLE);
    feed->request(feed, &(struct collect_request){.sampled_event = "instructions"});
    for (int tries = 0; tries < 20 && isnan(total_of("instructions").value); tries++)
        await_intervals(1);
    await_intervals(1);
    assert_sampled("instructions");
}

/* Only one counter has ref-cycles, and an event on a whole CPU comes before one on a thread. */
static void the_sampled_event_returns_after_a_rival(void **state)
{
    (void)state;
    if (played_model()->is_amd || played_model()->is_hybrid)
        skip_because("needs an event that fits one counter");
    config.events = "ref-cycles";
    collected_begin();
    await_intervals(1);

    pid_t rival = spawn("perf stat -a -e ref-cycles:D -o /dev/null sleep 60");

    for (int tries = 0; tries < 50 && !model.notices[NOTICE_SCOPE]; tries++)
        await_intervals(1);
    assert_notice(NOTICE_SCOPE, "another profiler");
    spawn_end(rival);
    await_intervals(2);
    for (int tries = 0; tries < 10 && !newest()->health[HEALTH_SAMPLES]; tries++)
        await_intervals(1);
    assert_sampled("ref-cycles");
}

static void without_interrupts_the_clock_is_sampled(void **state)
{
    (void)state;
    shell_ok("echo 0 >" PLAYED_INTERRUPTS);
    collected_begin();
    for (int tries = 0; tries < 10 && !model.notices[NOTICE_PMU]; tries++)
        await_intervals(1);
    await_intervals(1);
    assert_sampled("cpu-clock");

    assert_notice(NOTICE_PMU, "never interrupts");
}

static void a_screen_that_fits_at_launch_fits_later(void **state)
{
    (void)state;
    watch_whole_cpus();
    config.interval_ns = NS_PER_S;
    snprintf(config.request.screen_events, sizeof config.request.screen_events, "cycles");
    collected_begin();
    await_intervals(1);
    assert_sampled("cycles");
    change_screen(OVERVIEW, "branches");
    /* Here the change takes most of that interval, which leaves some 30 ms to scale from. */
    assert_true(total_of("cycles").coverage < 1);
    assert_near(total_of("cycles").value / total_of("task-clock").value, played_core(0).ghz, 0.8);
    await_intervals(1);
    assert_exact("branches", PLAYED_BRANCHES_PER_KILOCYCLE);
    assert_exact("cache-misses", PLAYED_CACHE_MISSES_PER_KILOCYCLE);
    assert_null(model.notices[NOTICE_COUNTERS]);
    assert_true(newest()->health[HEALTH_SAMPLES] > 0);
}

/* On a hybrid, CPU 1 is an E-core. */
static void a_group_that_would_never_run_is_split_at_once(void **state)
{
    (void)state;
    shell_ok("taskset -cp 1 %d", spinner);
    config.events = "{cycles,r11,r12,r13,r14,r15,r16,r17,r18}";
    collected_begin();
    await_intervals(1);
    assert_notice(NOTICE_COUNTERS, "split");
    assert_true(total_of("r11").value > 0);
    assert_true(total_of("r18").value > 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

TEST_MAIN(TEST(precise_cycles_survive_a_new_screen_and_event),
          TEST(the_sampled_event_returns_after_a_rival),
          TEST(without_interrupts_the_clock_is_sampled),
          TEST(a_screen_that_fits_at_launch_fits_later),
          TEST(a_group_that_would_never_run_is_split_at_once))
