/* Running and preempted time, and slices, from switch records. */
#include "base/clock.h"
#include "base/hash.h"
#include "support/scene.h"
#include "support/test.h"

static const struct who idle = {0, 0};
static const struct who ann = {10, 10};
static const struct who bob = {10, 11};

static struct scene *begin(void **state, enum switches mode)
{
    struct scene *scene = *state;

    pipeline_switches(&scene->pipeline, mode, scene->now_ns);
    scene_name(scene, ann, "ann");
    scene_name(scene, bob, "bob");
    return scene;
}

/* Such as "ann 0-100 p", with how it ended: blocked, preempted, exited, continues, lost. */
static void assert_slices(const struct scene *scene, const struct interval *interval,
                          const char *expected)
{
    char *text = xstrdup("");

    vec_each (slice, &interval->slices) {
        const char *comm = scene->model.catalog.threads.items[slice->thread].comm;
        char *longer =
            xasprintf("%s%s%s %d-%d %c", text, *text ? ", " : "", slice->thread ? comm : "-",
                      (int)((slice->start_ns - SCENE_START_NS) / NS_PER_MS),
                      (int)((slice->end_ns - SCENE_START_NS) / NS_PER_MS), "bpecl"[slice->end]);

        free(text);
        text = longer;
    }
    assert_string_equal(text, expected);
    free(text);
}

static void time_splits_into_running_preempted_and_blocked(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);

    scene_at_ms(scene, 100);
    scene_switch(scene, 0, ann, bob, true);
    scene_at_ms(scene, 400);
    scene_switch(scene, 0, bob, ann, false);
    scene_at_ms(scene, 600);
    scene_switch(scene, 0, ann, idle, false);
    scene_at_ms(scene, 1000);

    const struct interval *interval = scene_flush(scene);

    assert_near(scene_ms(scene, "ann", THREAD_RUN_NS), 300, 0);
    assert_near(scene_ms(scene, "ann", THREAD_PREEMPTED_NS), 300, 0);
    assert_int_equal(scene_row(scene, "ann")->value[THREAD_BLOCKED_NS], 400 * NS_PER_MS);
    assert_int_equal(scene_row(scene, "ann")->value[THREAD_STATE], 'S');
    assert_near(scene_ms(scene, "bob", THREAD_PREEMPTED_NS), 0, 0);
    assert_int_equal(interval->tables[ENTITY_CPU].rows.items[0].value[CPU_BUSY_NS],
                     600 * NS_PER_MS);
    assert_slices(scene, interval, "ann 0-100 p, bob 100-400 b, ann 400-600 b, idle 600-1000 c");
}

static void open_slices_and_waits_count_in_each_interval(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);

    scene_at_ms(scene, 900);
    scene_switch(scene, 0, ann, bob, true);
    for (int second = 1; second <= 3; second++) {
        scene_at_ms(scene, second * 1000);
        scene_flush(scene);
        assert_near(scene_ms(scene, "bob", THREAD_RUN_NS), second == 1 ? 100 : 1000, 0);
        assert_near(scene_ms(scene, "ann", THREAD_PREEMPTED_NS), second == 1 ? 100 : 1000, 0);
        assert_int_equal(scene_row(scene, "ann")->value[THREAD_STATE], 'R');
    }
}

static void a_thread_that_never_switches_is_found_by_a_sample(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);

    scene->pipeline.samples_follow_time = true;
    for (int i = 1; i <= 4; i++) {
        scene_at_ms(scene, i * 200);
        scene_sample(scene, 3, ann, i == 4);
    }
    scene_at_ms(scene, 1000);
    scene_flush(scene);
    assert_near(scene_ms(scene, "ann", THREAD_RUN_NS), 1000, 0);
    assert_near(scene_ms(scene, "ann", THREAD_SYSTEM_NS), 250, 0);
    assert_int_equal(scene_row(scene, "ann")->cpu, 3);
}

static void an_exiting_thread_keeps_its_last_slice_and_sample(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);
    struct who nameless = {10, -1};

    scene_at_ms(scene, 10);
    scene_switch(scene, 0, idle, bob, true);
    scene_at_ms(scene, 11);
    scene_exit(scene, bob, 0);
    scene_at_ms(scene, 15);
    scene_sample(scene, 0, nameless, true);
    scene_at_ms(scene, 20);
    scene_switch(scene, 0, nameless, idle, false);
    scene_at_ms(scene, 30);

    const struct interval *interval = scene_flush(scene);

    assert_slices(scene, interval, "idle 0-10 p, bob 10-20 e, idle 20-30 c");
    assert_int_equal(interval->samples.items[0].thread, scene_row(scene, "bob")->thread);
    assert_int_equal(scene_row(scene, "bob")->value[THREAD_EXIT_NS],
                     SCENE_START_NS + 11 * NS_PER_MS);
}

