/* Tables and profiles over known intervals. */
#include "base/clock.h"
#include "model/path.h"
#include "model/query/call_tree.h"
#include "model/query/compare.h"
#include "model/query/series.h"
#include "support/test.h"
#include "support/told.h"

#include <math.h>

static const struct actor server = {.comm = "server", .pid = 10};
static const struct actor worker = {.comm = "worker", .pid = 10, .tid = 11, .cpu = 1};

static uint64_t total_ms(const struct scope *scope, const char *name)
{
    return told_function(scope, name).total.weight / NS_PER_MS;
}

static uint64_t key_of(const struct scope *scope, const char *name)
{
    return told_function(scope, name).key;
}

static void a_recursive_function_counts_once(void **state)
{
    struct told *told = *state;
    struct profile profile;

    story_run(&told->story, server, "main;walk;visit;walk;walk", 300);
    story_run(&told->story, server, "main;rest", 100);

    struct scope scope = told_flush(told);

    assert_int_equal(total_ms(&scope, "walk"), 300);
    profile_query(&profile, &scope);

    uint32_t walk = catalog_find_function(profile.catalog, key_of(&scope, "walk"));
    struct call_tree callers = {.profile = &profile, .function = walk, .is_inverted = true};
    struct call_tree callees = {.profile = &profile, .function = walk};

    call_tree_init(&callers);
    call_tree_init(&callees);
    assert_int_equal(callers.nodes.items[0].total.weight, 300 * NS_PER_MS);
    assert_string_equal(call_function(&callers, call_heaviest_child(&callers, 0))->name, "main");
    assert_int_equal(callees.nodes.items[0].total.weight, 300 * NS_PER_MS);
    assert_string_equal(call_function(&callees, call_heaviest_child(&callees, 0))->name, "visit");
    profile_fini(&profile);
    call_tree_fini(&callers);
    call_tree_fini(&callees);
}

static void shares_follow_periods_and_not_counts(void **state)
{
    struct told *told = *state;
    struct story *story = &told->story;

    story_run(story, server, "main;steady", 900);
    builder_sample(&story->builder,
                   &(struct sample){.thread = story_thread(story, worker),
                                    .stack = story_stack(story, "main;wake"),
                                    .counter = 1,
                                    .count = 9000,
                                    .weight = 100 * NS_PER_MS},
                   0);

    struct scope scope = told_flush(told);

    assert_int_equal(total_ms(&scope, "wake"), 100);
    assert_int_equal(total_ms(&scope, "main"), 1000);
}

static void a_focus_narrows_by_cpu_text_and_function(void **state)
{
    struct told *told = *state;

    story_run(&told->story, server, "main;parse;copy", 200);
    story_run(&told->story, worker, "main;reply;copy", 500);

    struct scope scope = told_flush(told);
    uint64_t parse = key_of(&scope, "parse");

    told->focus = (struct focus){.has_cpus = true};
    cpu_set_add(&told->focus.cpus, 1);
    assert_int_equal(total_ms(&scope, "copy"), 500);
    told->focus = (struct focus){.filter = "WORK"};
    assert_int_equal(total_ms(&scope, "copy"), 500);
    told->focus = (struct focus){.function_key = parse};
    assert_int_equal(total_ms(&scope, "copy"), 200);
}

static void kernel_frames_fold_by_how_the_kernel_was_entered(void **state)
{
    struct told *told = *state;

    story_run(&told->story, server, "main;write;do_syscall_64_[k];tcp_sendmsg_[k]", 100);
    story_run(&told->story, server, "main;write;tcp_push_[k]", 50);
    story_run(&told->story, server, "main;write;do_syscall_64_[k];asm_exc_page_fault_[k]", 25);
    story_run(&told->story, server, "main;touch;handle_mm_fault_[k];clear_page_[k]", 30);
    story_run(&told->story, server, "main;asm_sysvec_apic_timer_interrupt_[k]", 7);
    story_run(&told->story, worker, "kthread_[k];flush_[k]", 9);

    struct scope scope = told_flush(told);

    told->focus.folds_kernel = true;
    assert_int_equal(total_ms(&scope, "[kernel]"), 175);
    assert_int_equal(total_ms(&scope, "[kernel fault]"), 30);
    assert_int_equal(total_ms(&scope, "[kernel interrupt]"), 7);
    assert_int_equal(total_ms(&scope, "flush"), 9);
    told->focus = (struct focus){.function_key = key_of(&scope, "[kernel]")};
    assert_int_equal(total_ms(&scope, "tcp_push"), 50);
    assert_int_equal(total_ms(&scope, "clear_page"), 0);
}

