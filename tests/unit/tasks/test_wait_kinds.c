/* What a wait is for, and how long it counts. */
#include "base/clock.h"
#include "collect/samplers/waits/kernel_waits.h"
#include "collect/samplers/waits/sleeper.h"
#include "collect/samplers/waits/waits.h"
#include "support/scene.h"
#include "support/test.h"

#include <linux/futex.h>
#include <sys/syscall.h>

static enum wait_kind futex_kind(int operation, uint32_t value)
{
    return wait_kind_of_futex(
        &(struct syscall_registers){.arguments = {0x1000, (uint64_t)operation, value}});
}

static void a_futex_s_arguments_tell_locks_from_conditions(void **state)
{
    (void)state;
    assert_int_equal(futex_kind(FUTEX_WAIT_PRIVATE, 2), WAIT_LOCK);
    assert_int_equal(futex_kind(FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, 3), WAIT_LOCK);
    assert_int_equal(futex_kind(FUTEX_LOCK_PI_PRIVATE, 0), WAIT_LOCK);
    assert_int_equal(futex_kind(FUTEX_WAIT, FUTEX_WAITERS | 812), WAIT_LOCK);
    assert_int_equal(futex_kind(FUTEX_WAIT_BITSET_PRIVATE, 0), WAIT_CONDITION);
    assert_int_equal(futex_kind(FUTEX_WAIT_BITSET, 812), WAIT_CONDITION);
    assert_int_equal(futex_kind(FUTEX_WAIT_BITSET_PRIVATE, UINT32_MAX), WAIT_CONDITION);
    assert_int_equal(futex_kind(FUTEX_WAKE_PRIVATE, 2), WAIT_OTHER);
}

static void calls_have_kinds(void **state)
{
    (void)state;
    assert_int_equal(wait_kind_of_call(SYS_epoll_pwait), WAIT_POLL);
    assert_int_equal(wait_kind_of_call(SYS_fsync), WAIT_IO);
    assert_int_equal(wait_kind_of_call(SYS_mmap), WAIT_OTHER);
    assert_int_equal(wait_kind_of_call(-1), WAIT_OTHER);
    assert_int_equal(wait_kind_of_function("__arm64_sys_clock_nanosleep"), WAIT_SLEEP);
    assert_int_equal(wait_kind_of_function("ksys_read"), WAIT_IO);
    assert_int_equal(wait_kind_of_function("__x64_sys_readlink"), WAIT_OTHER);
}

static void the_outermost_telling_function_gives_the_kind(void **state)
{
    char kallsyms[] = "1000 T io_schedule\n1100 T schedule\n2000 T __do_sys_flock\n"
                      "2000 T __x64_sys_flock\n2100 T other\n";
    uint64_t chain[] = {PERF_CONTEXT_KERNEL, 0x1110, 0x1010, 0x2100, PERF_CONTEXT_USER, 0x1010};
    FILE *file = must(fmemopen(kallsyms, strlen(kallsyms), "r"));
    struct record_sample sample = {.chain = chain, .chain_length = LENGTH(chain)};
    struct kernel_waits waits = {0};

    (void)state;
    kernel_waits_read(&waits, file);
    assert_int_equal(kernel_waits_kind(&waits, &sample), WAIT_FILE_LOCK);
    sample.chain_length = 3;
    assert_int_equal(kernel_waits_kind(&waits, &sample), WAIT_IO);
    sample.chain_length = 2;
    assert_int_equal(kernel_waits_kind(&waits, &sample), WAIT_OTHER);
    kernel_waits_fini(&waits);
    fclose(file);
}

