/* The rows that only the screen shows, from a pipeline on real processes. */
#include "base/clock.h"
#include "collect/live/proc_source.h"
#include "support/figures.h"
#include "support/scene.h"
#include "support/sleepers.h"
#include "support/test.h"

#include <unistd.h>

struct watch {
    struct collect_config config;
    struct scene scene;
    struct source *source;
    pid_t pid;
};

static struct watch *watch_new(pid_t pid, int details_pid)
{
    struct watch *watch = xcalloc(1, sizeof *watch);

    watch->pid = pid;
    watch->config.request.details_pid = details_pid;
    vec_push(&watch->config.target.pids.ids, pid);
    pipeline_init(&watch->scene.pipeline, &watch->config, monotonic_ns(), 0);
    model_init(&watch->scene.model);
    watch->source = proc_source_open(&watch->scene.pipeline);
    return watch;
}

static void watch_a_while(struct watch *watch)
{
    usleep(200000);
    watch->scene.now_ns = monotonic_ns();
    watch->source->flush(watch->source, watch->scene.now_ns);
    scene_flush(&watch->scene);
}

static void watch_free(struct watch *watch)
{
    spawn_end(watch->pid);
    watch->source->close(watch->source);
    task_table_fini(&watch->scene.table);
    model_fini(&watch->scene.model);
    pipeline_fini(&watch->scene.pipeline);
    vec_free(&watch->config.target.pids.ids);
    free(watch);
}

static void a_hung_process_shows_its_threads(void **state)
{
    pid_t pid = spawn("waiter deadlock");

    (void)state;
    await_sleep(pid, "waiter", 3);

    struct watch *watch = watch_new(pid, 0);

    for (int i = 0; i < 2; i++) {
        watch_a_while(watch);

        const struct task_row *row = scene_row(&watch->scene, "backwards");

        assert_int_equal(watch->scene.table.rows.count, 3);
        assert_int_equal(row->value[THREAD_RUN_NS], 0);
        assert_int_equal(row->value[THREAD_STATE], 'S');
        assert_int_equal(row->value[THREAD_BLOCKED_NS], watch->scene.table.duration_ns);
        assert_true(row->process_value[PROCESS_RSS_BYTES] > 0);
    }
    watch_free(watch);
}

static void a_crowd_of_sleepers_is_never_looked_up(void **state)
{
    pid_t pid = spawn("throng 1000 >/dev/null");

    (void)state;
    await_threads(pid, "throng", 1002);
    shell_ok("until [ $(grep -l ') R ' /proc/%d/task/*/stat | wc -l) -le 1 ]; do sleep 0.1; done",
             pid);

    struct watch *watch = watch_new(pid, 0);

    watch_a_while(watch);
    assert_in_range(watch->scene.pipeline.tasks.all.count, 1, 10);
    watch_free(watch);
}

static void a_program_that_writes_a_byte_at_a_time_is_plain_to_see(void **state)
{
    pid_t pid = spawn("dd if=/dev/zero of=/dev/null bs=1");

    (void)state;
    if (access("/proc/self/io", R_OK) != 0)
        skip_because("this kernel does not count I/O");
    await_threads(pid, "dd", 1);

    struct watch *watch = watch_new(pid, pid);

    watch_a_while(watch);

    const int64_t *values = scene_row(&watch->scene, "dd")->process_value;

    assert_true(values[PROCESS_WRITE_CALLS] > 100);
    assert_near((double)values[PROCESS_WRITE_BYTES], (double)values[PROCESS_WRITE_CALLS], 2);
    assert_in_range(values[PROCESS_IO_NS], 1, watch->scene.table.duration_ns);
    assert_true(values[PROCESS_PEAK_BYTES] >= values[PROCESS_RSS_BYTES]);
    watch_free(watch);
}

TEST_MAIN(cmocka_unit_test(a_hung_process_shows_its_threads),
          cmocka_unit_test(a_crowd_of_sleepers_is_never_looked_up),
          cmocka_unit_test(a_program_that_writes_a_byte_at_a_time_is_plain_to_see))
