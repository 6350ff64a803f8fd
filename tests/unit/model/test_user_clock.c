/* Cycles that were counted in user space alone are over user time. */
#include "base/clock.h"
#include "model/query/screens.h"
#include "support/test.h"

#include <math.h>

/* Of a thread that ran for a second. */
static struct total ghz_of(double cycles, double user_cycles, int64_t user_ns)
{
    struct total totals[] = {{0}, {cycles, 1, false}, {user_cycles, 1, false}};
    int64_t values[ROW_VALUES] = {[THREAD_RUN_NS] = NS_PER_S,
                                  [THREAD_USER_NS] = user_ns,
                                  [THREAD_SYSTEM_NS] = (int64_t)NS_PER_S - user_ns};
    struct row_values row = {
        .of[ENTITY_THREAD] = values, .totals = totals, .counter_count = LENGTH(totals)};
    struct screens screens;
    struct model model;

    model_init(&model);
    screens_init(&screens);
    catalog_add_counter(&model.catalog, &(struct counter){.name = (char[]){"cycles"}});
    catalog_add_counter(&model.catalog, &(struct counter){.name = (char[]){"cycles:u"}});

    struct bound_metric bound = metric_bind(screens_find_metric(&screens, "ghz"), &model.catalog);
    struct total ghz = metric_evaluate(&bound, &row);

    screens_fini(&screens);
    model_fini(&model);
    return ghz;
}

static void the_kernels_time_counts_only_with_its_cycles(void **state)
{
    (void)state;
    assert_near(ghz_of(2e9, 5e8, NS_PER_S / 4).value, 2, 1e-9);
    assert_false(ghz_of(2e9, 5e8, NS_PER_S / 4).is_estimated);
    assert_near(ghz_of(5e8, 5e8, NS_PER_S / 4).value, 2, 1e-9);
    assert_true(ghz_of(5e8, 5e8, NS_PER_S / 4).is_estimated);
    assert_true(isnan(ghz_of(6e7, 6e7, 30 * NS_PER_MS).value));
}

TEST_MAIN(cmocka_unit_test(the_kernels_time_counts_only_with_its_cycles))