static void each_cpu_has_its_own_idle_thread(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);

    scene_at_ms(scene, 10);
    scene_switch(scene, 0, idle, ann, true);
    scene_switch(scene, 1, idle, bob, true);
    scene_flush(scene);
    assert_int_equal(scene->table.rows.count, 2);
    vec_each (row, &scene->table.rows)
        assert_int_equal(scene->model.catalog.threads.items[row->thread].kind, THREAD_KIND_IDLE);
}

static void lost_records_leave_a_gap_that_no_thread_is_charged_for(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);

    scene_at_ms(scene, 100);
    scene_switch(scene, 0, ann, bob, true);
    scene_at_ms(scene, 700);
    scene_lose(scene, 0);
    scene_at_ms(scene, 800);
    scene_switch(scene, 0, bob, idle, false);
    scene_at_ms(scene, 1000);

    const struct interval *interval = scene_flush(scene);

    assert_slices(scene, interval, "ann 0-100 p, - 100-700 l, bob 700-800 b, idle 800-1000 c");
    assert_near(scene_ms(scene, "[unattributed]", THREAD_RUN_NS), 600, 0);
    assert_near(scene_ms(scene, "ann", THREAD_PREEMPTED_NS), 0, 0);
    assert_int_equal(interval->health[HEALTH_LOST], 5);
}

static void slices_past_the_limit_become_one_gap(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);

    scene->pipeline.sched.slices.limit = 2;
    for (int i = 1; i <= 10; i++) {
        scene_at_ms(scene, i * 10);
        scene_switch(scene, 0, i % 2 ? ann : bob, i % 2 ? bob : ann, true);
    }
    assert_slices(scene, scene_flush(scene), "ann 0-10 p, bob 10-20 p, - 20-100 l");
    assert_near(scene_ms(scene, "bob", THREAD_RUN_NS), 50, 0);
}

static void a_thread_s_own_records_give_the_same_split(void **state)
{
    struct scene *scene = begin(state, SWITCHES_PER_TASK);

    scene_at_ms(scene, 100);
    scene_out(scene, 0, ann, true);
    scene_at_ms(scene, 400);
    scene_in(scene, 1, ann);
    scene_at_ms(scene, 500);
    scene_in(scene, 0, bob);
    scene_at_ms(scene, 600);
    scene_exit(scene, bob, 0);
    scene_at_ms(scene, 1000);
    assert_slices(scene, scene_flush(scene), "ann 0-100 p, bob 500-600 e, ann 400-1000 c");
    assert_near(scene_ms(scene, "ann", THREAD_RUN_NS), 700, 0);
    assert_near(scene_ms(scene, "ann", THREAD_PREEMPTED_NS), 300, 0);
}

static void time_after_a_birth_is_a_wait_for_a_cpu(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);
    struct who child = {10, 12};

    scene_at_ms(scene, 100);
    scene_switch(scene, 0, ann, bob, false);
    scene_fork(scene, bob, child);
    scene_name(scene, child, "child");
    scene_at_ms(scene, 300);
    scene_switch(scene, 0, bob, ann, false);
    scene_switch(scene, 1, idle, child, true);
    scene_at_ms(scene, 1000);
    scene_flush(scene);
    assert_near(scene_ms(scene, "child", THREAD_PREEMPTED_NS), 200, 0);
    assert_int_equal(scene_row(scene, "child")->value[THREAD_BLOCKED_NS], 0);
}

static void a_sample_inside_a_switch_changes_no_state(void **state)
{
    struct scene *scene = begin(state, SWITCHES_PER_TASK);

    scene_at_ms(scene, 100);
    scene_out(scene, 0, ann, false);
    scene_sample(scene, 0, ann, true);
    scene_out(scene, 1, bob, true);
    scene_at_ms(scene, 400);
    scene_sample(scene, 1, bob, true);
    scene_in(scene, 1, bob);
    scene_at_ms(scene, 1000);
    scene_flush(scene);
    assert_near(scene_ms(scene, "ann", THREAD_RUN_NS), 100, 0);
    assert_near(scene_ms(scene, "bob", THREAD_PREEMPTED_NS), 300, 0);

    pipeline_switches(&scene->pipeline, SWITCHES_CPU_WIDE, scene->now_ns);
    scene_at_ms(scene, 1100);
    scene_switch(scene, 1, bob, ann, true);
    scene_sample(scene, 1, bob, true);
    scene_at_ms(scene, 2000);
    scene_flush(scene);
    assert_near(scene_ms(scene, "ann", THREAD_RUN_NS), 900, 0);
    assert_near(scene_ms(scene, "bob", THREAD_PREEMPTED_NS), 900, 0);
}

static void nothing_is_charged_once_records_are_off(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);

    scene_at_ms(scene, 100);
    scene_switch(scene, 0, ann, bob, true);
    scene_at_ms(scene, 300);
    pipeline_switches(&scene->pipeline, SWITCHES_OFF, scene->now_ns);
    scene_at_ms(scene, 1000);
    assert_int_equal(scene_flush(scene)->tables[ENTITY_CPU].rows.count, 0);
    assert_near(scene_ms(scene, "bob", THREAD_RUN_NS), 200, 0);
    assert_near(scene_ms(scene, "ann", THREAD_PREEMPTED_NS), 200, 0);
}

