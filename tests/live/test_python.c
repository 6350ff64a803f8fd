/* Python frames, on the real binary and each interpreter at hand. */
#include "support/callers.h"
#include "support/pythons.h"
#include "support/shell.h"
#include "support/test.h"

#include <stdio.h>

#define PROGRAMS "$SOURCE/tests/programs/python/"
#define OLDEST 9

static const char *run(const char *python, const char *arguments)
{
    char command[512];

    snprintf(command, sizeof command, "%s " PROGRAMS "%s", python, arguments);
    return folded_run("--frames python", command);
}

static void check_shares(const char *python)
{
    const char *folded = run(python, "shares.py 4");
    double polls = folded_weight(folded, "") / 1e7;

    assert_near(folded_weight(folded, "") / 1e9, 4, 1);
    assert_near(folded_percent(folded, ";<module> (shares.py);sixty (shares.py)"), 60,
                sampling_tolerance(60, polls));
    assert_near(folded_percent(folded, ";thirty (shares.py)"), 30, sampling_tolerance(30, polls));
    assert_near(folded_percent(folded, ";ten (shares.py)"), 10, sampling_tolerance(10, polls));
    assert_true(folded_percent(folded, "sleeper") < 1);
}

static void three_functions_get_their_shares_and_a_sleeper_none(void **state)
{
    (void)state;
    each_python(OLDEST, check_shares);
}

static void check_threads(const char *python)
{
    const char *folded = run(python, "kinds.py threads 1");

    check_under(folded, ";digest (", "run (threading.py);digest (kinds.py)", 99);
    check_under(folded, ";spin (", ";threads (kinds.py);spin (kinds.py)", 99);
}

static void threads_count_with_or_without_the_gil(void **state)
{
    (void)state;
    each_python(OLDEST, check_threads);
}

static void check_contained_fork(const char *python)
{
    char contained[256];

    snprintf(contained, sizeof contained, "unshare -pf %s", python);
    check_under(run(contained, "kinds.py forked 0.5"), ";spin (", ";forked (kinds.py);spin (", 99);
}

static void forked_child_is_read_in_a_pid_namespace(void **state)
{
    (void)state;
    if (shell("unshare -pf true").status)
        skip_because("cannot make a pid namespace");
    each_python(OLDEST, check_contained_fork);
}

static void check_names_and_depth(const char *python)
{
    check_under(run(python, "kinds.py names 0.4"), ";spin (",
                "__init__ (kinds.py);größe_計算 (kinds.py);spin (", 99);
    check_under(run(python, "kinds.py deep 0.5"), ";spin (", ";[truncated];recurse (", 90);
}

static void names_are_text_and_deep_stacks_are_marked(void **state)
{
    (void)state;
    each_python(OLDEST, check_names_and_depth);
}

static void check_races(const char *python)
{
    const char *folded = run(python, "kinds.py brief 1");

    assert_true(folded_percent(folded, ";brief (") > 50);
    assert_true(folded_percent(folded, "left (kinds.py);right_leaf") +
                    folded_percent(folded, "right (kinds.py);left_leaf") <
                2);
    folded = run(python, "kinds.py fleeting 0.6");
    check_under(folded, ";made_0", ";even (kinds.py);made_0", 95);
    check_under(folded, ";made_1", ";odd (kinds.py);made_1", 95);
}

static void reused_memory_gives_no_wrong_caller_or_name(void **state)
{
    (void)state;
    each_python(OLDEST, check_races);
}

static void unknown_version_is_explained(void **state)
{
    (void)state;
    need_perf();
    need_program("gcc");
    shell_ok("echo 'char _PyRuntime[4096], PyCode_Type[8]; const long Py_Version = 0x03630000;' | "
             "gcc -O2 -rdynamic $SOURCE/tests/workloads/spin.c -xc - -o future");
    assert_contains(shell("pmutop --frames python --format folded -- ./future 0.6").err,
                    "runs Python 3.99");
}

static void unreadable_process_is_explained(void **state)
{
    (void)state;
    need_root();
    need_perf();
    need_program("/usr/bin/python3");

    pid_t pid = spawn(AS_NOBODY "/usr/bin/python3 -c 'while True: pass'");
    struct output output = shell(
        "setpriv --bounding-set=-sys_ptrace pmutop --format json -d 0.5 -n 3 --frames python -p %d",
        pid);

    spawn_end(pid);
    assert_contains(output.err, "CAP_SYS_PTRACE");
}

TEST_MAIN(cmocka_unit_test(three_functions_get_their_shares_and_a_sleeper_none),
          cmocka_unit_test(threads_count_with_or_without_the_gil),
          cmocka_unit_test(forked_child_is_read_in_a_pid_namespace),
          cmocka_unit_test(names_are_text_and_deep_stacks_are_marked),
          cmocka_unit_test(reused_memory_gives_no_wrong_caller_or_name),
          cmocka_unit_test(unknown_version_is_explained),
          cmocka_unit_test(unreadable_process_is_explained))
