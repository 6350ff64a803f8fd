/* The collector on PMUs and kernels that this machine does not have. */
#include "base/clock.h"
#include "collect/host/host.h"
#include "support/collected.h"
#include "support/fake_pmu.h"
#include "support/fake_sysfs.h"
#include "support/figures.h"
#include "support/test.h"

#include <math.h>

#define BIG 8
#define LITTLE 10
#define FOUR_EVENTS "{cycles,instructions,branches,branch-misses}"

static struct fake_pmu pmu;

static int set_up(void **state)
{
    struct cpu_set online;

    (void)state;
    host_online_cpus(&online);

    char *cpus = cpu_set_format(&online);

    fake_sysfs_begin(cpus);
    free(cpus);
    pmu = (struct fake_pmu){0};
    collected_set_up();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    collected_tear_down();
    fake_pmu_install(NULL);
    fake_sysfs_end();
    return 0;
}

static void begin(void)
{
    need_perf();
    fake_pmu_install(&pmu);
    collected_begin();
}

static void begin_with_one_pmu(void)
{
    fake_sysfs_pmu("cpu", PERF_TYPE_RAW, NULL);
    begin();
}

/* Every faked event counts nanoseconds. */
static void assert_counts_the_run(const char *name, double coverage)
{
    assert_near(total_of(name).value / total_of("task-clock").value, 1, 0.05);
    assert_near(total_of(name).coverage, coverage, 0.01);
}

static void software_only_leaves_it_alone(void **state)
{
    (void)state;
    config.is_software_only = true;
    begin_with_one_pmu();
    await_intervals(1);
    assert_sampled("cpu-clock");
    assert_true(isnan(total_of("cycles").value));
}

static void dead_counters_are_flagged_and_the_clock_takes_over(void **state)
{
    (void)state;
    pmu.is_dead = true;
    begin_with_one_pmu();
    await_intervals(2);
    assert_sampled("cpu-clock");
    assert_true(isnan(total_of("cycles").value));
    assert_notice(NOTICE_COUNTERS, "cycles, instructions");
    assert_notice(NOTICE_PMU, "does not count cycles");
}

static void a_pmu_that_cannot_sample_still_counts(void **state)
{
    (void)state;
    pmu.cannot_sample = true;
    begin_with_one_pmu();
    await_intervals(2);
    assert_sampled("cpu-clock");
    assert_counts_the_run("cycles", 1);
    assert_notice(NOTICE_PMU, "cannot sample");
}

static void each_interval_is_scaled_by_its_own_share(void **state)
{
    (void)state;
    pmu.running_percent[0] = 10;
    begin_with_one_pmu();
    await_intervals(2);
    assert_counts_the_run("cycles", 0.1);
    pmu.running_percent[0] = 90;
    await_intervals(2);
    assert_counts_the_run("cycles", 0.9);
}

static void a_group_that_never_ran_is_missing_and_then_split(void **state)
{
    (void)state;
    pmu.usable = 3;
    pmu.pinned_runs = true;
    config.events = FOUR_EVENTS;
    config.interval_ns = NS_PER_S;
    begin_with_one_pmu();
    await_intervals(1);
    assert_true(isnan(total_of("cycles").value));
    assert_notice(NOTICE_COUNTERS, "got no time on the PMU");
    await_intervals(2);
    assert_counts_the_run("cycles", 1);
    assert_counts_the_run("branch-misses", 1);
}

static void begin_hybrid(const char *big, const char *little)
{
    if (shell("taskset -c 0 true && taskset -c 1 true").status)
        skip_because("CPUs 0 and 1 are needed");
    fake_sysfs_pmu(big, BIG, "0");
    fake_sysfs_pmu(little, LITTLE, "1-8191");
    begin();
}

static void check_migrating_thread(const char *big, const char *little)
{
    pmu.running_percent[BIG] = 98;
    pmu.running_percent[LITTLE] = 2;
    begin_hybrid(big, little);
    await_intervals(2);
    assert_counts_the_run("cycles", 1);
    assert_sampled("cycles");
}

static void time_on_the_other_kind_of_core_is_not_scaled(void **state)
{
    (void)state;
    check_migrating_thread("cpu_core", "cpu_atom");
}

static void nor_is_it_under_arm_names(void **state)
{
    (void)state;
    check_migrating_thread("armv8_cortex_a76", "armv8_cortex_a55");
}

