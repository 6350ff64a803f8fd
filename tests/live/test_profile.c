/* Shares on a workload whose profile is known. */
#include "support/shell.h"
#include "support/test.h"

static void check_split(const char *prefix)
{
    const char *folded = shell_ok("%s pmutop -F 999 --format folded -- split 3", prefix);
    double samples = folded_weight(folded, "") / 1e6;

    assert_true(samples > 1000);
    assert_near(folded_percent(folded, ";main;sixty;work"), 60, sampling_tolerance(60, samples));
    assert_near(folded_percent(folded, ";main;thirty;work"), 30, sampling_tolerance(30, samples));
    assert_near(folded_percent(folded, ";main;ten;work"), 10, sampling_tolerance(10, samples));
}

static void three_callers_get_their_shares(void **state)
{
    (void)state;
    need_perf();
    check_split("");
}

TEST_MAIN(cmocka_unit_test(three_callers_get_their_shares))
