/* guest: --icount --cpus 1 */
/* Two programs in two cgroups, one of them under a quota. */
#include "support/figures.h"
#include "support/test.h"

#define TOP "/sys/fs/cgroup"
#define JSON "pmutop --format json -F 99 -d 0.3 "

static int start_programs(void **state)
{
    static pid_t pids[2];

    shell_ok("echo +cpu > " TOP "/cgroup.subtree_control && "
             "mkdir -p " TOP "/free.service " TOP "/held.slice/held.service && "
             "echo '5000 25000' > " TOP "/held.slice/cpu.max");
    pids[0] = spawn("sh -c 'echo $$ > " TOP "/free.service/cgroup.procs; exec split 600'");
    pids[1] =
        spawn("sh -c 'echo $$ > " TOP "/held.slice/held.service/cgroup.procs; exec spin 600'");
    await_threads(pids[0], "split", 1);
    await_threads(pids[1], "spin", 1);
    *state = pids;
    return 0;
}

static int end_programs(void **state)
{
    const pid_t *pids = *state;

    spawn_end(pids[0]);
    spawn_end(pids[1]);
    return 0;
}

static const char *cgroup_of(const json_t *thread)
{
    require(thread, "a program is missing");
    return json_string_value(json_object_get(thread, "cgroup"));
}

static void the_one_under_a_quota_shows_as_throttled(void **state)
{
    const json_t *line = last_line(json_lines(shell_ok(JSON "-n 2")));
    const json_t *unlimited = find_thread(line, "split");
    const json_t *held = find_thread(line, "spin");

    (void)state;
    assert_contains(cgroup_of(unlimited), "free.service");
    assert_contains(cgroup_of(held), "held.service");
    print_message("held: %.1f%% running, %.1f%% preempted, %.1f%% throttled\n",
                  json_at(held, "cpu_pct"), json_at(held, "preempted_pct"),
                  json_at(held, "throttled_pct"));
    assert_near(json_at(unlimited, "throttled_pct"), 0, 0);
    assert_true(json_at(held, "throttled_pct") > 20);
    assert_near(json_at(held, "cpu_pct"), 20, 6);
    assert_near(json_at(held, "preempted_pct"), 80, 6);
}

static void a_cgroup_target_holds_only_its_own(void **state)
{
    static const char *const names[] = {"/held.slice", TOP "/held.slice/held.service", "held"};

    (void)state;
    for (size_t i = 0; i < LENGTH(names); i++) {
        const json_t *lines = json_lines(shell_ok(JSON "-n 1 -G %s", names[i]));

        assert_true(thread_seconds(lines, "spin") > 0);
        assert_near(thread_seconds(lines, NULL), thread_seconds(lines, "spin"), 0);
    }
    assert_contains(shell(JSON "-G nowhere").err, "there is no cgroup 'nowhere'");
}

static void a_program_that_enters_the_cgroup_enters_the_target(void **state)
{
    const pid_t *pids = *state;
    const json_t *lines = json_lines(shell_ok(
        "mkdir " TOP "/late && " JSON "-n 4 -G late | { read -r line; printf '%%s\\n' \"$line\"; "
        "echo %d > " TOP "/late/cgroup.procs; cat; }",
        pids[0]));

    assert_null(find_thread(json_array_get(lines, 0), "split"));
    assert_contains(cgroup_of(find_thread(last_line(lines), "split")), "late");
}

#define with_programs(test) cmocka_unit_test_setup_teardown(test, start_programs, end_programs)

TEST_MAIN(with_programs(the_one_under_a_quota_shows_as_throttled),
          with_programs(a_cgroup_target_holds_only_its_own),
          with_programs(a_program_that_enters_the_cgroup_enters_the_target))
