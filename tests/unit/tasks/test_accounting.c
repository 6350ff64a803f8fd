/* Records against the kernel's totals, with a made-up /proc and no timing. */
#include "base/clock.h"
#include "collect/tasks/target.h"
#include "support/scene.h"
#include "support/test.h"

#define MS(ms) ((uint64_t)(ms)*NS_PER_MS)

/* Above the kernel's limit, so that no real process has these numbers. */
enum {
    PARENT = 5000000,
    WORKER,
    CHILD,
    NUMBER_END
};

static const struct who parent = {PARENT, PARENT};
static const struct who worker = {PARENT, WORKER};
static const struct who child = {CHILD, CHILD};

static struct scene *scene;
static struct collect_config config;

static struct fake_thread {
    int pid; /* 0 if it is not there */
    const char *comm;
    char state;
    uint64_t born_ns;
    struct proc_schedstat times;
    uint64_t faults;
    int64_t sleeps;
    int64_t preemptions;
    /* For a process. */
    uint64_t ended_threads_ns;
    uint64_t children_ns;
    uint64_t children_faults;
} threads[NUMBER_END - PARENT];

static struct fake_thread *kernel(int tid)
{
    return &threads[tid - PARENT];
}

static bool is_there(int tid)
{
    return tid >= PARENT && tid < NUMBER_END && kernel(tid)->pid;
}

static uint64_t fake_now(void)
{
    return scene->now_ns;
}

static bool fake_stat(struct proc_stat *stat, int pid, int tid)
{
    if (!is_there(tid))
        return false;

    const struct fake_thread *thread = kernel(tid);

    *stat = (struct proc_stat){
        .state = thread->state,
        .parent_pid = pid == CHILD ? PARENT : 0,
        .faults = thread->faults,
        .children_run_ns = thread->children_ns,
        .children_faults = thread->children_faults,
        .start_ns =
            thread->born_ns ? thread->born_ns + clock_ns(CLOCK_BOOTTIME) - monotonic_ns() : 0,
    };
    snprintf(stat->comm, sizeof stat->comm, "%s", thread->comm);
    return true;
}

static bool fake_process_stat(struct proc_stat *stat, int pid)
{
    if (!fake_stat(stat, pid, pid))
        return false;
    stat->faults += pid == PARENT ? kernel(WORKER)->faults : 0;
    return true;
}

static bool fake_status(struct proc_status *status, int tid)
{
    if (!is_there(tid))
        return false;
    proc_parse_status(status, "");
    status->pid = kernel(tid)->pid;
    status->sleeps = kernel(tid)->sleeps;
    status->switches = kernel(tid)->sleeps + kernel(tid)->preemptions;
    return true;
}

static bool fake_schedstat(struct proc_schedstat *stat, int pid, int tid)
{
    (void)pid;
    if (is_there(tid))
        *stat = kernel(tid)->times;
    return is_there(tid);
}

static bool fake_clock(uint64_t *run_ns, int pid)
{
    if (!is_there(pid))
        return false;
    *run_ns = kernel(pid)->ended_threads_ns;
    for (int tid = PARENT; tid < NUMBER_END; tid++)
        *run_ns += kernel(tid)->pid == pid ? kernel(tid)->times.run_ns : 0;
    return true;
}

static void fake_threads(struct id_list *list, int pid)
{
    list->ids.count = 0;
    for (int tid = PARENT; tid < NUMBER_END; tid++)
        if (kernel(tid)->pid == (pid ? pid : tid))
            vec_push(&list->ids, tid);
}

static void fake_processes(struct id_list *list)
{
    fake_threads(list, 0);
}

/* -p on a process that has run for a minute, with a thread that is in that state. */
static void watch(char state, enum switches switches, enum charged charged)
{
    static struct proc_ops proc;
    struct pipeline *pipeline = &scene->pipeline;
    struct error error;

    proc = (struct proc_ops){
        true,           fake_stat,      fake_status,       absent_proc.read_priority,
        fake_now,       fake_schedstat, fake_process_stat, fake_clock,
        fake_processes, fake_threads};
    *kernel(PARENT) = (struct fake_thread){PARENT, "parent", 'S', .times = {MS(30000), 9, 0},
                                           .children_ns = MS(7000)};
    *kernel(WORKER) = (struct fake_thread){
        PARENT, "worker", state, .times = {MS(30000), 9, 0}, .faults = 5000, .sleeps = 70};
    pipeline->tasks.proc = &proc;
    pipeline->tasks.target = &config.target;
    assert_int_equal(target_resolve(&pipeline->tasks, &error), 0);
    pipeline_switches(pipeline, switches, scene->now_ns);
    pipeline->accounting.charged = charged;
    accounting_begin(&pipeline->accounting);
}