static void each_kind_of_core_has_its_own_group(void **state)
{
    (void)state;
    need_root();
    config.target.has_cpus = cpu_set_parse(&config.target.cpus, "0-1");
    begin_hybrid("cpu_core", "cpu_atom");
    for (int cpu = 0; cpu < 2; cpu++) {
        shell_ok("taskset -cp %d %d", cpu, spinner);
        await_intervals(2);
        assert_counts_the_run("instructions", 1);
        assert_sampled("cycles");
    }
    collected_end();
    for (int cpu = 0; cpu < 2; cpu++) {
        assert_int_equal(cpu_set_has(&pmu.counted[BIG], cpu), cpu == 0);
        assert_int_equal(cpu_set_has(&pmu.sampled[BIG], cpu), cpu == 0);
        assert_int_equal(cpu_set_has(&pmu.counted[LITTLE], cpu), cpu == 1);
        assert_int_equal(cpu_set_has(&pmu.sampled[LITTLE], cpu), cpu == 1);
    }
}

static void request_change_the_events_while_running(void **state)
{
    (void)state;
    begin_with_one_pmu();
    await_intervals(1);
    feed->request(
        feed, &(struct collect_request){.sampled_event = "task-clock",
                                        .screen_events = "{bus-cycles,ref-cycles},no-such-event"});
    await_intervals(3);
    assert_sampled("task-clock");
    assert_counts_the_run("ref-cycles", 1);
    assert_true(isnan(total_of("cache-misses").value));
    feed->request(feed, &(struct collect_request){.sampled_event = "cyclez"});
    await_intervals(3);
    assert_notice(NOTICE_REQUEST, "cyclez");
    assert_sampled("cycles");
}

static void a_cpu_that_comes_online_is_taken_up(void **state)
{
    (void)state;
    if (shell("taskset -cp 1 %d && taskset -c 0 true", spinner).status)
        skip_because("CPUs 0 and 1 are needed");
    fake_sysfs_online("0");
    begin_with_one_pmu();
    await_intervals(1);
    assert_int_equal(newest()->health[HEALTH_SAMPLES], 0);
    fake_sysfs_online("0-1");
    await_intervals(3);
    assert_sampled("cycles");
    assert_counts_the_run("cycles", 1);
}

static bool is_newer_than_4_3(const struct perf_event_attr *attr)
{
    return attr->write_backward || attr->namespaces || attr->ksymbol || attr->bpf_event ||
           attr->cgroup || attr->build_id || attr->inherit_thread || attr->sample_max_stack ||
           attr->read_format > 15 || attr->sample_type >= PERF_SAMPLE_PHYS_ADDR ||
           (attr->inherit && (attr->sample_type & PERF_SAMPLE_READ));
}

static bool is_newer_than_4_1(const struct perf_event_attr *attr)
{
    return attr->context_switch || is_newer_than_4_3(attr);
}

static bool is_newer_than_4_0(const struct perf_event_attr *attr)
{
    return attr->use_clockid;
}

static void linux_4_3_gives_everything(void **state)
{
    (void)state;
    pmu.is_too_new = is_newer_than_4_3;
    begin_with_one_pmu();
    await_intervals(2);
    assert_sampled("cycles");
    assert_counts_the_run("cycles", 1);
    assert_int_equal(newest()->health[HEALTH_ACCOUNTING], ACCOUNTING_EXACT);
}

static void linux_4_1_gives_estimates(void **state)
{
    (void)state;
    pmu.is_too_new = is_newer_than_4_1;
    begin_with_one_pmu();
    await_intervals(2);
    assert_sampled("cycles");
    assert_near(total_of("cycles").value / total_of("task-clock").value, 1, 0.25);
    assert_int_equal(newest()->health[HEALTH_ACCOUNTING], ACCOUNTING_ESTIMATED);
    assert_notice(NOTICE_ESTIMATED, "no switch records");
}

static void an_older_linux_leaves_proc(void **state)
{
    (void)state;
    pmu.is_too_new = is_newer_than_4_0;
    begin_with_one_pmu();
    await_intervals(1);
    assert_int_equal(newest()->health[HEALTH_ACCOUNTING], ACCOUNTING_PROC);
    assert_notice(NOTICE_NO_STACKS, "4.1");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

TEST_MAIN(TEST(software_only_leaves_it_alone),
          TEST(dead_counters_are_flagged_and_the_clock_takes_over),
          TEST(a_pmu_that_cannot_sample_still_counts),
          TEST(each_interval_is_scaled_by_its_own_share),

          TEST(a_group_that_never_ran_is_missing_and_then_split),
          TEST(time_on_the_other_kind_of_core_is_not_scaled), TEST(nor_is_it_under_arm_names),
          TEST(each_kind_of_core_has_its_own_group), TEST(request_change_the_events_while_running),
          TEST(a_cpu_that_comes_online_is_taken_up), TEST(linux_4_3_gives_everything),
          TEST(linux_4_1_gives_estimates), TEST(an_older_linux_leaves_proc))
