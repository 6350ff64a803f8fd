/* pmutop list, info and doctor, and the user's own screens, on this machine. */
#include "support/shell.h"
#include "support/test.h"

#include <string.h>
#include <unistd.h>

#define WITH_CONFIG(text)                                                               \
    "export XDG_CONFIG_HOME=$(mktemp -d -p .); XDG_CONFIG_HOME=$PWD/$XDG_CONFIG_HOME; " \
    "mkdir $XDG_CONFIG_HOME/pmutop; printf '" text "' >$XDG_CONFIG_HOME/pmutop/my.ini; "

static void list_agrees_with_what_e_accepts(void **state)
{
    (void)state;
    need_perf();

    const char *listing = shell_ok("pmutop list");
    bool counts_cycles = shell("pmutop -b -e cycles -- true").status == 0;

    assert_contains(listing, "yes    page-faults ");
    assert_contains(listing, "yes    memory ");
    assert_int_equal(strstr(listing, "no     cycles ") == NULL, counts_cycles);
}

static void list_takes_a_word_a_glob_or_a_kind(void **state)
{
    struct output missing = shell("pmutop list page-fualts");

    (void)state;
    assert_contains(shell_ok("pmutop list FAULTS"), "major-faults");
    assert_lacks(shell_ok("pmutop list 'page-*s'"), "major-faults");
    assert_contains(shell_ok("pmutop list presets"), "fp_ops");
    assert_contains(shell_ok("pmutop list screens"), "retiring_pct");
    assert_int_equal(missing.status, 1);
    assert_contains(missing.err, "did you mean 'page-faults'?");
}

static void info_counts_the_online_cpus(void **state)
{
    char *count = xasprintf(", %ld CPU", sysconf(_SC_NPROCESSORS_ONLN));
    const char *info = shell_ok("pmutop info");

    (void)state;
    assert_contains(info, count);
    assert_contains(info, "\nNUMA nodes\n  node ");
    assert_contains(info, "\nPMUs\n  core: ");
    free(count);
}

static void doctor_finds_a_low_descriptor_limit(void **state)
{
    (void)state;
    need_perf();
    assert_contains(shell_ok("pmutop doctor"), "ok   own processes");
    assert_contains(shell_ok("ulimit -n 64; pmutop doctor"),
                    "no   descriptors     the hard limit is 64");
}

static void doctor_names_a_seccomp_filter(void **state)
{
    struct output output = shell("refuse 1 pmutop doctor");

    (void)state;
    assert_int_equal(output.status, 1);
    assert_contains(output.out, "FAIL own processes   a seccomp filter");
    assert_contains(output.out, "CAP_PERFMON");
    assert_contains(shell("refuse 38 pmutop list cpu-clock").out, "Denied: a seccomp filter");
}

static void a_users_formula_reaches_the_output(void **state)
{
    (void)state;
    need_perf();

    json_t *lines = json_lines(shell_ok(
        WITH_CONFIG("[screen mine]\\r\\nmetrics = twice\\r\\n[metric twice]\\r\\nformula = 2 * "
                    "Minor-Faults\\r\\n") "pmutop --format json -d 60 --screen mine -- spin 0.05"));
    json_t *thread = json_array_get(json_object_get(json_array_get(lines, 0), "threads"), 0);

    assert_true(json_at(thread, "counters.minor-faults") > 10);
    assert_near(json_at(thread, "metrics.twice"), 2 * json_at(thread, "counters.minor-faults"),
                0.01);
}

static void a_mistyped_event_in_a_formula_is_reported(void **state)
{
    static const char *const commands[] = {"doctor", "-b -- true"};

    (void)state;
    for (size_t i = 0; i < LENGTH(commands); i++) {
        struct output output = shell(WITH_CONFIG("[screen s]\\nmetrics = m\\n[metric m]\\nformula "
                                                 "= page-fault / 2\\n") "pmutop %s 2>&1",
                                     commands[i]);

        assert_int_equal(output.status, 1);
        assert_contains(output.out,
                        "my.ini:4: unknown event 'page-fault'; did you mean 'page-faults'?");
    }
}

static void another_cpus_event_matters_only_on_its_own_screen(void **state)
{
    (void)state;
    need_perf();
#define FOREIGN WITH_CONFIG("[screen s]\\nmetrics = m\\n[metric m]\\nformula = PM_ELSEWHERE\\n")
    shell_ok(FOREIGN "pmutop -b -- true");
    assert_contains(shell(FOREIGN "pmutop -b --screen s -- true").err,
                    "my.ini:4: unknown event 'PM_ELSEWHERE'");
}

static void a_default_start_does_not_load_libpfm(void **state)
{
    (void)state;
    need_perf();

    const char *maps = shell("pmutop -b -- sh -c 'cat /proc/$PPID/maps'").err;

    assert_contains(maps, "libelf");
    assert_lacks(maps, "libpfm");
}

TEST_MAIN(cmocka_unit_test(list_agrees_with_what_e_accepts),
          cmocka_unit_test(list_takes_a_word_a_glob_or_a_kind),
          cmocka_unit_test(info_counts_the_online_cpus),
          cmocka_unit_test(doctor_finds_a_low_descriptor_limit),
          cmocka_unit_test(doctor_names_a_seccomp_filter),
          cmocka_unit_test(a_users_formula_reaches_the_output),
          cmocka_unit_test(a_mistyped_event_in_a_formula_is_reported),
          cmocka_unit_test(another_cpus_event_matters_only_on_its_own_screen),
          cmocka_unit_test(a_default_start_does_not_load_libpfm))