static void idle_waits_fold_and_python_replaces_native(void **state)
{
    struct told *told = *state;
    struct actor script = {.comm = "python3", .pid = 20, .cpu = 2};

    story_run(&told->story, server, "main;work", 100);
    story_run(&told->story, script, "main;eval", 400);
    story_sample(&told->story, script, LAYER_PYTHON, "handle@app.py", 400);
    story_sample(&told->story, server, LAYER_WAIT, "main;take;[lock table]", 200);
    story_sample(&told->story, worker, LAYER_WAIT, "main;park;[condition]", 900);

    struct scope scope = told_flush(told);

    assert_int_equal(total_ms(&scope, "main"), 500);
    told->focus.frames = FRAMES_BY_PROCESS;
    assert_int_equal(total_ms(&scope, "main"), 100);
    assert_int_equal(total_ms(&scope, "handle"), 400);
    told->focus = (struct focus){.weighting = WEIGH_OFF_CPU, .folds_idle_waits = true};
    assert_int_equal(total_ms(&scope, MARK_IDLE_WAITS), 900);
    assert_int_equal(total_ms(&scope, "main"), 200);
    told->focus = (struct focus){.weighting = WEIGH_WALL};
    assert_int_equal(total_ms(&scope, "main"), 1600);
}

static void a_frame_is_named_when_its_name_arrives(void **state)
{
    struct told *told = *state;
    struct file file = {.key = 77, .path = "/opt/big"};
    struct builder *builder = &told->story.builder;

    builder_sample(
        builder,
        &(struct sample){.thread = story_thread(&told->story, server),
                         .stack = builder_stack(builder, &(struct place){.file = &file}, 1),
                         .counter = (uint8_t)builder_counter(builder, "cpu-clock", true),
                         .count = 1,
                         .weight = NS_PER_MS},
        0);

    struct scope scope = told_flush(told);

    assert_int_equal(total_ms(&scope, "[loading big]"), 1);
    assert_false(catalog_has_names(&told->model.catalog, scope.span.items[0]));
    for (int i = 0; i < 2; i++) {
        vec_push(
            &builder->update->names,
            (struct frame_name){.file_key = 77, .function = xstrdup(i ? "better\n" : "first")});
        scope = told_flush(told);
        assert_true(catalog_has_names(&told->model.catalog, scope.span.items[0]));
        assert_int_equal(total_ms(&scope, i ? "better?" : "first"), 1);
    }
}

static void a_stripped_function_is_told_by_its_named_caller(void **state)
{
    struct told *told = *state;
    struct task_table table;

    story_run(&told->story, server, "main;deflate@libz;libz+0x10@libz;libz+0x20@libz", 30);
    story_run(&told->story, server, "main;deflate@libz;libz+0x10@libz", 30);
    story_run(&told->story, server, "main;send", 40);

    struct scope scope = told_flush(told);

    vec_each (function, &told->model.catalog.functions)
        function->lacks_symbol = strchr(function->name, '+') != NULL;
    tasks_query(&table, &scope, BY_THREAD);
    tasks_find_hot_functions(&table, &scope);
    assert_int_equal(table.rows.items[0].hot_function, told_function(&scope, "deflate").function);
    task_table_fini(&table);
}

static void a_trace_of_kernel_time_needs_no_names(void **state)
{
    struct told *told = *state;

    told->focus.folds_kernel = true;
    story_run(&told->story, server, "main", 990);
    story_run(&told->story, server, "main;tick_[k]", 10);

    struct scope scope = told_flush(told);

    assert_false(scope_shows_kernel(&scope));
    story_run(&told->story, server, "main;write;vfs_write_[k]", 100);
    scope = told_flush(told);
    assert_true(scope_shows_kernel(&scope));
}

static void a_tree_holds_its_descendants(void **state)
{
    struct told *told = *state;
    struct task_table table;

    story_run(&told->story, (struct actor){.comm = "make", .pid = 5}, "main", 10);
    story_thread(&told->story, (struct actor){.comm = "gcc", .pid = 6, .parent_pid = 5});
    story_run(&told->story, (struct actor){.comm = "cc1", .pid = 7, .parent_pid = 6}, "main;parse",
              600);

    struct scope scope = told_flush(told);

    tasks_query(&table, &scope, BY_TREE);
    tasks_find_hot_functions(&table, &scope);
    assert_int_equal(table.rows.count, 3);
    assert_int_equal(table.rows.items[0].value[THREAD_RUN_NS], 610 * NS_PER_MS);
    assert_int_equal(table.rows.items[1].value[THREAD_RUN_NS], 600 * NS_PER_MS);
    assert_int_equal(table.rows.items[2].value[THREAD_RUN_NS], 600 * NS_PER_MS);
    assert_int_equal(table.rows.items[0].hot_function, told_function(&scope, "parse").function);
    focus_on_task(&told->focus, &told->model.catalog, BY_TREE, &table.rows.items[1]);
    assert_int_equal(total_ms(&scope, "main"), 600);
    task_table_fini(&table);
}