static int set_up(void **state)
{
    scene_set_up(state);
    scene = *state;
    memset(threads, 0, sizeof threads);
    vec_push(&config.target.pids.ids, PARENT);
    return 0;
}

static int tear_down(void **state)
{
    vec_free(&config.target.pids.ids);
    return scene_tear_down(state);
}

static void run(int tid, int ms)
{
    kernel(tid)->times.run_ns += MS(ms);
    kernel(tid)->times.arrivals++;
}

/* Gives the verdict on an interval that the source takes for exact. */
static int64_t flush_at(double ms)
{
    struct builder *builder = &scene->pipeline.builder;
    int64_t *cpu = builder_values(builder, ENTITY_CPU, 0, 0);

    scene_at_ms(scene, ms);
    cpu[CPU_BUSY_NS] = cpu[CPU_ONLINE_NS] = (int64_t)(scene->now_ns - builder->start_ns);
    builder_interval(builder)->health[HEALTH_ACCOUNTING] = ACCOUNTING_EXACT;
    return scene_flush(scene)->health[HEALTH_ACCOUNTING];
}

static double total_ms(void)
{
    double ms = 0;

    vec_each (row, &scene->table.rows)
        ms += (double)row->value[THREAD_RUN_NS] / 1e6;
    return ms;
}

static double count_of(const char *comm, const char *counter)
{
    return scene_row(scene, comm)
        ->totals[catalog_find_counter(&scene->model.catalog, counter)]
        .value;
}

static void slice(struct who who, double from_ms, double to_ms)
{
    scene_at_ms(scene, from_ms);
    scene_in(scene, 0, who);
    scene_at_ms(scene, to_ms);
    scene_out(scene, 0, who, false);
}

static void records_that_agree_are_exact(void **state)
{
    (void)state;
    watch('S', SWITCHES_PER_TASK, CHARGED_ALL);
    slice(worker, 100, 400);
    run(WORKER, 300);
    kernel(WORKER)->times.queued_ns = MS(50);
    assert_int_equal(flush_at(1000), ACCOUNTING_EXACT);
    assert_near(total_ms(), 300, 0);
    assert_near(scene_ms(scene, "worker", THREAD_PREEMPTED_NS), 50, 0);
    assert_near(scene_ms(scene, "worker", THREAD_BLOCKED_NS), 650, 0);
    assert_near(scene_ms(scene, "parent", THREAD_BLOCKED_NS), 1000, 0);
}

static void a_spinner_without_records_is_running(void **state)
{
    (void)state;
    watch('R', SWITCHES_PER_TASK, CHARGED_ALL);
    kernel(WORKER)->times.run_ns += MS(1000);
    flush_at(1000);
    assert_near(scene_ms(scene, "worker", THREAD_RUN_NS), 1000, 0);
    assert_near(scene_ms(scene, "worker", THREAD_BLOCKED_NS), 0, 0);
}

static void a_thread_that_never_gets_a_cpu_is_queued_once(void **state)
{
    (void)state;
    watch('R', SWITCHES_PER_TASK, CHARGED_ALL);
    flush_at(1000);
    assert_near(scene_ms(scene, "worker", THREAD_PREEMPTED_NS), 1000, 0);
    assert_near(scene_ms(scene, "worker", THREAD_BLOCKED_NS), 0, 0);

    /* The kernel adds the whole wait when it ends. */
    slice(worker, 1200, 1300);
    run(WORKER, 100);
    kernel(WORKER)->times.queued_ns = MS(1200);
    kernel(WORKER)->state = 'S';
    kernel(WORKER)->sleeps++;
    flush_at(2000);
    assert_near(scene_ms(scene, "worker", THREAD_PREEMPTED_NS), 200, 0);
    assert_near(scene_ms(scene, "worker", THREAD_BLOCKED_NS), 700, 0);
}

static void a_wake_up_at_an_unknown_time_leaves_blocked_missing(void **state)
{
    (void)state;
    watch('S', SWITCHES_PER_TASK, CHARGED_ALL);
    kernel(WORKER)->state = 'R';
    flush_at(1000);
    assert_int_equal(scene_row(scene, "worker")->value[THREAD_BLOCKED_NS], MISSING);
}