static void the_syscall_file_has_four_forms(void **state)
{
    struct sleeper sleeper;

    (void)state;
    assert_int_equal(sleeper_parse(&sleeper, "202 0x4040 0x80 0x2 0x0 0x5 0x6 0x7ff0 0x1234\n"),
                     SLEEPER_ASLEEP);
    assert_true(sleeper.call.number == 202 && sleeper.call.arguments[2] == 2);
    assert_true(sleeper.sp == 0x7ff0 && sleeper.pc == 0x1234);
    assert_int_equal(sleeper_parse(&sleeper, "-1 0x7ff0 0x1234\n"), SLEEPER_ASLEEP);
    assert_int_equal(sleeper.pc, 0x1234);
    assert_int_equal(sleeper_parse(&sleeper, "running\n"), SLEEPER_AWAKE);
    assert_int_equal(sleeper_parse(&sleeper, "-1 0x0 0x0\n"), SLEEPER_GONE);
    assert_int_equal(sleeper_parse(&sleeper, ""), SLEEPER_GONE);
}

static double waited_ms(const struct scene *scene, const struct interval *interval,
                        const char *mark)
{
    const struct catalog *catalog = &scene->model.catalog;
    uint64_t weight = 0;

    vec_each (sample, &interval->samples) {
        uint32_t frame = catalog->stacks.items[sample->stack].frame;
        uint32_t function = catalog->frames.items[frame].function;

        if (sample->layer == LAYER_WAIT &&
            strcmp(catalog->functions.items[function].name, mark) == 0)
            weight += sample->weight;
    }
    return (double)weight / NS_PER_MS;
}

static void leave_at(struct scene *scene, double ms, struct who who, bool is_preempted)
{
    scene_at_ms(scene, ms);

    struct record record = scene_sample_record(scene, 0, who);

    pipeline_sampler_record(&scene->pipeline, &waits_sampler, &record);
    scene_out(scene, 0, who, is_preempted);
}

static void a_wait_counts_in_each_interval_that_it_spans(void **state)
{
    struct scene *scene = *state;
    struct who ann = {10, 10};
    const struct interval *interval;

    pipeline_switches(&scene->pipeline, SWITCHES_PER_TASK, scene->now_ns);
    pipeline_request(&scene->pipeline, &(struct collect_request){.waits = true});
    pipeline_sampler_event(&scene->pipeline, &waits_sampler, true, scene->now_ns);
    scene_name(scene, ann, "ann");
    leave_at(scene, 100, ann, true);
    scene_at_ms(scene, 150);
    scene_in(scene, 0, ann);
    leave_at(scene, 800, ann, false);
    scene_at_ms(scene, 1000);
    interval = scene_flush(scene);
    assert_near(waited_ms(scene, interval, "[preempted]"), 50, 0);
    assert_near(waited_ms(scene, interval, "[wait]"), 200, 0);

    scene_at_ms(scene, 2000);
    interval = scene_flush(scene);
    assert_near(waited_ms(scene, interval, "[wait]"), 1000, 0);
    assert_int_equal(scene_row(scene, "ann")->value[THREAD_BLOCKED_NS], NS_PER_S);
    assert_int_equal(interval->health[HEALTH_WAITS_NS], NS_PER_S);

    scene_at_ms(scene, 2300);
    scene_in(scene, 0, ann);
    scene_at_ms(scene, 3000);
    interval = scene_flush(scene);
    assert_near(waited_ms(scene, interval, "[wait]"), 300, 0);
    assert_near(waited_ms(scene, interval, "[preempted]"), 0, 0);
}

/* A made-up /proc with one thread, whose number no real one can have. */
#define NAPPER 5000000

static const struct who napper = {NAPPER, NAPPER};
static struct {
    struct scene *scene;
    struct proc_schedstat times;
    bool is_gone;
} kernel;

static uint64_t fake_now(void)
{
    return kernel.scene->now_ns;
}

static bool fake_stat(struct proc_stat *stat, int pid, int tid)
{
    *stat = (struct proc_stat){.state = 'S', .comm = "napper"};
    return pid == NAPPER && tid == NAPPER && !kernel.is_gone;
}

static bool fake_schedstat(struct proc_schedstat *stat, int pid, int tid)
{
    *stat = kernel.times;
    return pid == NAPPER && tid == NAPPER && !kernel.is_gone;
}

