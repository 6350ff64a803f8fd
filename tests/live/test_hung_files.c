/* The real binary beside a file system that stops answering, in a mount namespace of its own. */
#include "support/built.h"
#include "support/shell.h"
#include "support/test.h"

#include <string.h>

#define WHOLE ";main;outer;middle;hot"

/* `ends PID` fails unless that child is reaped within the two seconds that pmutop promises. */
static const char prelude[] =
    "set -e; rm -rf stall out* mnt; mkdir mnt; children=\n"
    "trap 'rm -f stall; kill -9 $children 2> /dev/null || :' EXIT\n"
    "start() { \"$@\" & children=\"$children $!\"; }\n"
    "await() { for i in $(seq 400); do eval \"$1\" && return; sleep 0.05; done;\n"
    "          echo \"never: $1\" >&2; exit 1; }\n"
    "serve() { start stallfs mnt \"$@\"; await 'grep -q \" $PWD/mnt \" /proc/mounts'; }\n"
    "busy() { await \"[ \\$(cut -d' ' -f14 /proc/$1/stat) -gt 10 ]\"; }\n"
    "pair() { serve bin/spin; start mnt/served; remote=$!; start spin; near=$!; busy $remote; }\n"
    "ends() { timeout 2 tail -s 0.02 --pid $1 -f /dev/null; wait $1 || :; }\n";

static struct output run(const char *script)
{
    need_root();
    need_perf();
    if (shell("unshare -m sh -c ': <> /dev/fuse'").status)
        skip_because("no FUSE, or no mount namespace");

    char *text = xasprintf("%s%s\n", prelude, script);

    write_source("script", text);
    free(text);

    struct output output = shell("timeout -s KILL 50 unshare -m bash script");

    require(!output.status, "the script failed: %s", output.err);
    return output;
}

static void assert_whole(const char *folded, const char *program)
{
    char *all = xasprintf("%s;", program);
    const char *lines = NULL;

    write_source("folded", folded);
    lines = shell_ok("grep '^%s' folded", all);
    require(folded_percent(lines, WHOLE) > 80, "%s lacks its stacks:\n%s", program, lines);
    free(all);
}

static void a_hung_file_costs_only_its_own_names(void **state)
{
    struct output output =
        run("pair; touch stall; pmutop --format folded -d 0.5 -n 4 -p $remote,$near");

    (void)state;
    assert_whole(output.out, "spin");
    assert_contains(output.out, "served+0x");
    assert_contains(output.err, "/mnt/served, so frames there lack names");
}

static void a_late_file_names_the_earlier_frames_of_a_recording(void **state)
{
    struct output output = run("pair; touch stall\n"
                               "start pmutop record -d 0.2 -o out -p $remote 2> out.err; top=$!\n"
                               "await 'grep -q mnt/served out.err'; rm stall\n"
                               "await 'pmutop replay --format folded out 2>&1 | grep -q hot'\n"
                               "kill $top; ends $top; pmutop replay --format folded out");

    (void)state;
    assert_contains(output.out, "[truncated];hot");
    assert_lacks(output.out, "served+0x");
}

static void a_hang_after_the_first_sample_costs_nothing(void **state)
{
    struct output output = run("pair; start pmutop record -d 0.2 -o out -p $remote,$near; top=$!\n"
                               "await 'pmutop replay --format folded out | grep -q ^served.*hot'\n"
                               "touch stall\n"
                               "for n in 1 2 3 4 5; do size=$(stat -c %s out)\n"
                               "    await '[ $(stat -c %s out) -gt $size ]'; done\n"
                               "kill $top; ends $top; pmutop replay --format folded out");

    (void)state;
    assert_whole(output.out, "spin");
    assert_whole(output.out, "served");
}

static void signals_end_it_and_close_its_pipe(void **state)
{
    (void)state;
    run("pair; touch stall; mkfifo out.pipe\n"
        "for signal in INT TERM HUP KILL; do\n"
        "    cat out.pipe > out & reader=$!\n"
        "    env --default-signal pmutop --format json -d 0.2 -p $remote > out.pipe 2>&1 &\n"
        "    top=$!; children=\"$children $top\"\n"
        "    await 'grep -q \"file system of\" out'\n"
        "    helper=$(cat /proc/$top/task/$top/children); helpers=\"$helpers $helper\"\n"
        "    kill -$signal $top; ends $top; ends $reader; rm out\n"
        "done\n"
        "rm stall; [ $(echo $helpers | wc -w) = 4 ]\n"
        "for helper in $helpers; do\n"
        "    await '! grep -qs \"^State:.[^Z]\" /proc/$helper/task/*/status'; done");
}

