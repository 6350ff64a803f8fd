/* Merging and the memory budget, on seeded random stories. */
#include "base/clock.h"
#include "base/hash.h"
#include "model/budget.h"
#include "model/query/tables.h"
#include "support/test.h"
#include "support/told.h"

#include <stdio.h>

static void end(struct told *told, struct actor actor, uint64_t second)
{
    int64_t *values = builder_values(&told->story.builder, ENTITY_THREAD,
                                     story_thread(&told->story, actor), actor.cpu);

    values[THREAD_PREEMPTED_NS] = 0;
    values[THREAD_EXIT_NS] = (int64_t)(STORY_START_NS + (second + 1) * NS_PER_S);
}

/* Twenty processes that live for one second. Gives the milliseconds spent in "compile". */
static uint64_t churn(struct told *told, uint64_t second, uint64_t names)
{
    uint64_t total_ms = 0;

    for (uint64_t i = 0; i < 20; i++) {
        uint64_t dice = hash_pair(second, i);
        struct actor actor = {
            .comm = "cc1", .pid = (int)(100 + second * 20 + i), .cpu = (int)(dice % 4)};
        int ms = 1 + (int)(dice >> 8 & 15);
        char chain[80];

        snprintf(chain, sizeof chain, "main;compile;pass%u", (unsigned)((dice >> 16) % names));
        story_run(&told->story, actor, chain, ms);
        builder_count(
            &told->story.builder, ENTITY_THREAD, story_thread(&told->story, actor), actor.cpu,
            builder_counter(&told->story.builder, "cycles", false),
            (struct reading){.value = 3000 * (uint64_t)ms, .coverage = second % 2 ? 0 : 1});
        end(told, actor, second);
        total_ms += (uint64_t)ms;
    }
    told_flush(told);
    return total_ms;
}

static void check_totals(struct told *told, struct span span, uint64_t total_ms)
{
    struct scope scope = {&told->model, span, &told->focus};
    struct task_table names;
    struct cpu_table cpus;

    tasks_query(&names, &scope, BY_NAME);
    cpus_query(&cpus, &scope, BY_NODE);
    assert_int_equal(told_function(&scope, "compile").total.weight, total_ms * NS_PER_MS);
    assert_int_equal(names.rows.count, 1);
    assert_int_equal(names.rows.items[0].value[THREAD_RUN_NS], total_ms * NS_PER_MS);
    assert_int_equal(cpus.rows.items[0].value[CPU_BUSY_NS], total_ms * NS_PER_MS);

    struct total cycles =
        names.rows.items[0].totals[catalog_find_counter(&told->model.catalog, "cycles")];

    /* It is counted in every other second. */
    if (span_duration_ns(span) > NS_PER_S) {
        assert_near(cycles.value / (double)total_ms, 3000, 0.01);
        assert_near(cycles.coverage, 0.5, 0.05);
    }
    task_table_fini(&names);
    cpu_table_fini(&cpus);
}

static void merging_and_compacting_change_no_total(void **state)
{
    struct told *told = *state;
    uint64_t total_ms = 0;

    for (uint64_t second = 0; second < 50; second++)
        total_ms += churn(told, second, 30);
    model_set_baseline(&told->model, history_all(&told->model.history));
    check_totals(told, model_baseline(&told->model), total_ms);
    model_compact(&told->model);
    check_totals(told, model_baseline(&told->model), total_ms);
    total_ms += churn(told, 50, 30);
    check_totals(told, history_all(&told->model.history), total_ms);
}

static size_t model_bytes(const struct model *model)
{
    return model->history.bytes + catalog_bytes(&model->catalog);
}

static void a_whole_run_is_kept_in_bounded_memory(void **state)
{
    struct told *told = *state;
    uint64_t total_ms = 0;

    told->model.budget_bytes = 12 << 20;
    told->model.keeps_all = true;
    for (uint64_t second = 0; second < 10000; second++)
        total_ms += churn(told, second, 30);
    assert_true(told->model.catalog_epoch > 0);
    assert_in_range(model_bytes(&told->model), 0, 2 * told->model.budget_bytes);
    assert_int_equal(span_duration_ns(history_all(&told->model.history)), 10000 * NS_PER_S);
    check_totals(told, history_all(&told->model.history), total_ms);
}

static void ever_new_names_push_the_oldest_out(void **state)
{
    struct told *told = *state;
    uint64_t last_ms = 0;
    uint64_t held_ns = 0;

    told->model.budget_bytes = 24 << 20;
    for (uint64_t second = 0; second < 15000; second++) {
        last_ms = churn(told, second, UINT32_MAX);

        uint64_t now_held_ns = span_duration_ns(history_all(&told->model.history));

        assert_in_range(model_bytes(&told->model), 0, told->model.budget_bytes / 4 * 5);
        assert_true(now_held_ns >= held_ns / 2);
        held_ns = now_held_ns;
    }
    assert_true(span_start_ns(history_all(&told->model.history)) > STORY_START_NS);
    assert_int_equal(span_duration_ns(history_last(&told->model.history, 60)), 60 * NS_PER_S);
    check_totals(told, history_last(&told->model.history, 1), last_ms);
}