static bool fake_process_stat(struct proc_stat *stat, int pid)
{
    return fake_stat(stat, pid, pid);
}

static bool fake_clock(uint64_t *run_ns, int pid)
{
    *run_ns = kernel.times.run_ns;
    return pid == NAPPER && !kernel.is_gone;
}

static void fake_threads(struct id_list *list, int pid)
{
    list->ids.count = 0;
    vec_push(&list->ids, pid);
}

static void fake_processes(struct id_list *list)
{
    fake_threads(list, NAPPER);
}

static void watch_napper(struct scene *scene, enum switches switches, bool has_samples)
{
    static struct proc_ops proc;
    struct pipeline *pipeline = &scene->pipeline;

    proc = absent_proc;
    proc.is_present = true;
    proc.now_ns = fake_now;
    proc.read_stat = fake_stat;
    proc.read_schedstat = fake_schedstat;
    proc.read_process_stat = fake_process_stat;
    proc.read_clock = fake_clock;
    proc.list_threads = fake_threads;
    proc.list_processes = fake_processes;
    kernel.scene = scene;
    kernel.times = (struct proc_schedstat){NS_PER_S, NS_PER_S, 50};
    kernel.is_gone = false;
    pipeline->tasks.proc = &proc;
    pipeline_switches(pipeline, switches, scene->now_ns);
    waits_sampler.request(samplers_find(&pipeline->samplers, &waits_sampler),
                          &(struct collect_request){.waits = true}, scene->now_ns);
    pipeline_sampler_event(pipeline, &waits_sampler, has_samples, scene->now_ns);
    pipeline->accounting.charged = CHARGED_NONE;
    accounting_begin(&pipeline->accounting);
    pipeline->accounting.charged = switches == SWITCHES_OFF ? CHARGED_NONE : CHARGED_ALL;
}

/* It blocks, and is back after `off_ms`, of which the last `queued_ms` were on the run queue. */
static void nap(struct scene *scene, int cpu, int at_ms, int off_ms, int queued_ms)
{
    scene_at_ms(scene, at_ms);

    struct record record = scene_sample_record(scene, cpu, napper);

    pipeline_sampler_record(&scene->pipeline, &waits_sampler, &record);
    scene_out(scene, cpu, napper, false);
    scene_at_ms(scene, at_ms + off_ms);
    kernel.times.queued_ns += (uint64_t)queued_ms * NS_PER_MS;
    kernel.times.arrivals++;
    scene_in(scene, cpu, napper);
}

static const struct interval *nap_for_a_second(struct scene *scene, bool exits)
{
    for (int ms = 0; ms < 1000; ms += 100) {
        kernel.times.run_ns += NS_PER_MS;
        nap(scene, 0, ms + 1, 99, 88);
    }
    if (exits)
        scene_exit(scene, napper, 0);
    kernel.is_gone = exits;
    return scene_flush(scene);
}

static void a_wait_ends_at_the_wake_up(void **state)
{
    watch_napper(*state, SWITCHES_PER_TASK, true);

    const struct interval *interval = nap_for_a_second(*state, false);

    assert_near(waited_ms(*state, interval, "[preempted]"), 880, 0);
    assert_near(waited_ms(*state, interval, "[wait]"), 110, 0);
}

static void so_it_does_in_a_thread_that_is_gone_by_the_flush(void **state)
{
    watch_napper(*state, SWITCHES_PER_TASK, true);

    const struct interval *interval = nap_for_a_second(*state, true);

    assert_near(waited_ms(*state, interval, "[preempted]"), 880, 0);
    assert_near(waited_ms(*state, interval, "[wait]"), 110, 0);
}