static void the_screen_goes_on_and_keys_end_it(void **state)
{
    (void)state;
    need_program("tmux");
    run("pair; touch stall; t() { tmux -S out.socket \"$@\"; }\n"
        "start tmux -S out.socket -f /dev/null -D; await '[ -S out.socket ]'\n"
        "for key in q C-c; do\n"
        "    t new -d -s $key -x 200 -y 40 \"exec pmutop -d 0.3 -p $remote,$near\"\n"
        "    await 't capture-pane -p -t $key | grep -q \"file system of.*mnt/served\"'\n"
        "    top=$(t display -p -t $key '#{pane_pid}'); t send -t $key $key\n"
        /* tmux may be slow to reap it, so all of its threads being dead will do. */
        "    timeout 2 sh -c \"while grep -qs '^State:.[^ZX]' /proc/$top/task/*/status; do\n"
        "        sleep 0.02; done\"\n"
        "done");
}

static void a_hung_name_service_leaves_numbers(void **state)
{
    struct output output = run("serve /etc/passwd; mount --bind mnt/served /etc/passwd\n"
                               "start spin; near=$!; touch stall\n"
                               "timeout -s KILL 10 pmutop --format json -d 0.3 -n 2 -p $near");

    (void)state;
    assert_int_equal(json_array_size(json_lines(output.out)), 2);
    assert_contains(output.out, "\"user\": \"0\"");
}

static void root_names_a_program_on_a_users_mount(void **state)
{
    struct output output =
        run("serve bin/spin 65534; if cat mnt/served 2> /dev/null; then exit 1; fi\n"
            "start " AS_NOBODY "sh -c 'exec mnt/served'; busy $!\n"
            "pmutop --format folded -d 0.5 -n 4 -p $!");

    (void)state;
    require(folded_percent(output.out, ";hot") > 80 && folded_percent(output.out, WHOLE) > 50,
            "it is not named:\n%s", output.out);
}

static void too_few_descriptors_are_given_as_the_cause(void **state)
{
    bool has_told = false;

    (void)state;
    need_perf();
    /* How many the events take depends on the machine. */
    for (int limit = 12; limit < 64 && !has_told; limit++) {
        struct output output = shell("ulimit -n %d; pmutop --format folded -- spin 0.1", limit);

        assert_lacks(output.err, "replaced");
        assert_lacks(output.err, "overwritten");
        assert_lacks(output.err, "kptr_restrict is unknown");
        has_told = !output.status && strstr(output.err, "pmutop has too many files open");
    }
    assert_true(has_told);
}

static void the_debuginfod_cache_is_used_without_a_server(void **state)
{
    (void)state;
    need_perf();
    need_program("readelf");
    need_program("strip");
    shell_ok("strip bin/spin -o bare; id=$(readelf -n bare | sed -n 's/.*Build ID: //p');"
             "mkdir -p cache/$id; cp bin/spin cache/$id/debuginfo");
    assert_lacks(shell_ok("pmutop --format folded -- ./bare 0.3"), WHOLE);
    assert_contains(
        shell_ok("DEBUGINFOD_CACHE_PATH=$PWD/cache pmutop --format folded -- ./bare 0.3"), WHOLE);
}

TEST_MAIN(cmocka_unit_test(a_hung_file_costs_only_its_own_names),
          cmocka_unit_test(a_late_file_names_the_earlier_frames_of_a_recording),
          cmocka_unit_test(a_hang_after_the_first_sample_costs_nothing),
          cmocka_unit_test(signals_end_it_and_close_its_pipe),
          cmocka_unit_test(the_screen_goes_on_and_keys_end_it),
          cmocka_unit_test(a_hung_name_service_leaves_numbers),
          cmocka_unit_test(root_names_a_program_on_a_users_mount),
          cmocka_unit_test(too_few_descriptors_are_given_as_the_cause),
          cmocka_unit_test(the_debuginfod_cache_is_used_without_a_server))
