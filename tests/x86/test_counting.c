/* pmutop reads the played values through the kernel's Intel and AMD drivers. */
#include "support/played.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

#define JSON "pmutop -b --format json --call-graph none -d 60 "

static void assert_unmarked(const json_t *lines)
{
    const json_t *thread = busiest_thread(lines, "spin");

    require(!json_object_size(json_object_get(thread, "scaled")) &&
                !json_array_size(json_object_get(thread, "estimated")),
            "%s", json_dumps(thread, 0));
}

static void check_overview(const char *user, int cpu, const char *options)
{
    struct played_core core = played_core(cpu);
    const json_t *lines =
        json_lines(shell_ok("taskset -c %d %s" JSON "%s -- spin 1", cpu, user, options));

    assert_played(thread_metric(lines, "spin", "ipc"), core.ipc);
    /* The guest counts faults and interrupts as user cycles, and as the kernel's time. */
    assert_near(thread_metric(lines, "spin", "ghz"), core.ghz, (*user ? 0.25 : 0.1) * core.ghz);
    assert_played(thread_metric(lines, "spin", "llc_mpki"),
                  PLAYED_CACHE_MISSES_PER_KILOCYCLE / core.ipc);
    assert_played(thread_metric(lines, "spin", "branch_miss_pct"),
                  100 * PLAYED_BRANCH_MISSES_PER_KILOCYCLE / PLAYED_BRANCHES_PER_KILOCYCLE);
    assert_unmarked(lines);
}

/* On a hybrid, CPU 1 is an E-core. */
static void the_overview_is_exact_beside_the_watchdog(void **state)
{
    (void)state;
    check_overview("", 0, "");
    check_overview("", 1, "-C 0-1");
    check_overview(AS_NOBODY, 1, "");
}

static void and_without_it(void **state)
{
    (void)state;
    set_watchdog(false);
    check_overview(AS_NOBODY, 0, "");
}

static void topdown_has_the_played_shares(void **state)
{
    (void)state;
    if (!played_model()->has_topdown)
        skip_because("this CPU has no top-down events");
    for (int cpu = 0; cpu <= played_model()->is_hybrid; cpu++) {
        const json_t *lines =
            json_lines(shell_ok("taskset -c %d " JSON "--screen topdown -- spin 1", cpu));

        assert_played(thread_metric(lines, "spin", "retiring_pct"), PLAYED_RETIRING_PCT);
        assert_played(thread_metric(lines, "spin", "bad_speculation_pct"),
                      PLAYED_BAD_SPECULATION_PCT);
        assert_played(thread_metric(lines, "spin", "frontend_bound_pct"), PLAYED_FRONTEND_PCT);
        assert_played(thread_metric(lines, "spin", "backend_bound_pct"), PLAYED_BACKEND_PCT);
    }
}

/* Neither screen fits on Skylake, and top-down takes every counter on Zen 4. */
static void ratios_hold_for_threads_that_share_a_cpu(void **state)
{
    static const char run[] =
        "taskset -c 0 " JSON "-C 0 --screen %s -- sh -c 'spin 1 & spin 1 & spin 1; wait'";

    (void)state;
    need_model("skylake-vm zen4");

    const json_t *lines = json_lines(shell_ok(run, "topdown"));

    assert_near(thread_metric(lines, "spin", "backend_bound_pct"), PLAYED_BACKEND_PCT, 0.3);
    assert_near(thread_metric(lines, "spin", "frontend_bound_pct"), PLAYED_FRONTEND_PCT, 0.2);
    lines = json_lines(shell_ok(run, "cache"));
    assert_near(thread_metric(lines, "spin", "l1d_mpki"),
                PLAYED_OTHERS_PER_KILOCYCLE / played_core(0).ipc, 0.1);
    assert_near(thread_metric(lines, "spin", "l1i_mpki"),
                PLAYED_OTHERS_PER_KILOCYCLE / played_core(0).ipc, 0.1);
}

static void topdown_has_level_2(void **state)
{
    (void)state;
    need_model("sapphire-rapids");

    shell_ok("mkdir -p pmutop; printf '[screen two]\\nmetrics = memory_bound_pct fetch_latency_pct "
             "mispredict_slots_pct heavy_ops_pct\\n' >pmutop/two.ini");

    const json_t *lines =
        json_lines(shell_ok("XDG_CONFIG_HOME=$PWD " JSON "--screen two -- spin 0.5"));

    assert_played(thread_metric(lines, "spin", "heavy_ops_pct"), PLAYED_HEAVY_OPS_PCT);
    assert_played(thread_metric(lines, "spin", "mispredict_slots_pct"), PLAYED_MISPREDICTS_PCT);
    assert_played(thread_metric(lines, "spin", "fetch_latency_pct"), PLAYED_FETCH_LATENCY_PCT);
    assert_played(thread_metric(lines, "spin", "memory_bound_pct"), PLAYED_MEMORY_PCT);
    assert_unmarked(lines);
}

