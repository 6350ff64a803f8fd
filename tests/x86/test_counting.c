/* pmutop reads the played values through the kernel's Intel and AMD drivers. */
#include "support/played.h"
#include "support/test.h"

#define JSON "pmutop -b --format json --call-graph none -d 60 "

static void check_overview(const char *user, int cpu)
{
    struct played_core core = played_core(cpu);
    const json_t *lines = json_lines(shell_ok("taskset -c %d %s" JSON "-- spin 0.5", cpu, user));

    assert_played(thread_metric(lines, "spin", "ipc"), core.ipc);
    assert_played(thread_metric(lines, "spin", "llc_mpki"),
                  PLAYED_CACHE_MISSES_PER_KILOCYCLE / core.ipc);
    assert_played(thread_metric(lines, "spin", "branch_miss_pct"),
                  100 * PLAYED_BRANCH_MISSES_PER_KILOCYCLE / PLAYED_BRANCHES_PER_KILOCYCLE);
}

static void the_overview_has_the_played_ratios(void **state)
{
    (void)state;
    check_overview("", 0);
}

/* On a hybrid, CPU 1 is an E-core. */
static void an_ordinary_user_gets_them_without_the_watchdog(void **state)
{
    (void)state;
    set_watchdog(false);
    check_overview(AS_NOBODY, 1);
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

static void cycle_samples_find_the_hot_function(void **state)
{
    (void)state;

    struct output output = shell("taskset -c 0 pmutop --format folded -F 200 -- spin 1");

    assert_lacks(output.err, "cpu-clock");
    require(folded_percent(output.out, ";main;outer;middle;hot") > 80, "%s", output.out);
}

TEST_MAIN(played_test(the_overview_has_the_played_ratios),
          played_test(an_ordinary_user_gets_them_without_the_watchdog),
          played_test(topdown_has_the_played_shares),
          played_test(cycle_samples_find_the_hot_function))
