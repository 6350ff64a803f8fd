/* Figures that were measured for a part of the time, or in a part of a group. */
#include "base/clock.h"
#include "model/query/tables.h"
#include "support/test.h"
#include "support/told.h"

#include <math.h>

static const struct actor ann = {.comm = "job", .pid = 10, .parent_pid = 1};
static const struct actor bob = {.comm = "job", .pid = 20, .parent_pid = 1, .cpu = 1};
static const struct actor make = {.comm = "make", .pid = 1};

static int64_t *values_of(struct told *told, struct actor actor)
{
    return builder_values(&told->story.builder, ENTITY_THREAD, story_thread(&told->story, actor),
                          actor.cpu);
}

static void count(struct told *told, struct actor actor, uint64_t value)
{
    struct builder *builder = &told->story.builder;
    uint32_t counter = builder_counter(builder, "cycles", false);
    struct reading reading = {.value = value, .coverage = 1};

    builder_count(builder, ENTITY_THREAD, story_thread(&told->story, actor), actor.cpu, counter,
                  reading);
    builder_count(builder, ENTITY_CPU, 0, actor.cpu, counter, reading);
}

/* What a table has for a name or a tid. */
struct seen {
    struct total cycles;
    double preempted, blocked, rss;
    bool is_preempted_marked, is_blocked_marked, has_exited;
};

static struct seen see(struct told *told, struct span span, enum task_grouping grouping,
                       const char *name, int tid)
{
    const struct catalog *catalog = &told->model.catalog;
    struct task_table table;
    struct seen seen = {0};
    int found = 0;

    tasks_query(&table, &(struct scope){&told->model, span, &told->focus}, grouping);
    vec_each (row, &table.rows) {
        struct row_values values = task_row_values(&table, row);

        if (name ? strcmp(task_name(catalog, grouping, row), name) != 0
                 : catalog->threads.items[row->thread].tid != tid)
            continue;
        found++;
        seen = (struct seen){
            row->totals[catalog_find_counter(catalog, "cycles")],
            field_figure(&thread_fields[THREAD_PREEMPTED_NS], &values),
            field_figure(&thread_fields[THREAD_BLOCKED_NS], &values),
            field_figure(&process_fields[PROCESS_RSS_BYTES], &values),
            field_is_estimated(&thread_fields[THREAD_PREEMPTED_NS], &values),
            field_is_estimated(&thread_fields[THREAD_BLOCKED_NS], &values),
            row->value[THREAD_EXIT_NS] != MISSING,
        };
    }
    task_table_fini(&table);
    assert_int_equal(found, 1);
    return seen;
}

/* The history as it is, merged at once, and merged one interval at a time. */
static void each_way(struct told *told, void (*check)(struct told *told, struct span span))
{
    struct history *history = &told->model.history;

    check(told, history_all(history));
    model_set_baseline(&told->model, history_all(history));
    check(told, model_baseline(&told->model));
    while (history->intervals.count > 1)
        history_replace(history, 0, 2, span_merge((struct span){history->intervals.items, 2}));
    check(told, history_all(history));
}

static void check_scaled(struct told *told, struct span span)
{
    struct total thread = see(told, span, BY_THREAD, NULL, 10).cycles;
    struct cpu_table cpus;

    assert_near(thread.value, 8000, 1);
    assert_near(thread.coverage, 0.5, 1e-6);
    assert_true(isnan(see(told, span, BY_THREAD, NULL, 20).cycles.value));
    cpus_query(&cpus, &(struct scope){&told->model, span, &told->focus}, BY_CPU);

    struct total cpu =
        cpus.rows.items[0].totals[catalog_find_counter(&told->model.catalog, "cycles")];

    assert_near(cpu.value, 2000, 1);
    assert_near(cpu.coverage, 0.5, 1e-6);
    cpu_table_fini(&cpus);
}

static void a_counter_of_half_the_time_is_scaled_and_marked(void **state)
{
    struct told *told = *state;

    for (int second = 0; second < 4; second++) {
        struct actor moved = ann;

        moved.cpu = second == 3;
        story_run(&told->story, moved, "main", 100);
        story_run(&told->story, bob, "main", second < 2 ? 100 : 0);
        if (second >= 2) {
            count(told, moved, second == 2 ? 1000 : 3000);
            count(told, bob, 0); /* asleep, which says nothing of the time that it ran */
        }
        if (second == 3)
            count(told, (struct actor){.comm = "idle", .pid = 30}, 0);
        told_flush(told);
    }
    each_way(told, check_scaled);
}

static void check_gaps(struct told *told, struct span span)
{
    struct seen seen = see(told, span, BY_THREAD, NULL, 10);
    struct cpu_table cpus;

    assert_near(seen.preempted, 20, 1e-6);
    assert_near(seen.blocked, 30, 1e-6);
    assert_true(seen.is_preempted_marked && seen.is_blocked_marked);
    cpus_query(&cpus, &(struct scope){&told->model, span, &told->focus}, BY_CPU);

    struct row_values cpu = cpu_row_values(&cpus, cpus.rows.items);

    assert_near(field_figure(&cpu_fields[CPU_BUSY_NS], &cpu), 40, 1e-6);
    assert_true(field_is_estimated(&cpu_fields[CPU_BUSY_NS], &cpu));
    cpu_table_fini(&cpus);
}