static void old_brief_threads_share_a_row_and_the_busiest_stays(void **state)
{
    struct told *told = *state;
    struct actor busiest = {.comm = "cc1", .pid = 7};
    uint64_t total_ms = 500;
    struct task_table threads;

    told->model.exit_limit = 400;
    story_run(&told->story, busiest, "main;compile", 500);
    end(told, busiest, 0);
    for (uint64_t second = 0; second < 300; second++)
        total_ms += churn(told, second, 30);

    struct scope scope = {&told->model, history_all(&told->model.history), &told->focus};

    assert_int_equal(scope.span.count, 300);
    check_totals(told, scope.span, total_ms);
    tasks_query(&threads, &scope, BY_THREAD);
    assert_in_range(threads.rows.count, 300, 401);
    assert_int_equal(told->model.catalog.threads.items[threads.rows.items[0].thread].tid, -1);
    assert_true(threads.rows.items[0].value[THREAD_BLOCKED_NS] == MISSING);
    assert_int_equal(told->model.catalog.threads.items[threads.rows.items[1].thread].tid, 7);
    task_table_fini(&threads);

    scope.span = history_last(&told->model.history, 10);
    tasks_query(&threads, &scope, BY_THREAD);
    assert_int_equal(threads.rows.count, 200);
    task_table_fini(&threads);
}

/* The clock steps an hour on after 100 seconds, and two back after 200. */
static int64_t step_in(uint64_t second)
{
    return (int64_t)(3600 * NS_PER_S) * (second < 100 ? 0 : second < 200 ? 1 : -1);
}

static void tell_step(struct told *told, int64_t step_ns)
{
    builder_health(&told->story.builder, HEALTH_CLOCK_STEP_NS, step_ns);
    told_flush(told);
}

static void check_steps(struct told *told)
{
    for (uint64_t second = 0; second < 20000; second++)
        tell_step(told, step_in(second));

    struct span all = history_all(&told->model.history);

    assert_true(interval_duration_ns(all.items[0]) > 8 * NS_PER_S);
    for (uint64_t second = 0; second < 300; second++) {
        uint64_t time_ns = STORY_START_NS + second * NS_PER_S + NS_PER_S / 2;

        assert_int_equal(span_wall_ns(all, time_ns), time_ns + (uint64_t)step_in(second));
    }
}

static void merging_keeps_wall_times(void **state)
{
    check_steps(*state);
}

static void merging_a_whole_run_keeps_wall_times(void **state)
{
    ((struct told *)*state)->model.keeps_all = true;
    check_steps(*state);
}

static void a_clock_that_always_steps_fills_no_memory(void **state)
{
    struct told *told = *state;

    for (int64_t second = 0; second < 6000; second++) {
        told->model.keeps_all = second >= 3000;
        tell_step(told, second * (int64_t)NS_PER_S);
        assert_in_range(told->model.history.intervals.count, 1, 2048);
    }
}

/* They part at the second frame, so each is new in nearly all its depth. */
static void run_deep(struct told *told, int number, int depth)
{
    static char chain[8 * STACK_DEPTH_LIMIT];
    char *end = chain + snprintf(chain, sizeof chain, "main;case%d", number);

    for (int frame = 3; frame < depth; frame++)
        end = stpcpy(end, ";descend");
    stpcpy(end, ";leaf");
    story_run(&told->story, (struct actor){.comm = "deep", .pid = 10}, chain, 1);
}

static void many_deep_stacks_are_shortened_and_said_to_be(void **state)
{
    struct told *told = *state;
    int64_t health[HEALTH_VALUE_COUNT];

    told->model.keeps_all = true;
    for (int number = 0; number < 4000; number++) {
        run_deep(told, number, 600);
        if (number == 99 || number % 1000 == 999)
            told_flush(told);
        if (number == 99)
            assert_null(told->model.notices[NOTICE_INPUT]);
    }
    /* One that the catalog has and one that is not deep stay whole, also after a compaction. */
    run_deep(told, 0, 600);
    run_deep(told, 5000, 128);
    told_flush(told);
    run_deep(told, 5001, 128);
    model_compact(&told->model);

    struct scope scope = told_flush(told);
    uint64_t shortened = told_function(&scope, MARK_TRUNCATED).total.count;

    span_health(scope.span, health);
    assert_int_equal(told_function(&scope, "leaf").self.count, 4003);
    assert_int_equal(told_function(&scope, "main").total.count, 4003 - shortened);
    assert_int_equal(told_function(&scope, "case0").total.count, 2);
    assert_int_equal(told_function(&scope, "case5000").total.count, 1);
    assert_int_equal(told_function(&scope, "case5001").total.count, 1);
    assert_int_equal(health[HEALTH_STACKS_TRUNCATED], shortened);
    assert_int_equal(health[HEALTH_STACKS_WHOLE], 4003 - shortened);
    assert_contains(told->model.notices[NOTICE_INPUT], "innermost 32");
    assert_in_range(model_bytes(&told->model), 0, told->model.budget_bytes / 3);
}

static void a_loop_of_waiting_stacks_is_damage(void **state)
{
    struct told *told = *state;

    for (int number = 0; number < 400; number++)
        run_deep(told, number, 600);

    struct update *update = story_flush(&told->story);
    struct stack loop = *vec_last(&update->stacks);

    loop.parent = loop.id;
    vec_push(&update->stacks, loop);
    assert_int_equal(model_apply(&told->model, update), -1);
    assert_contains(told->model.failure, "deeper than 4096");
}

TEST_MAIN(told_test(many_deep_stacks_are_shortened_and_said_to_be),
          told_test(a_loop_of_waiting_stacks_is_damage), told_test(merging_keeps_wall_times),
          told_test(merging_a_whole_run_keeps_wall_times),
          told_test(a_clock_that_always_steps_fills_no_memory),
          told_test(old_brief_threads_share_a_row_and_the_busiest_stays),
          told_test(merging_and_compacting_change_no_total),
          told_test(a_whole_run_is_kept_in_bounded_memory),
          told_test(ever_new_names_push_the_oldest_out))