static void a_notice_tells_of_a_thread_that_could_not_be_read(void **state)
{
    struct scene *scene = *state;
    int64_t *cpu;

    watch_napper(scene, SWITCHES_PER_TASK, true);
    nap(scene, 0, 1, 1, 0);
    kernel.is_gone = true;
    for (int ms = 100; ms < 1000; ms += 100)
        nap(scene, 0, ms + 1, 99, 88);
    cpu = builder_values(&scene->pipeline.builder, ENTITY_CPU, 0, 0);
    cpu[CPU_BUSY_NS] = cpu[CPU_ONLINE_NS] = NS_PER_S;
    scene_flush(scene);
    assert_contains(scene->model.notices[NOTICE_WAITS], "from the wake-up to the CPU");
}

static void polled_waits_have_the_run_queue_too(void **state)
{
    watch_napper(*state, SWITCHES_PER_TASK, false);
    assert_near(waited_ms(*state, nap_for_a_second(*state, false), "[preempted]"), 880, 0);
}

static void so_they_do_without_switch_records(void **state)
{
    watch_napper(*state, SWITCHES_OFF, false);
    assert_near(waited_ms(*state, nap_for_a_second(*state, false), "[preempted]"), 880, 0);
}

/* The kinds of wait are told apart by their CPU. */
static void each_wake_up_has_an_equal_part_as_far_as_it_fits(void **state)
{
    static const uint64_t queued_ms[] = {20, 2, 40};
    struct scene *scene = *state;
    uint64_t blocked_ns[LENGTH(queued_ms)] = {899 * NS_PER_MS, 2 * NS_PER_MS, 98 * NS_PER_MS};

    watch_napper(scene, SWITCHES_PER_TASK, true);
    kernel.times.run_ns += NS_PER_MS;
    nap(scene, 0, 1, 899, 20);
    nap(scene, 1, 900, 2, 2);
    nap(scene, 2, 902, 49, 20);
    nap(scene, 2, 951, 49, 20);

    const struct interval *interval = scene_flush(scene);
    const struct catalog *catalog = &scene->model.catalog;

    vec_each (sample, &interval->samples) {
        uint32_t function =
            catalog->frames.items[catalog->stacks.items[sample->stack].frame].function;

        if (strcmp(catalog->functions.items[function].name, "[wait]") == 0)
            blocked_ns[sample->cpu] -= sample->weight;
    }
    for (size_t i = 0; i < LENGTH(queued_ms); i++)
        assert_near((double)blocked_ns[i] / NS_PER_MS, (double)queued_ms[i], 0.001);
}

static void a_sampler_that_is_off_keeps_nothing_in_a_task(void **state)
{
    struct scene *scene = *state;
    struct who who = {10, 10};

    pipeline_switches(&scene->pipeline, SWITCHES_PER_TASK, scene->now_ns);
    scene_in(scene, 0, who);
    scene_sample(scene, 0, who, false);
    scene_out(scene, 0, who, true);
    assert_null(tasks_find(&scene->pipeline.tasks, who.tid)->slots);
    assert_null(scene->pipeline.tasks.observer.state_change);
    pipeline_request(&scene->pipeline, &(struct collect_request){.waits = true});
    scene_in(scene, 0, who);
    assert_non_null(tasks_find(&scene->pipeline.tasks, who.tid)->slots);
}

TEST_MAIN(scene_test(a_notice_tells_of_a_thread_that_could_not_be_read),
          scene_test(a_wait_ends_at_the_wake_up),
          scene_test(so_it_does_in_a_thread_that_is_gone_by_the_flush),
          scene_test(polled_waits_have_the_run_queue_too),
          scene_test(so_they_do_without_switch_records),
          scene_test(each_wake_up_has_an_equal_part_as_far_as_it_fits),
          scene_test(a_sampler_that_is_off_keeps_nothing_in_a_task),
          cmocka_unit_test(a_futex_s_arguments_tell_locks_from_conditions),
          cmocka_unit_test(calls_have_kinds),
          cmocka_unit_test(the_outermost_telling_function_gives_the_kind),
          cmocka_unit_test(the_syscall_file_has_four_forms),
          scene_test(a_wait_counts_in_each_interval_that_it_spans))