static void fixed_metrics_are_counted_under_slots(void **state)
{
    static const char *const lists[] = {"'{slots,topdown-retiring,topdown-be-bound}'",
                                        "topdown-retiring,topdown-be-bound -C 0"};

    (void)state;
    if (!played_model()->has_fixed_metrics)
        skip_because("this CPU has no fixed metrics");
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        const json_t *lines =
            json_lines(shell_ok("taskset -c 0 " JSON "-e %s -- spin 0.5", lists[i]));

        assert_played(thread_counter(lines, "spin", "topdown-retiring") /
                          thread_counter(lines, "spin", "topdown-be-bound"),
                      PLAYED_RETIRING_PCT / PLAYED_BACKEND_PCT);
        assert_true(lines_total(lines, "health.samples") > 0);
        assert_unmarked(lines);
    }
}

static void an_event_with_one_counter_is_counted_from_its_samples(void **state)
{
    (void)state;
    need_model("skylake-sp icelake-sp");

    bool has_slots = played_model()->has_fixed_metrics;
    const char *event = has_slots ? "slots" : "ref-cycles";
    struct output output = shell("taskset -c 0 " JSON "-e %s -c %d -- spin 1", event,
                                 has_slots ? 200000000 : 20000000);
    const json_t *lines = json_lines(output.out);
    double per_cycle = has_slots ? 5 : 0.5;

    assert_lacks(output.err, "watchdog");
    assert_near(thread_counter(lines, "spin", event) / thread_counter(lines, "spin", "cycles"),
                per_cycle, 0.2 * per_cycle);
    assert_contains(json_dumps(json_object_get(busiest_thread(lines, "spin"), "estimated"), 0),
                    event);
}

static void ipc_stays_where_the_screen_does_not_fit(void **state)
{
    (void)state;
    need_model("skylake-sp zen3");

    struct output output = shell(JSON "-e cycles:P -- spin 0.5");

    assert_played(thread_metric(json_lines(output.out), "spin", "ipc"), played_core(0).ipc);
    assert_contains(output.err, "left out");
}

/* dd spends nearly all of its time in the kernel, where this user's cycles are not counted. */
static void a_users_clock_is_not_over_the_kernels_time(void **state)
{
    (void)state;
    need_model("icelake-sp");

    struct output output =
        shell(AS_NOBODY
              "pmutop -b --format json -d 60 -- dd if=/dev/zero of=/dev/null bs=64k count=40000");
    const json_t *lines = json_lines(output.out);
    double ghz = thread_metric(lines, "dd", "ghz");

    require(isnan(ghz) || ghz > played_core(0).ghz / 3, "%g GHz", ghz);
    assert_true(lines_total(lines, "health.samples") > 0);
    assert_lacks(output.out, "[kernel]");
    assert_lacks(output.err, "kptr_restrict");
}

static void an_event_that_e_cores_lack_is_marked(void **state)
{
    (void)state;
    need_model("alder-lake");

    const json_t *lines = json_lines(
        shell_ok("taskset -c 0 " JSON
                 "--screen cache -- sh -c '(sleep 1; taskset -cp 1 $$ >/dev/null) & exec spin 2'"));
    const json_t *thread = busiest_thread(lines, "spin");

    require(json_object_get(json_object_get(thread, "scaled"), "l1d_misses") ||
                strstr(json_dumps(json_object_get(thread, "estimated"), 0), "l1d_misses"),
            "%s", json_dumps(thread, 0));
}

static void check_hot_function(const char *event)
{
    struct output output =
        shell("taskset -c 0 pmutop --format folded -F 200 -e %s -- spin 1", event);

    assert_lacks(output.err, "cpu-clock");
    require(folded_percent(output.out, ";main;outer;middle;hot") > 80, "%s%s", output.err,
            output.out);
}

static void cycle_samples_find_the_hot_function(void **state)
{
    (void)state;
    check_hot_function("cycles");
}

static void ibs_samples_with_privilege_and_says_why_not_without(void **state)
{
    (void)state;
    need_model("zen2 zen4");
    check_hot_function("cycles:pp");
    check_hot_function("ibs_op//");
    assert_contains(shell(AS_NOBODY JSON "-e cycles:pp -- true").err, "IBS");
}

TEST_MAIN(played_test(the_overview_is_exact_beside_the_watchdog), played_test(and_without_it),
          played_test(topdown_has_the_played_shares), played_test(topdown_has_level_2),
          played_test(ratios_hold_for_threads_that_share_a_cpu),
          played_test(fixed_metrics_are_counted_under_slots),
          played_test(an_event_with_one_counter_is_counted_from_its_samples),
          played_test(ipc_stays_where_the_screen_does_not_fit),
          played_test(a_users_clock_is_not_over_the_kernels_time),
          played_test(an_event_that_e_cores_lack_is_marked),
          played_test(cycle_samples_find_the_hot_function),
          played_test(ibs_samples_with_privilege_and_says_why_not_without))
