/* From raw counts and times to readings. */
#include "collect/counters/counts_table.h"
#include "support/test.h"

#define SECOND UINT64_C(1000000000)

static struct plan plan;
static struct plan_counter counter;
static struct counts_table counts_table = {.plan = &plan};
static struct task task = {.tid = 7};

static int tear_down(void **state)
{
    (void)state;
    counts_table_clear(&counts_table);
    vec_free(&plan.natives);
    vec_free(&counter.terms);
    counter = (struct plan_counter){0};
    return 0;
}

static void add_term(int core, double weight)
{
    vec_push(&counter.terms, (struct plan_term){plan.natives.count, weight, PART_ADDS});
    vec_push(&plan.natives, (struct native){.core = core});
}

static struct count_cell *cells(void)
{
    return counts_table_account(&counts_table, &task, 0)->cells;
}

static void assert_reading(const struct account *cpu, uint64_t value, double coverage)
{
    struct reading reading =
        counts_table_reading(&plan, &counter, counts_table_account(&counts_table, &task, 0), cpu);

    assert_int_equal(reading.value, value);
    assert_near(reading.coverage, coverage, 1e-6);
}

static void never_running_is_missing_and_whole_is_exact(void **state)
{
    (void)state;
    add_term(0, 1);
    count_cell_add(cells(), 0, SECOND, 0, false);
    assert_reading(NULL, 0, 0);
    *cells() = (struct count_cell){.value = 123456789012345, .enabled_ns = 997, .running_ns = 997};
    assert_reading(NULL, 123456789012345, 1);
}

static void a_difference_is_never_negative(void **state)
{
    (void)state;
    add_term(0, 1);
    add_term(0, -1);
    count_cell_add(&cells()[0], 100, SECOND, SECOND / 2, false);
    count_cell_add(&cells()[1], 20, SECOND, SECOND / 4, false);
    assert_reading(NULL, 120, 0.25);
    cells()[1].value = 60;
    assert_reading(NULL, 0, 0.25);
}

/* 2a + 2b * c / d - e, where c was counted for half as long as the others. */
static void products_are_taken_of_rates(void **state)
{
    static const double weights[] = {2, 2, 1, 1, -1};
    static const uint64_t values[] = {1000, 1000, 5, 40, 300};

    (void)state;
    for (size_t i = 0; i < LENGTH(weights); i++)
        add_term(0, weights[i]);
    counter.terms.items[2].joins = PART_MULTIPLIES;
    counter.terms.items[3].joins = PART_DIVIDES;
    for (size_t i = 0; i < LENGTH(values); i++)
        count_cell_add(&cells()[i], values[i], SECOND, i == 2 ? SECOND / 2 : SECOND, false);
    assert_reading(NULL, 2200, 0.5);
    cells()[3].value = 0;
    assert_reading(NULL, 0, 0);
}

static void kinds_of_core_add_up_before_scaling(void **state)
{
    (void)state;
    add_term(0, 1);
    add_term(1, 1);
    count_cell_add(&cells()[0], 4900, SECOND, SECOND / 100 * 49, false);
    count_cell_add(&cells()[1], 10, SECOND, SECOND / 100, false);
    assert_reading(NULL, 9820, 0.5);
}

static void an_event_of_one_kind_of_core_is_not_scaled_for_the_other(void **state)
{
    (void)state;
    add_term(1, 1);
    counter.is_partial = true;
    count_cell_add(cells(), 10, SECOND, SECOND / 50, false);
    assert_reading(NULL, 10, 1);
}

static void on_a_multiplexed_cpu_a_thread_is_scaled_to_its_own_run_time(void **state)
{
    (void)state;
    add_term(0, 1);

    struct account *cpu = counts_table_account(&counts_table, NULL, 0);

    count_cell_add(cpu->cells, 900, SECOND, SECOND / 2, false);
    count_cell_add(cells(), 100, SECOND / 2, SECOND / 10, false);
    counts_table_account(&counts_table, &task, 0)->run_ns = SECOND / 4;
    assert_reading(cpu, 250, 0.4);
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

TEST_MAIN(TEST(never_running_is_missing_and_whole_is_exact), TEST(a_difference_is_never_negative),
          TEST(products_are_taken_of_rates), TEST(kinds_of_core_add_up_before_scaling),
          TEST(an_event_of_one_kind_of_core_is_not_scaled_for_the_other),
          TEST(on_a_multiplexed_cpu_a_thread_is_scaled_to_its_own_run_time))