static void children_that_came_and_went_unseen_are_unattributed(void **state)
{
    (void)state;
    watch('S', SWITCHES_PER_TASK, CHARGED_ALL);
    run(PARENT, 1);
    kernel(PARENT)->children_ns += MS(800);
    kernel(PARENT)->children_faults += 900;
    assert_int_equal(flush_at(1000), ACCOUNTING_ESTIMATED);
    assert_near(scene_ms(scene, "[unattributed]", THREAD_RUN_NS), 800, 0);
    assert_near(count_of("[unattributed]", "page-faults"), 900, 0);
    run(PARENT, 1);
    assert_int_equal(flush_at(2000), ACCOUNTING_EXACT);
    assert_in_range(total_ms(), 0, 2);
}

static void start_child(void)
{
    scene_at_ms(scene, 100);
    *kernel(CHILD) = (struct fake_thread){CHILD, "child", 'S', .born_ns = scene->now_ns - MS(2)};
    scene_fork(scene, parent, child);
    scene_name(scene, child, "child");
}

static void a_child_that_was_seen_is_not_counted_again_when_reaped(void **state)
{
    (void)state;
    watch('S', SWITCHES_PER_TASK, CHARGED_ALL);
    start_child();
    slice(child, 100, 600);
    run(CHILD, 500);
    flush_at(1000);
    assert_near(total_ms(), 500, 0);

    /* Its events end a millisecond before it does. */
    slice(parent, 1000, 1001);
    run(PARENT, 1);
    scene_at_ms(scene, 1100);
    scene_in(scene, 0, child);
    scene_at_ms(scene, 1300);
    scene_exit(scene, child, 0);
    kernel(CHILD)->pid = 0;
    kernel(PARENT)->children_ns += MS(701);
    assert_int_equal(flush_at(2000), ACCOUNTING_EXACT);
    assert_near(scene_ms(scene, "child", THREAD_RUN_NS), 201, 0);
    assert_near(total_ms(), 202, 0);
}

static void an_orphan_does_not_hide_later_time(void **state)
{
    (void)state;
    watch('S', SWITCHES_PER_TASK, CHARGED_ALL);
    start_child();
    slice(child, 100, 900);
    scene_exit(scene, child, 0);
    kernel(CHILD)->pid = 0;
    for (int second = 1; second <= 3; second++) {
        run(PARENT, 1);
        flush_at(1000 * second);
    }
    run(PARENT, 1);
    kernel(PARENT)->children_ns += MS(800);
    flush_at(4000);
    assert_in_range(scene_ms(scene, "[unattributed]", THREAD_RUN_NS), 750, 800);
}

static void lost_records_are_made_up_for_in_both_directions(void **state)
{
    (void)state;
    watch('S', SWITCHES_PER_TASK, CHARGED_ALL);
    scene_at_ms(scene, 100);
    scene_in(scene, 1, parent);
    run(PARENT, 50);
    run(WORKER, 600);
    kernel(WORKER)->faults += 170;
    kernel(WORKER)->sleeps += 110;
    scene_at_ms(scene, 900);
    scene_lose(scene, 0);
    assert_int_equal(flush_at(1000), ACCOUNTING_ESTIMATED);
    assert_near(scene_ms(scene, "parent", THREAD_RUN_NS), 50, 0);
    assert_near(scene_ms(scene, "worker", THREAD_RUN_NS), 600, 0);
    assert_near(count_of("worker", "page-faults"), 170, 0);
    assert_near(count_of("worker", "context-switches"), 110, 0);
}

static void an_exec_during_a_loss_is_not_given_the_gap(void **state)
{
    (void)state;
    watch('S', SWITCHES_PER_TASK, CHARGED_ALL);
    start_child();
    scene_lose(scene, 0);
    scene_at_ms(scene, 200);
    scene_exec(scene, child, 0, "cc");
    scene_at_ms(scene, 900);
    scene_exit(scene, child, 0);
    kernel(CHILD)->pid = 0;
    kernel(PARENT)->children_ns += MS(100);
    run(PARENT, 1);
    flush_at(1000);
    assert_near(total_ms(), 101, 0);
}

