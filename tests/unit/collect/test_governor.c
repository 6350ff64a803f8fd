/* How the mode, the rate and the stack copy answer to the load. */
#include "base/clock.h"
#include "collect/live/sampling.h"
#include "support/test.h"

#define SECOND 10 /* windows */

static struct governor started(bool is_root, bool is_small)
{
    struct governor governor = {
        .may_watch_cpus = is_root, .has_switch_records = true, .is_target_small = is_small};

    governor_start(&governor);
    return governor;
}

static enum collect_mode after(struct governor *governor, int windows, struct load load)
{
    load.duration_ns = GOVERNOR_WINDOW_NS;
    while (windows--)
        governor_observe(governor, &load);
    return governor->mode;
}

static void a_small_target_gets_events_of_its_own(void **state)
{
    (void)state;
    assert_int_equal(started(true, true).mode, MODE_THREADS);
    assert_int_equal(started(true, false).mode, MODE_CPUS);
    assert_int_equal(started(false, false).mode, MODE_THREADS);
}

static void root_steps_down_to_a_timer_and_comes_all_the_way_back(void **state)
{
    struct governor governor = started(true, true);

    (void)state;
    assert_int_equal(after(&governor, 1, (struct load){.switches = 400000}), MODE_CPUS_TIMED);
    assert_int_equal(after(&governor, 9 * SECOND, (struct load){.switches = 25000}),
                     MODE_CPUS_TIMED);
    assert_int_equal(after(&governor, 2 * SECOND, (struct load){.switches = 100}), MODE_CPUS);
    assert_int_equal(after(&governor, 10 * SECOND, (struct load){.switches = 100}), MODE_THREADS);
}

static void others_ride_out_a_spike_and_then_step_down_to_bursts(void **state)
{
    struct governor governor = started(false, true);

    (void)state;
    assert_int_equal(after(&governor, 2, (struct load){.switches = 400000}), MODE_THREADS);
    assert_int_equal(after(&governor, 1, (struct load){.switches = 100}), MODE_THREADS);
    assert_int_equal(after(&governor, 3, (struct load){.switches = 20000}), MODE_BURSTS);
    assert_int_equal(after(&governor, 2 * SECOND, (struct load){.switches = 100}), MODE_THREADS);
}

static void in_a_gale_bursts_are_rare_and_nothing_stays_open(void **state)
{
    struct duty_cycle brisk = governor_duty_cycle(&(struct load){.switches = 20000}, NS_PER_S / 10);
    struct duty_cycle very_high_rate =
        governor_duty_cycle(&(struct load){.switches = 90000}, NS_PER_S / 10);

    (void)state;
    assert_true(brisk.period_ns == NS_PER_S / 10 && !brisk.closes_rings);
    assert_true(very_high_rate.period_ns > 2 * NS_PER_S && very_high_rate.closes_rings);
    assert_true(duty_cycle_share(very_high_rate) < duty_cycle_share(brisk) &&
                duty_cycle_share(brisk) <= 0.05);
}

static void many_cpus_share_one_readers_budget(void **state)
{
    struct governor governor = started(true, false);

    (void)state;
    assert_int_equal(after(&governor, SECOND, (struct load){.switches = 5000, .all_switches = 1e6}),
                     MODE_CPUS_TIMED);
}

static void waits_lower_the_budget(void **state)
{
    struct governor governor = started(true, false);

    (void)state;
    assert_int_equal(after(&governor, SECOND, (struct load){.switches = 20000}), MODE_CPUS);
    governor.wants_waits = true;
    assert_int_equal(after(&governor, SECOND, (struct load){.switches = 20000}), MODE_CPUS_TIMED);
}

static void a_target_that_keeps_forking_is_watched_from_the_cpus(void **state)
{
    struct governor governor = started(true, true);

    (void)state;
    assert_int_equal(after(&governor, SECOND, (struct load){.forks = 500}), MODE_CPUS);
    assert_int_equal(after(&governor, 20 * SECOND, (struct load){.forks = 500}), MODE_CPUS);
}