static void tasks_outside_our_namespace_are_not_taken_for_idle(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);

    scene->pipeline.tasks.in_pid_namespace = true;
    scene_at_ms(scene, 100);
    scene_switch(scene, 0, ann, idle, false);
    scene_at_ms(scene, 200);
    scene_switch(scene, 0, idle, idle, false);
    scene_at_ms(scene, 300);
    scene_switch(scene, 0, idle, idle, true);
    scene_at_ms(scene, 350);
    scene_sample(scene, 0, idle, false);
    scene_at_ms(scene, 400);
    scene_switch(scene, 0, idle, ann, true);
    scene_flush(scene);
    assert_near(scene_ms(scene, "[outside namespace]", THREAD_RUN_NS), 200, 0);
    assert_near(scene_ms(scene, "idle", THREAD_RUN_NS), 100, 0);
}

enum {
    CPUS = 4,
    POOL = 12
};

struct machine_state {
    struct who on_cpu[CPUS];
    struct who ready[POOL];
    int next_tid;
};

/* Any event on one CPU, with some switches unreported. */
static void step(struct scene *scene, struct machine_state *machine, uint64_t dice)
{
    int cpu = (int)(dice % CPUS);
    struct who *running = &machine->on_cpu[cpu];
    struct who *ready = &machine->ready[dice / 4 % POOL];
    struct who leaving = *running;
    uint64_t event = dice / 64 % 100;

    if (event < 20) {
        scene_sample(scene, cpu, *running, true);
    } else if (event < 22) {
        scene_lose(scene, cpu);
    } else if (event < 30 && running->tid) {
        scene_exit(scene, *running, cpu);
        scene_switch(scene, cpu, (struct who){running->pid, -1}, idle, false);
        *running = idle;
    } else if (!ready->tid) {
        machine->next_tid++;
        *ready = (struct who){event % 2 ? 10 : machine->next_tid, machine->next_tid};
        scene_fork(scene, ann, *ready);
    } else {
        if (event > 33)
            scene_switch(scene, cpu, leaving, *ready, event % 2);
        *running = *ready;
        *ready = leaving;
    }
}

static void assert_sums(const struct interval *interval)
{
    uint64_t run_ns[CPUS] = {0};
    uint64_t reached_ns[CPUS] = {0};

    vec_each (row, &interval->tables[ENTITY_THREAD].rows)
        if (row->cpu >= 0 && row->value[THREAD_RUN_NS] != MISSING)
            run_ns[row->cpu] += (uint64_t)row->value[THREAD_RUN_NS];
    vec_each (slice, &interval->slices) {
        assert_int_equal(slice->start_ns,
                         reached_ns[slice->cpu] ? reached_ns[slice->cpu] : interval->start_ns);
        reached_ns[slice->cpu] = slice->end_ns;
    }
    for (int cpu = 0; cpu < CPUS; cpu++) {
        assert_int_equal(run_ns[cpu], interval_duration_ns(interval));
        assert_int_equal(reached_ns[cpu], interval->end_ns);
    }
}

static void threads_sum_to_their_cpu_whatever_happens(void **state)
{
    struct scene *scene = begin(state, SWITCHES_CPU_WIDE);
    struct machine_state machine = {.next_tid = 100};
    uint64_t seed = 1;

    for (int interval = 0; interval < 200; interval++) {
        for (int i = 0; i < 300; i++) {
            scene->now_ns += hash_mix(seed++) % NS_PER_MS;
            step(scene, &machine, hash_mix(seed++));
        }

        const struct interval *done = scene_flush(scene);

        assert_sums(done);
        vec_each (row, &scene->table.rows)
            assert_true(row->value[THREAD_PREEMPTED_NS] <= (int64_t)interval_duration_ns(done));
    }
}

TEST_MAIN(scene_test(time_splits_into_running_preempted_and_blocked),
          scene_test(open_slices_and_waits_count_in_each_interval),
          scene_test(a_thread_that_never_switches_is_found_by_a_sample),
          scene_test(an_exiting_thread_keeps_its_last_slice_and_sample),
          scene_test(each_cpu_has_its_own_idle_thread),
          scene_test(lost_records_leave_a_gap_that_no_thread_is_charged_for),
          scene_test(slices_past_the_limit_become_one_gap),
          scene_test(a_thread_s_own_records_give_the_same_split),
          scene_test(time_after_a_birth_is_a_wait_for_a_cpu),
          scene_test(a_sample_inside_a_switch_changes_no_state),
          scene_test(nothing_is_charged_once_records_are_off),
          scene_test(tasks_outside_our_namespace_are_not_taken_for_idle),
          scene_test(threads_sum_to_their_cpu_whatever_happens))
