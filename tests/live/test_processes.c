/* Processes that come, change and go while they are watched. */
#include "support/figures.h"
#include "support/test.h"

#include <string.h>

#define JSON "pmutop --format json "
#define FOLDED "pmutop --format folded "
#define IN_NAMESPACE "unshare -pf --mount-proc "

static void need_namespace(void)
{
    need_root();
    need_perf();
    if (shell(IN_NAMESPACE "true").status != 0)
        skip_because("no pid namespace can be made");
}

static void short_processes_are_named_from_records(void **state)
{
    (void)state;
    need_namespace();

    const char *folded = shell_ok(IN_NAMESPACE FOLDED "-a -- sh -c 'for i in $(seq 30); do "
                                                      "spin 0.02; done' | grep '^spin;'");

    assert_true(folded_weight(folded, ";main;outer;middle;hot") > 0.4e9);
    assert_true(folded_percent(folded, ";main;outer;middle;hot") > 80);
}

static void an_orphan_has_the_right_names_before_and_after_its_exec(void **state)
{
    (void)state;
    need_perf();

    /* The pipe keeps the shell waiting for the orphan. */
    const char *folded = shell_ok(FOLDED "-d 0.2 -- sh -c 'heir 0.4 spin 0.8 | cat'");

    assert_near(folded_weight(folded, "heir;_start;") / 1e9, 0.4, 0.15);
    assert_near(folded_weight(folded, ";main;inherited_work") / 1e9, 0.4, 0.15);
    assert_near(folded_weight(folded, "spin;_start;") / 1e9, 0.4, 0.15);
    assert_near(folded_weight(folded, ";middle;hot") / 1e9, 0.4, 0.15);
    assert_lacks(folded, "pmutop;");
}

/* Runs spin, ends it, and runs split under the same pid. An orphan of spin's outlives both. */
static const char *watch_reuse(const char *pmutop)
{
    shell_ok("cat > reuse.sh <<'END'\n"
             "sh -c 'sleep 60 & exec spin' & first=$!\n"
             "until grep -qx spin /proc/$first/comm; do sleep 0.01; done\n"
             ": > out; eval \"exec %s -d 0.2\" > out & watcher=$!\n"
             "until grep -q '\"spin\"' out; do sleep 0.05; done\n"
             "kill $first; wait $first\n"
             "echo $((first - 1)) > /proc/sys/kernel/ns_last_pid\n"
             "split 0.6 & [ $! = $first ] || exit 3\n"
             "wait $!; kill $watcher; wait $watcher; cat out\n"
             "END",
             pmutop);
    return shell_ok(IN_NAMESPACE "sh reuse.sh");
}

static void a_reused_pid_is_another_process(void **state)
{
    static const char *const ways[] = {"", "refuse 1 "};

    (void)state;
    need_namespace();
    if (shell("test -w /proc/sys/kernel/ns_last_pid").status != 0)
        skip_because("the next pid cannot be chosen");
    for (size_t i = 0; i < LENGTH(ways); i++) {
        char *all = xasprintf("%s" JSON "--args", ways[i]);
        char *one = xasprintf("%s" JSON "-p $first", ways[i]);
        const json_t *lines = json_lines(watch_reuse(all));
        size_t at;
        const json_t *line;

        assert_near(thread_seconds(lines, "split"), 0.6, 0.25);
        json_array_foreach (lines, at, line) {
            const json_t *split = find_thread(line, "split");
            const char *hot = json_string_value(json_object_get(split, "hot_function"));

            assert_true(!hot || strcmp(hot, "hot") != 0);
            if (split)
                assert_string_equal(
                    json_string_value(json_array_get(json_object_get(split, "args"), 0)), "split");
        }
        lines = json_lines(watch_reuse(one));
        assert_true(thread_seconds(lines, "spin") > 0);
        assert_near(thread_seconds(lines, "split"), 0, 0);
        free(all);
        free(one);
    }
}

static void compilers_of_a_parallel_build_have_their_command_lines(void **state)
{
    (void)state;
    need_perf();
    need_program("make");
    need_program("gcc");
    shell_ok(
        "mkdir build && cd build && for i in $(seq 100); do "
        "printf '#include <stdio.h>\\nint f(void) { return puts(\"%%s\"); }\\n' $i > unit$i.c; "
        "done && echo 'all: $(patsubst %%.c,%%.o,$(wildcard *.c))' > Makefile");

    const json_t *lines = json_lines(shell_ok(JSON "--args -- make -s -j2 -C build CC=gcc"));
    json_t *sources = json_object();
    size_t i, j, k;
    const json_t *line, *thread, *argument;

    json_array_foreach (lines, i, line)
        json_array_foreach (json_object_get(line, "threads"), j, thread)
            json_array_foreach (json_object_get(thread, "args"), k, argument)
                if (strcmp(json_string_value(json_object_get(thread, "comm")), "cc1") == 0 &&
                    strncmp(json_string_value(argument), "unit", 4) == 0 &&
                    json_at(thread, "ppid") > 0)
                    json_object_set_new(sources, json_string_value(argument), json_true());
    print_message("%zu of 100\n", json_object_size(sources));
    assert_in_range(json_object_size(sources), 98, 100);
    json_decref(sources);
}

