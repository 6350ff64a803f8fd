/* Births, new programs and ends, from records. */
#include "support/scene.h"
#include "support/test.h"

static const struct who make = {10, 10};
static const struct who child = {20, 20};

static struct scene *begin(void **state)
{
    struct scene *scene = *state;

    pipeline_switches(&scene->pipeline, SWITCHES_PER_TASK, scene->now_ns);
    scene_name(scene, make, "make");
    return scene;
}

static void run_ms(struct scene *scene, struct who who, double from, double to)
{
    scene_at_ms(scene, from);
    scene_in(scene, 0, who);
    scene_at_ms(scene, to);
    scene_out(scene, 0, who, false);
}

static const struct process *process_of(const struct scene *scene, const char *comm)
{
    return &scene->model.catalog.processes.items[scene_row(scene, comm)->process];
}

static const char *parent_name(const struct scene *scene, const struct process *process)
{
    const struct catalog *catalog = &scene->model.catalog;

    return catalog->processes.items[catalog_parent(catalog, process->id)].name;
}

static void a_child_has_its_parent_s_name_until_it_execs(void **state)
{
    struct scene *scene = begin(state);

    scene_fork(scene, make, child);
    run_ms(scene, child, 1, 3);
    scene_flush(scene);

    uint64_t key = scene_row(scene, "make")->key;

    scene_at_ms(scene, 4);
    scene_in(scene, 0, child);
    scene_exec(scene, child, 0, "cc1");
    scene_at_ms(scene, 9);
    scene_flush(scene);
    assert_int_equal(scene_row(scene, "cc1")->key, key);
    assert_string_equal(process_of(scene, "cc1")->name, "cc1");
    assert_string_equal(parent_name(scene, process_of(scene, "cc1")), "make");
}

static void a_reused_pid_is_another_process(void **state)
{
    struct scene *scene = begin(state);

    for (int i = 0; i < 2; i++) {
        scene_at_ms(scene, 1 + i * 10);
        scene_fork(scene, make, child);
        scene_in(scene, 0, child);
        scene_exec(scene, child, 0, i ? "second" : "first");
        scene_at_ms(scene, 3 + i * 15);
        scene_exit(scene, child, 0);
    }
    scene_flush(scene);
    assert_near(scene_ms(scene, "first", THREAD_RUN_NS), 2, 0);
    assert_near(scene_ms(scene, "second", THREAD_RUN_NS), 7, 0);
    assert_string_equal(process_of(scene, "first")->name, "first");
    assert_string_equal(process_of(scene, "second")->name, "second");
}

static void a_thread_that_execs_takes_over_the_process(void **state)
{
    struct scene *scene = begin(state);
    struct who helper = {10, 11};

    scene_fork(scene, make, helper);
    scene_name(scene, helper, "helper");
    scene_at_ms(scene, 10);
    scene_in(scene, 1, helper);
    scene_at_ms(scene, 20);
    scene_exit(scene, make, 0);
    scene_at_ms(scene, 30);
    scene_exec(scene, make, 1, "next");
    scene_at_ms(scene, 100);
    scene_flush(scene);
    assert_near(scene_ms(scene, "helper", THREAD_RUN_NS), 20, 0);
    assert_near(scene_ms(scene, "next", THREAD_RUN_NS), 70, 0);
    assert_int_equal(scene_row(scene, "next")->value[THREAD_EXIT_NS], MISSING);
    assert_ptr_equal(process_of(scene, "helper"), process_of(scene, "next"));
}

static void a_thread_that_no_record_names_goes_by_its_number(void **state)
{
    struct scene *scene = begin(state);

    run_ms(scene, (struct who){30, 31}, 1, 2);
    scene_flush(scene);
    assert_string_equal(process_of(scene, ":31")->name, ":30");
    assert_int_equal(scene_row(scene, ":31")->value[THREAD_PRIORITY], MISSING);
}

/* Each process starts the next and exits, so that all are ancestors of the last. */
static void what_has_ended_is_freed_and_the_tree_stays_whole(void **state)
{
    struct scene *scene = begin(state);
    const struct tasks *tasks = &scene->pipeline.tasks;
    struct who last = make;

    for (int i = 1; i <= 30000; i++) {
        struct who next = {100 + i, 100 + i};

        scene_fork(scene, last, next);
        scene_name(scene, next, "link");
        if (i > 1)
            scene_exit(scene, last, 0);
        run_ms(scene, next, i * 10, i * 10 + 1);
        last = next;
        if (i % 100 == 0) {
            scene_flush(scene);
            assert_in_range(tasks->all.count + tasks->processes.count, 2, 410);
        }
    }
    assert_true(scene->pipeline.builder.epoch > 1);

    const struct catalog *catalog = &scene->model.catalog;
    uint32_t root = scene_row(scene, "link")->process;

    while (catalog_parent(catalog, root))
        root = catalog_parent(catalog, root);
    assert_string_equal(catalog->processes.items[root].name, "make");
}

static void parents_that_name_each_other_form_no_loop(void **state)
{
    struct scene *scene = begin(state);
    struct record record = {.type = PERF_RECORD_FORK, .misc = PERF_RECORD_MISC_FORK_EXEC};

    for (int i = 0; i < 2; i++) {
        record.pid = record.tid = i ? 20 : 10;
        record.other.pid = record.other.tid = i ? 10 : 20;
        pipeline_record(&scene->pipeline, &record);
    }
    assert_non_null(tasks_find_process(&scene->pipeline.tasks, 10)->parent);
    assert_null(tasks_find_process(&scene->pipeline.tasks, 20)->parent);
}

static void health_that_was_measured_is_zero_and_the_rest_missing(void **state)
{
    struct scene *scene = begin(state);

    scene_at_ms(scene, 10);
    assert_int_equal(scene_flush(scene)->health[HEALTH_LOST], MISSING);
    scene_sample(scene, 0, make, false);
    scene_at_ms(scene, 20);

    const int64_t *health = scene_flush(scene)->health;

    assert_int_equal(health[HEALTH_LOST], 0);
    assert_int_equal(health[HEALTH_THROTTLES], 0);
    assert_int_equal(health[HEALTH_STACKS_TRUNCATED], MISSING);
    assert_int_equal(health[HEALTH_WAITS_NS], MISSING);
}

static void sample_times_past_the_limit_are_counted(void **state)
{
    struct scene *scene = begin(state);

    for (int i = 0; i < 70000; i++)
        scene_sample(scene, 0, make, false);
    scene_at_ms(scene, 10);

    const struct interval *interval = scene_flush(scene);

    assert_true(interval->health[HEALTH_TIMES_DROPPED] > 0);
    assert_int_equal(interval->sample_times.count + (size_t)interval->health[HEALTH_TIMES_DROPPED],
                     70000);
}

TEST_MAIN(scene_test(a_child_has_its_parent_s_name_until_it_execs),
          scene_test(a_reused_pid_is_another_process),
          scene_test(a_thread_that_execs_takes_over_the_process),
          scene_test(a_thread_that_no_record_names_goes_by_its_number),
          scene_test(what_has_ended_is_freed_and_the_tree_stays_whole),
          scene_test(parents_that_name_each_other_form_no_loop),
          scene_test(health_that_was_measured_is_zero_and_the_rest_missing),
          scene_test(sample_times_past_the_limit_are_counted))
