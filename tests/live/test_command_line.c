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

static void a_command_ends_with_pmutop(void **state)
{
    (void)state;
    shell_ok("pmutop -b -n 1 -d 1 -- sh -c 'echo $$ >pid; exec sleep 600'");
    assert_int_not_equal(shell("kill -0 $(cat pid)").status, 0);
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
          cmocka_unit_test(a_command_ends_with_pmutop),
          cmocka_unit_test(the_manual_has_every_option_and_key),
          cmocka_unit_test(shells_complete_options_and_values))