static void a_lone_threads_many_faults_are_counted_and_not_sampled(void **state)
{
    struct governor governor = started(false, true);

    (void)state;
    after(&governor, SECOND, (struct load){.faults = 100000, .forks = 20});
    assert_true(governor.samples_faults);
    after(&governor, SECOND, (struct load){.faults = 100000});
    assert_true(governor.samples_faults);
    after(&governor, SECOND, (struct load){.faults = 100000});
    assert_false(governor.samples_faults);
    after(&governor, 2 * SECOND, (struct load){.forks = 20});
    assert_true(governor.samples_faults);
    after(&governor, SECOND / 2, (struct load){.faults = 500000});
    assert_false(governor.samples_faults);
}

static struct sampling new_sampling(void)
{
    static const struct collect_config config;
    struct sampling sampling;
    struct error error;

    sampling_init(&sampling, &config, &(struct access){0}, 4 << 20, &error);
    sampling.kernel_hz = 100000;
    return sampling;
}

static void sample(struct sampling *sampling, int windows, size_t needed, struct load load)
{
    load.duration_ns = load.duration_ns ? load.duration_ns : GOVERNOR_WINDOW_NS;
    while (windows--) {
        for (int i = 0; i < 100; i++)
            sampling_note_stack(sampling, needed);
        sampling_observe(sampling, &load);
        sampling_fit_stack(sampling);
    }
}

static void the_rate_falls_while_we_cannot_keep_up(void **state)
{
    struct sampling sampling = new_sampling();

    (void)state;
    sample(&sampling, 1, 0,
           (struct load){.duration_ns = 3 * NS_PER_S, .samples = 50, .has_lost = true});
    sample(&sampling, 1, 0, (struct load){.samples = 999});
    assert_null(sampling_notice(&sampling));
    sample(&sampling, 5, 0, (struct load){.samples = 90000, .own_share = 0.9});
    assert_int_equal(sampling_hz(&sampling), 499);

    char *notice = sampling_notice(&sampling);

    assert_contains(notice, "499 Hz, not 999");
    free(notice);
    sample(&sampling, 10 * SECOND, 0, (struct load){.samples = 500});
    assert_int_equal(sampling_hz(&sampling), 999);
}

static void the_default_rate_falls_with_the_cpus(void **state)
{
    (void)state;
    assert_int_equal(sampling_default_hz(64), 999);
    assert_int_equal(sampling_default_hz(128), 499);
    assert_int_equal(sampling_default_hz(256), 249);
}

static void the_stack_copy_shrinks_slowly_and_grows_at_once(void **state)
{
    struct sampling sampling = new_sampling();

    (void)state;
    sample(&sampling, 2 * SECOND, 2000, (struct load){0});
    assert_int_equal(sampling.stack_bytes, 65528);
    sample(&sampling, 2 * SECOND, 2000, (struct load){0});
    assert_int_equal(sampling.stack_bytes, 16384);
    sample(&sampling, 1, 17000, (struct load){0});
    assert_int_equal(sampling.stack_bytes, 65528);
    sample(&sampling, 10 * SECOND, 20000, (struct load){0});
    assert_int_equal(sampling.stack_bytes, 65528);
    sample(&sampling, 3 * SECOND, 20000, (struct load){0});
    assert_int_equal(sampling.stack_bytes, 32768);
}

TEST_MAIN(cmocka_unit_test(a_small_target_gets_events_of_its_own),
          cmocka_unit_test(root_steps_down_to_a_timer_and_comes_all_the_way_back),
          cmocka_unit_test(others_ride_out_a_spike_and_then_step_down_to_bursts),
          cmocka_unit_test(in_a_gale_bursts_are_rare_and_nothing_stays_open),
          cmocka_unit_test(many_cpus_share_one_readers_budget),
          cmocka_unit_test(waits_lower_the_budget),
          cmocka_unit_test(a_target_that_keeps_forking_is_watched_from_the_cpus),
          cmocka_unit_test(a_lone_threads_many_faults_are_counted_and_not_sampled),
          cmocka_unit_test(the_rate_falls_while_we_cannot_keep_up),
          cmocka_unit_test(the_default_rate_falls_with_the_cpus),
          cmocka_unit_test(the_stack_copy_shrinks_slowly_and_grows_at_once))