/* From each mode to each other, in the middle of an interval. The worker has half of a CPU. */
static void hand_overs_lose_nothing_and_count_nothing_twice(void **state)
{
    static const struct {
        enum switches switches;
        enum charged charged;
    } modes[] = {{SWITCHES_PER_TASK, CHARGED_ALL},
                 {SWITCHES_CPU_WIDE, CHARGED_ALL},
                 {SWITCHES_OFF, CHARGED_PART},
                 {SWITCHES_OFF, CHARGED_NONE}};
    struct pipeline *pipeline = &scene->pipeline;
    double ms = 0;

    (void)state;
    watch('S', SWITCHES_PER_TASK, CHARGED_ALL);
    for (size_t pair = 0; pair < LENGTH(modes) * LENGTH(modes); pair++) {
        size_t halves[] = {pair / LENGTH(modes), pair % LENGTH(modes)};

        pipeline->accounting.charged = CHARGED_ALL;
        for (size_t half = 0; half < LENGTH(halves); half++) {
            enum charged charged = modes[halves[half]].charged;

            scene_at_ms(scene, ms);
            pipeline_switches(pipeline, modes[halves[half]].switches, scene->now_ns);
            if (charged > pipeline->accounting.charged)
                pipeline->accounting.charged = charged;
            slice(worker, ms + 100, ms + 350);
            scene_at_ms(scene, ms + 360);
            scene_switch(scene, 0, (struct who){0}, worker, false);
            scene_at_ms(scene, ms + 400);
            scene_switch(scene, 0, worker, (struct who){0}, false);
            if (charged == CHARGED_PART)
                task_charge(&pipeline->tasks, tasks_find(&pipeline->tasks, WORKER), 0, MS(400));
            run(WORKER, 250);
            kernel(WORKER)->faults += 7;
            ms += 500;
        }

        bool has_gaps = pipeline->accounting.charged != CHARGED_ALL;

        assert_int_equal(flush_at(ms), has_gaps ? ACCOUNTING_ESTIMATED : ACCOUNTING_EXACT);
        assert_near(scene_ms(scene, "worker", THREAD_RUN_NS), 500, 0);
        assert_near(count_of("worker", "page-faults"), 14, 0);
    }
}

static void without_records_ended_threads_are_unattributed(void **state)
{
    (void)state;
    watch('S', SWITCHES_OFF, CHARGED_NONE);
    *kernel(CHILD) = (struct fake_thread){CHILD, "child", 'S', .born_ns = SCENE_START_NS + MS(100)};
    run(CHILD, 200);
    run(WORKER, 300);
    kernel(PARENT)->ended_threads_ns = MS(400);
    flush_at(1000);
    assert_near(scene_ms(scene, "child", THREAD_RUN_NS), 200, 0);
    assert_near(scene_ms(scene, "worker", THREAD_RUN_NS), 300, 0);
    assert_near(scene_ms(scene, "[unattributed]", THREAD_RUN_NS), 400, 0);
}

static void a_process_that_outlives_its_exit_record_is_followed(void **state)
{
    struct tasks *tasks = &scene->pipeline.tasks;

    (void)state;
    watch('S', SWITCHES_PER_TASK, CHARGED_ALL);
    tasks->follows_threads = true;
    start_child();
    scene_exit(scene, child, 0);
    kernel(CHILD)->comm = "sudo";
    assert_true(tasks_find_detached(tasks, scene->now_ns));
    run(CHILD, 700);
    assert_int_equal(flush_at(1000), ACCOUNTING_ESTIMATED);
    assert_near(scene_ms(scene, "sudo", THREAD_RUN_NS), 700, 0);
    assert_int_equal(scene_row(scene, "sudo")->value[THREAD_EXIT_NS], MISSING);
}

#define accounting_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

TEST_MAIN(accounting_test(records_that_agree_are_exact),
          accounting_test(a_spinner_without_records_is_running),
          accounting_test(a_thread_that_never_gets_a_cpu_is_queued_once),
          accounting_test(a_wake_up_at_an_unknown_time_leaves_blocked_missing),
          accounting_test(children_that_came_and_went_unseen_are_unattributed),
          accounting_test(a_child_that_was_seen_is_not_counted_again_when_reaped),
          accounting_test(an_orphan_does_not_hide_later_time),
          accounting_test(lost_records_are_made_up_for_in_both_directions),
          accounting_test(an_exec_during_a_loss_is_not_given_the_gap),
          accounting_test(hand_overs_lose_nothing_and_count_nothing_twice),
          accounting_test(without_records_ended_threads_are_unattributed),
          accounting_test(a_process_that_outlives_its_exit_record_is_followed))
