/* Wrong calls, launched commands, and what is generated from the tables of options and keys. */
#include "support/shell.h"
#include "support/test.h"

static void a_wrong_call_names_its_value(void **state)
{
    static const char *const cases[][2] = {
        {"-p 12,x", "'12,x'"},
        {"-C 3-1", "'3-1'"},
        {"-d 0", "'0'"},
        {"-d nan", "'nan'"},
        {"-n -1", "'-1'"},
        {"-F 99 -c 5", "give one"},
        {"-u no-such-user", "'no-such-user'"},
        {"--call-graph dwarf,70000", "65528"},
        {"--frames java", "'java'"},
        {"--screen nothing", "overview"},
        {"--bogus", "--bogus"},
        {"-p", "-p needs a value"},
        {"sleep", "pmutop -- sleep"},
        {"record", "-o FILE"},
        {"replay", "FILE"},
        {"doctor -p 1", "--pid"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct output output = shell("pmutop %s", cases[i][0]);

        assert_contains(output.err, cases[i][1]);
        assert_int_equal(output.status, 2);
        assert_string_equal(output.out, "");
    }
}

static void a_command_keeps_its_input_and_status(void **state)
{
    struct output output = shell("echo hello | pmutop --format json -- sh -c 'cat; exit 7'");

    (void)state;
    assert_int_equal(output.status, 7);
    assert_contains(output.err, "hello");
    assert_true(json_array_size(json_lines(output.out)) >= 1);
    assert_int_equal(shell("pmutop -b -- sh -c 'kill -KILL $$'").status, 137);
    output = shell("pmutop -b -- ./no-such-program");
    assert_int_equal(output.status, 127);
    assert_contains(output.err, "'./no-such-program'");
}

#define IS_ALIVE(file) "grep -qs '^State:.[^Z]' /proc/$(cat " file ")/status"

static void a_command_ends_with_pmutop_and_its_group_too(void **state)
{
    (void)state;
    shell_ok("echo 'sleep 60 & echo $! >child; (sleep 60 & echo $! >orphan); "
             "setsid sleep 60 & echo $! >daemon; echo $$ >command; wait; exit 7' >job");

    /* The neighbour shares the process group, but is not the command's. */
    struct output output = shell("sleep 60 >&- 2>&- & echo $! >neighbour; "
                                 "pmutop -n 1 -d 1 -o out -- sh job >log 2>&1");
    int spared = shell(IS_ALIVE("daemon") " && " IS_ALIVE("neighbour")).status;

    shell("kill $(cat daemon neighbour)");
    assert_int_equal(output.status, 143);
    assert_int_equal(spared, 0);
    assert_int_not_equal(shell(IS_ALIVE("command")).status, 0);
    assert_int_not_equal(shell(IS_ALIVE("child")).status, 0);
    assert_int_not_equal(shell(IS_ALIVE("orphan")).status, 0);
}

static void a_child_from_before_the_exec_is_not_the_commands(void **state)
{
    (void)state;
    assert_int_equal(
        shell("sleep 60 >&- 2>&- & echo $! >older; exec pmutop -b -n 1 -d 0.2 -- sleep 60").status,
        143);
    shell_ok(IS_ALIVE("older") " && kill $(cat older)");
}

static void an_ended_command_gives_the_status_that_a_shell_would(void **state)
{
    (void)state;
    assert_int_equal(shell("pmutop -b -n 1 -- sh -c 'trap \"exit 9\" TERM; sleep 60'").status, 9);
    assert_int_equal(shell("pmutop -b -n 1 -- sh -c 'trap \"\" TERM; sleep 60'").status, 137);
    assert_int_equal(shell("pmutop -b -n 1 -- sh -c 'kill -STOP $$'").status, 143);
}

static void a_command_inherits_nothing_of_pmutops(void **state)
{
    static const char *const probes[] = {
        "grep -E '^Sig(Blk|Ign)' /proc/self/status",
        "cat /proc/self/limits",
        "nice",
        "ls /proc/self/fd",
    };
    static const char *const setups[] = {
        "",
        "ulimit -Sn 200; env --ignore-signal=INT,CHLD,PIPE --block-signal=USR1",
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(probes); i++)
        for (size_t j = 0; j < LENGTH(setups); j++)
            assert_string_equal(shell_ok("%s pmutop -o out -- %s", setups[j], probes[i]),
                                shell_ok("%s %s", setups[j], probes[i]));
}

static void closed_standard_descriptors_spoil_no_file(void **state)
{
    static const char *const closings[] = {"<&-", ">&-", "2>&-", "<&- >&- 2>&-"};

    (void)state;
    for (size_t i = 0; i < LENGTH(closings); i++) {
        shell_ok("pmutop record -o closed%zu -- sh -c 'echo a; echo b >&2; true' %s", i,
                 closings[i]);
        assert_lacks(shell_ok("pmutop replay closed%zu --format json 2>&1", i), "cut short");
    }
    shell_ok("pmutop record -o - -- echo noise 2>&- | pmutop replay - -b");
    shell_ok("pmutop -o out -- test ! -e /proc/self/fd/0 <&-");
    assert_int_equal(shell("pmutop -n 1 -d 0.1 -p $$ >&-").status, 1);
}

static void a_report_that_cannot_be_written_fails(void **state)
{
    static const char *const calls[] = {
        "list",
        "info",
        "doctor",
        "--help",
        "record --help",
        "--version",
        "diff $SOURCE/tests/fixtures/version1.pmutop $SOURCE/tests/fixtures/version1.pmutop",
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(calls); i++) {
        struct output output = shell("pmutop %s >/dev/full", calls[i]);

        assert_contains(output.err, "cannot write to standard output: No space left");
        assert_int_equal(output.status, 1);
    }
}

static void downloads_need_a_server(void **state)
{
    struct output output = shell("DEBUGINFOD_URLS= pmutop --debuginfod -n 1 -p $$");

    (void)state;
    assert_contains(output.err, "set DEBUGINFOD_URLS");
    assert_int_equal(output.status, 1);
}

#define DESCRIBE "'" BUILD_DIR "/packaging/describe' "

static void the_manual_has_every_option_and_key(void **state)
{
    (void)state;
    need_program("man");

    struct output page =
        shell(DESCRIBE "man | MANWIDTH=200 LC_ALL=C man --warnings -l - | tee page");

    assert_string_equal(page.err, "");
    assert_contains(page.out, "baseline");
    shell_ok("for o in $(pmutop -h | grep -o -- '--[a-z-]*'); do grep -q -- $o page || exit; done");
}

static void shells_complete_options_and_values(void **state)
{
    (void)state;
    assert_string_equal(shell_ok(DESCRIBE
                                 "bash >c; bash -c '. ./c; COMP_WORDS=(pmutop --format fo); "
                                 "COMP_CWORD=2; _pmutop; echo ${COMPREPLY[*]}'"),
                        "folded\n");
    need_program("fish");
    assert_contains(
        shell_ok(DESCRIBE "fish >c; fish -Nc 'source c; complete -C \"pmutop replay --fro\"'"),
        "--from");
    need_program("zsh");
    shell_ok(DESCRIBE "zsh >c; zsh -n c");
}

TEST_MAIN(cmocka_unit_test(a_wrong_call_names_its_value),
          cmocka_unit_test(a_command_keeps_its_input_and_status),
          cmocka_unit_test(a_command_ends_with_pmutop_and_its_group_too),
          cmocka_unit_test(a_child_from_before_the_exec_is_not_the_commands),
          cmocka_unit_test(an_ended_command_gives_the_status_that_a_shell_would),
          cmocka_unit_test(a_command_inherits_nothing_of_pmutops),
          cmocka_unit_test(closed_standard_descriptors_spoil_no_file),
          cmocka_unit_test(a_report_that_cannot_be_written_fails),
          cmocka_unit_test(downloads_need_a_server),
          cmocka_unit_test(the_manual_has_every_option_and_key),
          cmocka_unit_test(shells_complete_options_and_values))
