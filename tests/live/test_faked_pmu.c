/* The collector on PMUs and kernels that this machine does not have. */
#include "base/clock.h"
#include "collect/host/host.h"
#include "collect/live/collector.h"
#include "model/query/tables.h"
#include "support/fake_pmu.h"
#include "support/fake_sysfs.h"
#include "support/figures.h"
#include "support/test.h"

#include <math.h>
#include <poll.h>

#define BIG 8
#define LITTLE 10
#define FOUR_EVENTS "{cycles,instructions,branches,branch-misses}"

static struct fake_pmu pmu;
static struct collect_config config;
static struct model model;
static struct feed *feed;
static pid_t spinner;

static int set_up(void **state)
{
    struct cpu_set online;

    (void)state;
    host_online_cpus(&online);

    char *cpus = cpu_set_format(&online);

    fake_sysfs_begin(cpus);
    free(cpus);
    pmu = (struct fake_pmu){0};
    config = (struct collect_config){.interval_ns = 400 * NS_PER_MS};
    spinner = spawn("spin");
    await_threads(spinner, "spin", 1);
    vec_push(&config.target.pids.ids, spinner);
    model_init(&model);
    return 0;
}

static void take_update(void)
{
    struct update *update = feed->next(feed);

    if (update)
        assert_int_equal(model_apply(&model, update), 0);
    else
        poll(&(struct pollfd){.fd = feed->fd, .events = POLLIN}, 1, -1);
}

static void end(void)
{
    if (!feed)
        return;
    feed->finish(feed);
    while (!model.has_ended)
        take_update();
    feed->close(feed);
    feed = NULL;
}

static int tear_down(void **state)
{
    (void)state;
    end();
    spawn_end(spinner);
    model_fini(&model);
    vec_free(&config.target.pids.ids);
    fake_pmu_install(NULL);
    fake_sysfs_end();
    return 0;
}

static void begin(void)
{
    struct error error;

    need_perf();
    fake_pmu_install(&pmu);
    feed = collector_open(&config, &error);
    require(feed, "%s", error.text);
}

static void begin_with_one_pmu(void)
{
    fake_sysfs_pmu("cpu", PERF_TYPE_RAW, NULL);
    begin();
}

static void await_intervals(uint64_t count)
{
    for (uint64_t wanted = model.interval_total + count; model.interval_total < wanted;)
        take_update();
}

static const struct interval *newest(void)
{
    return history_last(&model.history, 1).items[0];
}

/* The spinner's, in the newest interval. */
static struct total total_of(const char *name)
{
    uint32_t counter = catalog_find_counter(&model.catalog, name);
    struct total total = {.value = NAN};
    struct task_table table;

    tasks_query(&table,
                &(struct scope){&model, history_last(&model.history, 1), &(struct focus){0}},
                BY_THREAD);
    vec_each (row, &table.rows)
        if (counter && model.catalog.threads.items[row->thread].tid == spinner)
            total = row->totals[counter];
    task_table_fini(&table);
    return total;
}

/* Every faked event counts nanoseconds. */
static void assert_counts_the_run(const char *name, double coverage)
{
    assert_near(total_of(name).value / total_of("task-clock").value, 1, 0.05);
    assert_near(total_of(name).coverage, coverage, 0.01);
}

static void assert_sampled(const char *name)
{
    assert_string_equal(model.catalog.counters.items[newest()->sampled_counter].name, name);
    assert_true(newest()->health[HEALTH_SAMPLES] > 0);
}

static void assert_notice(enum notice_topic topic, const char *part)
{
    require(model.notices[topic], "no notice says '%s'", part);
    assert_contains(model.notices[topic], part);
}

static void a_pmu_is_used_without_being_asked_for(void **state)
{
    (void)state;
    begin_with_one_pmu();
    await_intervals(2);
    assert_sampled("cycles");
    assert_counts_the_run("instructions", 1);
    assert_counts_the_run("cache-misses", 1);
    assert_counts_the_run("branch-misses", 1);
    assert_null(model.notices[NOTICE_PMU]);
    assert_null(model.notices[NOTICE_COUNTERS]);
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

static void a_group_that_would_never_run_is_split_at_once(void **state)
{
    (void)state;
    pmu.usable = 3;
    config.events = FOUR_EVENTS;
    begin_with_one_pmu();
    await_intervals(1);
    assert_counts_the_run("cycles", 1);
    assert_counts_the_run("branch-misses", 1);
    assert_notice(NOTICE_COUNTERS, "split");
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
    assert_notice(NOTICE_COUNTERS, "nmi_watchdog");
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
    end();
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

TEST_MAIN(TEST(a_pmu_is_used_without_being_asked_for), TEST(software_only_leaves_it_alone),
          TEST(dead_counters_are_flagged_and_the_clock_takes_over),
          TEST(a_pmu_that_cannot_sample_still_counts),
          TEST(each_interval_is_scaled_by_its_own_share),
          TEST(a_group_that_would_never_run_is_split_at_once),
          TEST(a_group_that_never_ran_is_missing_and_then_split),
          TEST(time_on_the_other_kind_of_core_is_not_scaled), TEST(nor_is_it_under_arm_names),
          TEST(each_kind_of_core_has_its_own_group), TEST(request_change_the_events_while_running),
          TEST(a_cpu_that_comes_online_is_taken_up), TEST(linux_4_3_gives_everything),
          TEST(linux_4_1_gives_estimates), TEST(an_older_linux_leaves_proc))