static void priority_user_and_memory_are_those_of_the_interval(void **state)
{
    (void)state;
    need_perf();

    pid_t pid = spawn("nice -n 3 spin");

    await_threads(pid, "spin", 1);

    const json_t *lines =
        json_lines(shell_ok(JSON "-p %d -d 0.3 -n 5 | { read -r line; renice -n 7 -p %d >&2; "
                                 "printf '%%s\\n' \"$line\"; cat; }",
                            pid, pid));
    const json_t *first = find_thread(json_array_get(lines, 0), "spin");
    const json_t *last = find_thread(last_line(lines), "spin");

    spawn_end(pid);
    require(first && last, "spin is missing");
    assert_true(json_at(last, "nice") > json_at(first, "nice"));
    assert_near(json_at(last, "priority"), 20 + json_at(last, "nice"), 0);
    assert_in_range(json_at(last, "rss_bytes"), 100 << 10, 100 << 20);
    assert_contains(shell_ok("id -un"), json_string_value(json_object_get(last, "user")));
}

static void time_in_the_kernel_is_told_from_time_in_the_program(void **state)
{
    static const char *const ways[] = {"", "refuse 1 ", AS_NOBODY};

    (void)state;
    need_root();
    need_nobody_perf();
    for (size_t i = 0; i < LENGTH(ways); i++) {
        const char *user = strcmp(ways[i], AS_NOBODY) == 0 ? AS_NOBODY : "";
        pid_t burner = spawn("%sspin", user);
        pid_t copier = spawn("%sdd if=/dev/zero of=/dev/null bs=1M", user);

        await_threads(burner, "spin", 1);
        await_threads(copier, "dd", 1);

        const json_t *line = last_line(
            json_lines(shell_ok("%s" JSON "-d 0.5 -n 2 -p %d,%d", ways[i], burner, copier)));
        const json_t *spin = find_thread(line, "spin");
        const json_t *dd = find_thread(line, "dd");

        spawn_end(burner);
        spawn_end(copier);
        require(spin && dd, "a program is missing");
        assert_true(json_at(spin, "user_pct") > 3 * json_at(spin, "system_pct"));
        assert_true(json_at(dd, "system_pct") > 3 * json_at(dd, "user_pct"));
    }
}

static void a_command_s_life_begins_at_its_exec(void **state)
{
    (void)state;
    need_perf();

    /* After this its pages are in memory, and it has nothing to wait for. */
    shell_ok("env true");

    const json_t *line = last_line(json_lines(shell_ok(JSON "-d 60 -- true")));
    const json_t *command = find_thread(line, "true");

    require(command, "the command is missing");
    assert_near(json_at(command, "blocked_pct"), 0, 2);
}

static void a_chosen_thread_s_children_are_not_in_the_target(void **state)
{
    (void)state;
    need_perf();

    pid_t pid = spawn("sh -c 'sleep 2; sleep 600 &'");

    await_threads(pid, "sh", 1);

    struct output output = shell("timeout 20 " JSON "-t %d", pid);

    spawn_end(pid);
    assert_int_equal(output.status, 0);
    assert_contains(output.err, "has exited");
}

static void naming_new_code_starts_no_new_threads(void **state)
{
    (void)state;
    need_namespace();
    need_program("/usr/bin/python3");

    /* Each of the forty intervals has frames that none before had. */
    const char *tids = shell_ok(
        IN_NAMESPACE JSON "-a -d 0.1 -n 40 -- /usr/bin/python3 $SOURCE/bench/busy.py varied | "
                          "grep -o '\"pid\": *1, *\"tid\": *[0-9]*' | sort -u | wc -l");

    assert_in_range(strtol(tids, NULL, 10), 2, 20);
}

TEST_MAIN(cmocka_unit_test(naming_new_code_starts_no_new_threads),
          cmocka_unit_test(a_chosen_thread_s_children_are_not_in_the_target),
          cmocka_unit_test(a_command_s_life_begins_at_its_exec),
          cmocka_unit_test(short_processes_are_named_from_records),
          cmocka_unit_test(an_orphan_has_the_right_names_before_and_after_its_exec),
          cmocka_unit_test(a_reused_pid_is_another_process),
          cmocka_unit_test(compilers_of_a_parallel_build_have_their_command_lines),
          cmocka_unit_test(priority_user_and_memory_are_those_of_the_interval),
          cmocka_unit_test(time_in_the_kernel_is_told_from_time_in_the_program))
