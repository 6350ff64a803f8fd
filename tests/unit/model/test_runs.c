/* Longest runs and stalls. */
#include "base/clock.h"
#include "support/test.h"
#include "support/told.h"

static const struct actor server = {.comm = "server", .pid = 10};

static void serve(struct story *story, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        story_run(story, server, "main;loop;dispatch;get;find", 1);
        story_run(story, server, "main;loop;flush", 2);
    }
}

static void a_rare_long_call_is_the_stall(void **state)
{
    struct told *told = *state;

    serve(&told->story, 140);
    for (int i = 0; i < 12; i++) {
        story_run(&told->story, server, "main;loop;dispatch;keys;scan;match", 6);
        story_run(&told->story, server, "main;loop;dispatch;keys;scan;find", 4);
    }
    serve(&told->story, 150);

    struct scope scope = told_flush(told);

    assert_int_equal(told_function(&scope, "keys").longest_run_ns, 120 * NS_PER_MS);
    assert_int_equal(told_function(&scope, "match").longest_run_ns, 6 * NS_PER_MS);
    assert_int_equal(told_function(&scope, "loop").longest_run_ns, 990 * NS_PER_MS);
    assert_true(told_function(&scope, "keys").is_stall);
    assert_int_equal(worst_stall_query(&scope).function, told_function(&scope, "keys").function);
    assert_false(told_function(&scope, "scan").is_stall);
    assert_false(told_function(&scope, "dispatch").is_stall);
    assert_false(told_function(&scope, "loop").is_stall);
}

static void phases_of_a_job_are_no_stalls(void **state)
{
    struct told *told = *state;

    story_run(&told->story, server, "main;parse", 300);
    story_run(&told->story, server, "main;optimise", 700);

    struct scope scope = told_flush(told);

    assert_int_equal(told_function(&scope, "parse").longest_run_ns, 300 * NS_PER_MS);
    assert_false(told_function(&scope, "parse").is_stall);
    assert_false(worst_stall_query(&scope).is_stall);
}

static void a_run_outlasts_callers_and_preemption_but_not_sleep(void **state)
{
    struct told *told = *state;
    struct interval *interval = builder_interval(&told->story.builder);

    story_run(&told->story, server, "main;first;hash", 20);
    story_run(&told->story, server, "main;second;deeper;hash", 20);
    story_run(&told->story, (struct actor){.comm = "rival", .pid = 11}, "rival", 30);
    story_run(&told->story, server, "main;first;hash", 20);
    vec_last(&interval->slices)->end = SLICE_BLOCKED;
    told->story.cpu_used_ns[0] += 10 * NS_PER_MS;
    story_run(&told->story, server, "main;first;hash", 20);

    struct scope scope = told_flush(told);

    assert_int_equal(told_function(&scope, "hash").longest_run_ns, 90 * NS_PER_MS);
}

static void a_run_across_two_intervals_is_seen_whole(void **state)
{
    struct told *told = *state;

    serve(&told->story, 320);
    story_run(&told->story, server, "main;loop;keys", 40);
    told_flush(told);
    story_run(&told->story, server, "main;loop;keys", 70);
    serve(&told->story, 310);

    struct scope scope = told_flush(told);

    scope.span = history_last(&told->model.history, 1);
    assert_int_equal(told_function(&scope, "keys").longest_run_ns, 110 * NS_PER_MS);
    model_set_baseline(&told->model, scope.span);
    scope.span = model_baseline(&told->model);
    assert_int_equal(told_function(&scope, "keys").longest_run_ns, MISSING);
}

/* Calls of `blip` that each get one sample, with pauses between them. */
static void blip(struct told *told, int count, int pause_ms, enum slice_end end)
{
    for (int i = 0; i < count; i++) {
        story_run(&told->story, server, "main;blip", 1);
        vec_last(&builder_interval(&told->story.builder)->slices)->end = (uint8_t)end;
        told->story.cpu_used_ns[0] += (uint64_t)pause_ms * NS_PER_MS;
    }
}

static struct scope flush_without_slices(struct told *told, int preempted_ms)
{
    struct builder *builder = &told->story.builder;

    builder_interval(builder)->slices.count = 0;
    builder_values(builder, ENTITY_THREAD, story_thread(&told->story, server),
                   0)[THREAD_PREEMPTED_NS] = preempted_ms * (int64_t)NS_PER_MS;
    return told_flush(told);
}

static void the_shortest_sleep_ends_a_run(void **state)
{
    struct told *told = *state;

    blip(told, 400, 1, SLICE_BLOCKED);
    story_run(&told->story, server, "main;blip", 3);

    struct scope scope = told_flush(told);

    assert_int_equal(told_function(&scope, "blip").longest_run_ns, 3 * NS_PER_MS);
}

static void without_slices_a_gap_is_not_taken_for_preemption(void **state)
{
    struct told *told = *state;

    blip(told, 90, 9, SLICE_BLOCKED);
    story_run(&told->story, server, "main;other", 50);

    struct scope scope = flush_without_slices(told, 100);

    assert_int_equal(told_function(&scope, "blip").longest_run_ns, MISSING);
    assert_int_equal(told_function(&scope, "other").longest_run_ns, 50 * NS_PER_MS);
    assert_false(told_function(&scope, "blip").is_stall);
}

static void nor_for_sleep(void **state)
{
    struct told *told = *state;

    story_run(&told->story, server, "main;blip", 5);
    blip(told, 50, 9, SLICE_PREEMPTED);

    struct scope scope = flush_without_slices(told, 450);

    assert_int_equal(told_function(&scope, "blip").longest_run_ns, MISSING);
}

static void a_thread_that_never_blocked_needs_no_slices(void **state)
{
    struct told *told = *state;

    blip(told, 100, 9, SLICE_PREEMPTED);

    struct scope scope = flush_without_slices(told, 900);

    assert_int_equal(told_function(&scope, "blip").longest_run_ns, 991 * NS_PER_MS);
}

static void slices_that_were_not_kept_prove_nothing(void **state)
{
    struct told *told = *state;
    struct interval *interval = builder_interval(&told->story.builder);

    blip(told, 90, 9, SLICE_PREEMPTED);
    interval->slices.items[1].end_ns = vec_last(&interval->slices)->end_ns;
    interval->slices.items[1].end = SLICE_LOST;
    interval->slices.items[1].thread = 0;
    interval->slices.count = 2;

    struct scope scope = told_flush(told);

    assert_int_equal(told_function(&scope, "blip").longest_run_ns, MISSING);
}

TEST_MAIN(told_test(the_shortest_sleep_ends_a_run),
          told_test(without_slices_a_gap_is_not_taken_for_preemption), told_test(nor_for_sleep),
          told_test(a_thread_that_never_blocked_needs_no_slices),
          told_test(slices_that_were_not_kept_prove_nothing),
          told_test(a_rare_long_call_is_the_stall), told_test(phases_of_a_job_are_no_stalls),
          told_test(a_run_outlasts_callers_and_preemption_but_not_sleep),
          told_test(a_run_across_two_intervals_is_seen_whole))