static void a_counter_absent_for_half_the_time_is_scaled_and_marked(void **state)
{
    struct told *told = *state;
    struct builder *builder = &told->story.builder;
    struct task_table table;

    story_run(&told->story, server, "main", 500);
    story_run(&told->story, worker, "main", 100);
    told_flush(told);
    story_run(&told->story, server, "main", 500);
    builder_count(builder, ENTITY_THREAD, story_thread(&told->story, server), 0,
                  builder_counter(builder, "cycles", false), (struct reading){1000, 1, false});

    struct scope scope = told_flush(told);
    uint32_t cycles = catalog_find_counter(&told->model.catalog, "cycles");
    float load[4];

    tasks_query(&table, &scope, BY_THREAD);
    assert_near(table.rows.items[0].totals[cycles].value, 2000, 0);
    assert_near(table.rows.items[0].totals[cycles].coverage, 0.5, 0);
    assert_true(isnan(table.rows.items[1].totals[cycles].value));
    assert_int_equal(table.rows.items[1].value[THREAD_BLOCKED_NS], 1900 * NS_PER_MS);
    series_of_tasks(&scope, BY_THREAD, &table.rows.items[1].key, 1, LENGTH(load), load);
    assert_near(load[1], 10, 1e-3);
    assert_near(load[2], 0, 0);
    task_table_fini(&table);
}

static void change_is_told_from_noise_across_a_restart(void **state)
{
    struct told *told = *state;
    struct actor restarted = {.comm = "server", .pid = 99};
    struct profile old;
    struct profile new;
    struct chain_pairs changes;
    struct task_table table;

    story_run(&told->story, server, "main;same", 500);
    story_run(&told->story, server, "main;grows", 100);
    story_run(&told->story, server, "main;goes", 200);
    model_set_baseline(&told->model, told_flush(told).span);
    story_run(&told->story, restarted, "main@v2;same@v2", 490);
    story_run(&told->story, restarted, "main@v2;grows@v2", 300);
    story_run(&told->story, restarted, "main@v2;comes@v2", 10);

    struct scope scope = told_flush(told);

    scope.span = history_last(&told->model.history, 1);
    tasks_query(&table, &scope, BY_THREAD);
    told->focus.thread_key = table.rows.items[0].key;

    struct focus then = focus_for_baseline(&scope);

    profile_query(&old, &(struct scope){&told->model, model_baseline(&told->model), &then});
    profile_query(&new, &scope);
    chains_compare(&changes, &old, &new, 0);
    assert_int_equal(changes.rows.count, 4);

    const struct chain_pair *rows = changes.rows.items;
    struct change same = change_between(&old, rows[0].old_sum, &new, rows[0].new_sum);
    struct change grows = change_between(&old, rows[1].old_sum, &new, rows[1].new_sum);

    assert_false(same.share_differs || same.rate_differs);
    assert_true(grows.share_differs && grows.rate_differs);
    assert_string_equal(profile_function(&old, rows[3].old_node)->name, "goes");
    assert_int_equal(chain_match(&rows[3]), MATCH_OLD_ONLY);
    assert_int_equal(chain_match(&rows[2]), MATCH_NEW_ONLY);
    vec_free(&changes.rows);
    profile_fini(&old);
    profile_fini(&new);
    task_table_fini(&table);
}

static void a_damaged_update_ends_the_model(void **state)
{
    struct told *told = *state;

    story_run(&told->story, server, "main", 1);

    struct update *update = story_flush(&told->story);

    update->interval->samples.items[0].stack = 99;
    told->model.input = "run.pmutop";
    assert_int_equal(model_apply(&told->model, update), -1);
    assert_contains(told->model.failure, "run.pmutop is damaged");
    assert_contains(told->model.failure, "never defined");
    assert_int_equal(told->model.history.intervals.count, 0);
}

TEST_MAIN(told_test(a_recursive_function_counts_once),
          told_test(shares_follow_periods_and_not_counts),
          told_test(a_focus_narrows_by_cpu_text_and_function),
          told_test(kernel_frames_fold_by_how_the_kernel_was_entered),
          told_test(idle_waits_fold_and_python_replaces_native),
          told_test(a_frame_is_named_when_its_name_arrives),
          told_test(a_tree_holds_its_descendants),
          told_test(a_stripped_function_is_told_by_its_named_caller),
          told_test(a_trace_of_kernel_time_needs_no_names),
          told_test(a_counter_absent_for_half_the_time_is_scaled_and_marked),
          told_test(change_is_told_from_noise_across_a_restart),
          told_test(a_damaged_update_ends_the_model))
