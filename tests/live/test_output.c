/* How a batch run of the real binary ends. */
#include "support/shell.h"
#include "support/test.h"

static void a_count_gives_that_many_intervals(void **state)
{
    (void)state;
    assert_int_equal(
        json_array_size(json_lines(shell_ok("pmutop --format json -d 0.1 -n 3 -p $$"))), 3);
}

static void a_closed_pipe_is_reported(void **state)
{
    (void)state;
    assert_contains(shell("(pmutop -d 0.1 -p $$; echo status $? >&2) | head -1").err,
                    "cannot write to standard output: Broken pipe\nstatus 1\n");
}

static void a_signal_still_gives_the_whole_run(void **state)
{
    (void)state;
    need_perf();

    /* The command starts once pmutop is collecting, and tells it to stop after its work. */
    shell("pmutop --format folded -o run.folded -- sh -c 'split 0.3; kill -INT $PPID; exec sleep "
          "60'");
    assert_true(folded_weight(shell_ok("cat run.folded"), ";work") > 0.2e9);
}

static void a_missing_target_spares_the_file(void **state)
{
    (void)state;
    assert_int_equal(shell("echo kept >old.svg; pmutop --format svg -o old.svg -p 4194303").status,
                     1);
    assert_string_equal(shell_ok("cat old.svg"), "kept\n");
}

static void advice_on_missing_names_comes_once(void **state)
{
    (void)state;
    need_perf();
    need_program("objcopy");
    assert_string_equal(
        shell_ok(
            "objcopy -S -R .note.gnu.build-id \"$(command -v split)\" bare && "
            "pmutop --format json -o bare.json -- ./bare 1.5 2>&1 | grep -c '^pmutop: bare: '"),
        "1\n");
}

TEST_MAIN(cmocka_unit_test(advice_on_missing_names_comes_once),
          cmocka_unit_test(a_count_gives_that_many_intervals),
          cmocka_unit_test(a_closed_pipe_is_reported),
          cmocka_unit_test(a_signal_still_gives_the_whole_run),
          cmocka_unit_test(a_missing_target_spares_the_file))