static void a_time_that_one_interval_lacks_is_not_zero_there(void **state)
{
    struct told *told = *state;

    for (int second = 0; second < 4; second++) {
        story_run(&told->story, ann, "main", 400);
        values_of(told, ann)[THREAD_PREEMPTED_NS] = second ? 200 * NS_PER_MS : MISSING;

        struct update *update = story_flush(&told->story);

        if (!second)
            update->interval->tables[ENTITY_CPU].rows.items[0].value[CPU_BUSY_NS] = MISSING;
        assert_int_equal(model_apply(&told->model, update), 0);
    }
    assert_false(
        see(told, history_last(&told->model.history, 3), BY_THREAD, NULL, 10).is_blocked_marked);
    each_way(told, check_gaps);
}

static void a_groups_blocked_time_says_what_it_lacks(void **state)
{
    struct told *told = *state;

    story_run(&told->story, ann, "main", 100);
    story_run(&told->story, bob, "main", 700);
    values_of(told, bob)[THREAD_UNKNOWN_NS] = 300 * NS_PER_MS;

    struct span span = told_flush(told).span;
    struct seen group = see(told, span, BY_NAME, "job", 0);

    assert_true(isnan(see(told, span, BY_THREAD, NULL, 20).blocked));
    assert_near(group.blocked, 90, 1e-6);
    assert_true(group.is_blocked_marked && !group.is_preempted_marked);

    story_run(&told->story, ann, "main", 900);
    story_run(&told->story, bob, "main", 100);
    values_of(told, bob)[THREAD_PREEMPTED_NS] = MISSING;
    told_flush(told);
    assert_true(isnan(see(told, history_last(&told->model.history, 1), BY_NAME, "job", 0).blocked));
}

static void hold(struct told *told, struct actor actor, int64_t bytes)
{
    struct builder *builder = &told->story.builder;
    uint32_t process = 0;

    story_run(&told->story, actor, "main", 100);
    vec_each (thread, &builder->update->threads)
        if (thread->tid == actor.pid)
            process = thread->process;
    builder_values(builder, ENTITY_PROCESS, process, CPU_UNKNOWN)[PROCESS_RSS_BYTES] = bytes;
}

static void end(struct told *told, struct actor actor, uint64_t ms)
{
    story_run(&told->story, actor, "main", 100);
    values_of(told, actor)[THREAD_EXIT_NS] = (int64_t)(STORY_START_NS + ms * NS_PER_MS);
}

static void check_memory(struct told *told, struct span span)
{
    assert_near(see(told, span, BY_NAME, "job", 0).rss, 200, 0);
    assert_near(see(told, span, BY_NAME, "make", 0).rss, 1, 0);
    assert_near(see(told, span, BY_TREE, "make", 0).rss, 201, 0);
    assert_near(see(told, span, BY_CGROUP, "(unknown)", 0).rss, 201, 0);
    assert_near(see(told, span, BY_PROCESS, NULL, 10).rss, 30, 0);
    assert_near(see(told, span, BY_THREAD, NULL, 10).rss, 30, 0);
    assert_true(isnan(see(told, span, BY_TREE, NULL, 10).rss));
}

static void a_group_has_the_memory_of_the_living(void **state)
{
    struct told *told = *state;
    struct actor helper = bob;

    helper.tid = 21;
    hold(told, make, 1);
    hold(told, ann, 30);
    end(told, helper, 500); /* it comes before the living thread of its process */
    hold(told, bob, 200);
    told_flush(told);
    end(told, ann, 1500);
    told_flush(told);
    each_way(told, check_memory);
}

static void check_renamed(struct told *told, struct span span)
{
    assert_near(see(told, span, BY_NAME, "sh", 0).rss, 1, 0);
    assert_near(see(told, span, BY_NAME, "sh", 0).blocked, 95, 1e-6);
    assert_near(see(told, span, BY_NAME, "job", 0).rss, 200, 0);
    assert_near(see(told, span, BY_NAME, "job", 0).blocked, 65 + 90, 1e-6);
}

/* A child has its parent's name until the exec, and no row of that name says that it has gone. */
static void a_process_leaves_its_old_names_group(void **state)
{
    struct told *told = *state;

    hold(told, (struct actor){.comm = "sh", .pid = 1}, 1);
    hold(told, (struct actor){.comm = "sh", .pid = 10}, 30);
    hold(told, (struct actor){.comm = "sh", .pid = 20}, 200);
    told_flush(told);
    end(told, ann, 1500);
    story_run(&told->story, bob, "main", 100);
    told_flush(told);
    each_way(told, check_renamed);
    strcpy(told->focus.comm, "sh");
    assert_true(see(told, history_all(&told->model.history), BY_THREAD, NULL, 10).has_exited);
}

TEST_MAIN(told_test(a_counter_of_half_the_time_is_scaled_and_marked),
          told_test(a_time_that_one_interval_lacks_is_not_zero_there),
          told_test(a_groups_blocked_time_says_what_it_lacks),
          told_test(a_group_has_the_memory_of_the_living),
          told_test(a_process_leaves_its_old_names_group))
