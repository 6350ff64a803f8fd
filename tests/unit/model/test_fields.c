/* The field table, and the merging and figures that follow from it. */
#include "model/query/screens.h"
#include "support/story.h"
#include "support/test.h"

#include <math.h>

static void every_row_is_whole(void **state)
{
    (void)state;
    for (enum entity entity = 0; entity < ENTITY_COUNT; entity++) {
        assert_true(entity_fields[entity].count > 0);
        assert_true(entity >= ENTITY_TABLE_COUNT || entity_fields[entity].count <= ROW_VALUES);
        vec_each (field, &entity_fields[entity]) {
            assert_int_equal(field->entity, entity);
            assert_true(field->over_time <= MERGE_MAX);
            assert_true(!field->title || field->key);
            assert_true(!field->gauge == !field->gauge_help);
            assert_true(!field->part_of == !field->other_part);
            assert_true(!field->per || field->per->entity == entity);
        }
    }
}

static void over_time_each_value_follows_its_rule(void **state)
{
    int64_t into[HEALTH_VALUE_COUNT] = {[HEALTH_LOST] = 2,
                                        [HEALTH_SAMPLE_HZ] = 999,
                                        [HEALTH_OWN_RSS_BYTES] = 7,
                                        [HEALTH_ACCOUNTING] = ACCOUNTING_PROC};
    const int64_t later[HEALTH_VALUE_COUNT] = {[HEALTH_LOST] = 3,
                                               [HEALTH_SAMPLE_HZ] = 99,
                                               [HEALTH_OWN_RSS_BYTES] = MISSING,
                                               [HEALTH_ACCOUNTING] = ACCOUNTING_ESTIMATED};

    (void)state;
    values_merge(ENTITY_HEALTH, into, later);
    assert_int_equal(into[HEALTH_LOST], 5);
    assert_int_equal(into[HEALTH_SAMPLE_HZ], 99);
    assert_int_equal(into[HEALTH_OWN_RSS_BYTES], 7);
    assert_int_equal(into[HEALTH_ACCOUNTING], ACCOUNTING_PROC);
}

static void a_group_lives_while_a_member_does(void **state)
{
    const int64_t dead[THREAD_VALUE_COUNT] = {
        [THREAD_RUN_NS] = 1, [THREAD_STATE] = 'D', [THREAD_EXIT_NS] = 50};
    const int64_t living[THREAD_VALUE_COUNT] = {
        [THREAD_RUN_NS] = 4, [THREAD_STATE] = 'S', [THREAD_EXIT_NS] = MISSING};
    int64_t group[THREAD_VALUE_COUNT];

    (void)state;
    values_clear(group, THREAD_VALUE_COUNT);
    values_join(ENTITY_THREAD, group, dead, true, true);
    assert_int_equal(group[THREAD_EXIT_NS], 50);
    values_join(ENTITY_THREAD, group, living, false, false);
    values_join(ENTITY_THREAD, group, dead, false, true);
    assert_true(group[THREAD_EXIT_NS] == MISSING);
    assert_int_equal(group[THREAD_STATE], 'S');
    assert_int_equal(group[THREAD_RUN_NS], 6);
}

static void a_sum_of_the_living_leaves_out_the_exited(void **state)
{
    int64_t sum = MISSING;

    (void)state;
    value_join(MERGE_SUM_LIVING, &sum, 100, true, true);
    assert_true(sum == MISSING);
    value_join(MERGE_SUM_LIVING, &sum, 3, false, false);
    value_join(MERGE_SUM_LIVING, &sum, 100, false, true);
    value_join(MERGE_SUM_LIVING, &sum, MISSING, false, false);
    value_join(MERGE_SUM_LIVING, &sum, 4, false, false);
    assert_int_equal(sum, 7);
}

static void user_and_system_add_up_to_busy(void **state)
{
    const int64_t cpu[CPU_VALUE_COUNT] = {[CPU_ONLINE_NS] = 1000,
                                          [CPU_BUSY_NS] = 400,
                                          [CPU_USER_NS] = 3,
                                          [CPU_SYSTEM_NS] = 1,
                                          [CPU_STEAL_NS] = MISSING};

    (void)state;
    assert_near(cpu_figure(cpu, CPU_USER_NS), 30, 1e-9);
    assert_near(cpu_figure(cpu, CPU_SYSTEM_NS), 10, 1e-9);
    assert_true(isnan(cpu_figure(cpu, CPU_STEAL_NS)));
}

static void the_machine_is_merged_and_reaches_formulas(void **state)
{
    struct metric metric = {0};
    struct story story;
    struct model model;
    struct task_table table;
    struct error error;

    (void)state;
    model_init(&model);
    story_init(&story, 1);
    for (int64_t bytes = 100; bytes <= 200; bytes += 100) {
        story_run(&story, (struct actor){.comm = "ann", .pid = 10}, "main", 1);
        builder_values(&story.builder, ENTITY_MACHINE, 0, CPU_UNKNOWN)[MACHINE_MEMORY_TOTAL_BYTES] =
            bytes;
        story_tell(&story, &model);
    }

    struct interval *merged = span_merge(history_all(&model.history));

    assert_int_equal(merged->machine[MACHINE_MEMORY_TOTAL_BYTES], 200);
    assert_int_equal(formula_parse(&metric.formula, "run_ns / memory_total_bytes", &error), 0);
    tasks_query(&table, &(struct scope){&model, history_all(&model.history), &(struct focus){0}},
                BY_THREAD);

    struct bound_metric bound = metric_bind(&metric, &model.catalog);
    struct row_values values = task_row_values(&table, table.rows.items);

    assert_near(metric_evaluate(&bound, &values).value, 2e6 / 200, 0);
    task_table_fini(&table);
    formula_fini(&metric.formula);
    interval_free(merged);
    story_fini(&story);
    model_fini(&model);
}

TEST_MAIN(cmocka_unit_test(every_row_is_whole),
          cmocka_unit_test(over_time_each_value_follows_its_rule),
          cmocka_unit_test(a_group_lives_while_a_member_does),
          cmocka_unit_test(a_sum_of_the_living_leaves_out_the_exited),
          cmocka_unit_test(user_and_system_add_up_to_busy),
          cmocka_unit_test(the_machine_is_merged_and_reaches_formulas))
