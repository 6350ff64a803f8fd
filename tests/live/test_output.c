/* How a batch run of the real binary ends, and what it does to its file. */
#include "support/shell.h"
#include "support/test.h"

#define FIXTURE "$SOURCE/tests/fixtures/version1.pmutop"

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

static void what_was_recorded_is_never_overwritten(void **state)
{
    static const char *const calls[] = {
        "-o kept.pmutop", "-o kept.txt",
        "-o link",        "--format svg -o kept.pmutop",
        "-o perf.data",   "--format openmetrics -o kept.txt",
    };

    (void)state;
    shell_ok("cp " FIXTURE " kept.pmutop && cp kept.pmutop kept.txt && ln -s kept.txt link && "
             "echo PERFILE2 and more >perf.data");
    for (size_t i = 0; i < LENGTH(calls); i++) {
        struct output output = shell("pmutop -n 1 -d 0.1 -p $$ %s", calls[i]);

        assert_contains(output.err, "choose another name");
        assert_int_equal(output.status, 1);
    }
    assert_int_equal(shell("pmutop replay " FIXTURE " -o kept.txt").status, 1);
    shell_ok("cmp kept.pmutop " FIXTURE " && cmp kept.txt " FIXTURE " && grep more perf.data");
}

static void the_extension_chooses_unless_a_format_is_given(void **state)
{
    static const char *const cases[][3] = {
        {"-o a.svg", "a.svg", "<svg"},         {"-b -o a.JSON", "a.JSON", "{\"time\""},
        {"-o a.pmutop", "a.pmutop", "PMUTOP"}, {"-o b.svg --format csv", "b.svg", "duration_s,"},
        {"-o plain", "plain", "HOT FUNCTION"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_lacks(shell_ok("pmutop replay " FIXTURE " %s 2>&1", cases[i][0]), "writing");
        assert_contains(shell_ok("cat %s", cases[i][1]), cases[i][2]);
    }
    assert_contains(shell("pmutop replay " FIXTURE " -o a.html").err, "writing text to a.html");
    assert_contains(shell_ok("cat a.html"), "HOT FUNCTION");
    assert_contains(shell_ok("pmutop record -o c.svg -- true && cat c.svg"), "PMUTOP");
}

static void arguments_make_an_existing_file_private(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("umask 022; for f in open.txt open.json open.prom; do "
                                 "echo old >$f; pmutop replay " FIXTURE " -o $f; stat -c %%a $f; "
                                 "pmutop replay " FIXTURE " --args -o $f; stat -c %%a $f; done"),
                        "644\n600\n644\n600\n644\n600\n");
}

static void what_cannot_be_shown_is_said(void **state)
{
    const char *run = "pmutop --software --format folded";

    (void)state;
    need_perf();
    assert_contains(shell("%s --frames python -- split 0.1", run).err, "no Python frames");
    assert_contains(shell("%s -e major-faults -c 1000000 -- true", run).err, "no samples");
    assert_contains(shell("%s --screen topdown -- split 0.1", run).err, "screen 'topdown'");
    assert_lacks(shell("%s --screen memory -- split 0.1", run).err, "screen 'memory'");

    /* It takes branch records as -j any does, or fails as that does. */
    struct output implied = shell("pmutop --format folded --branches -- split 0.3");

    assert_int_equal(implied.status, shell("pmutop -b -j any -- split 0.1").status);
    assert_string_not_equal(implied.status ? implied.err : implied.out, "");
}

TEST_MAIN(cmocka_unit_test(what_was_recorded_is_never_overwritten),
          cmocka_unit_test(the_extension_chooses_unless_a_format_is_given),
          cmocka_unit_test(arguments_make_an_existing_file_private),
          cmocka_unit_test(what_cannot_be_shown_is_said),
          cmocka_unit_test(advice_on_missing_names_comes_once),
          cmocka_unit_test(a_count_gives_that_many_intervals),
          cmocka_unit_test(a_closed_pipe_is_reported),
          cmocka_unit_test(a_signal_still_gives_the_whole_run),
          cmocka_unit_test(a_missing_target_spares_the_file))
