/* Files that perf record has just written, against what perf itself reads in them. */
#include "support/figures.h"
#include "support/test.h"

#include <string.h>

/* -N keeps copies of the binaries out of the home folder. */
#define RECORD "perf record -q -N --no-bpf-event -F 999 "

static void need_perf_tool(void)
{
    need_perf();
    need_program("perf");
    if (shell(RECORD "-e cpu-clock -o probe.data true").status != 0)
        skip_because("perf record does not work here");
}

static double sum_of(const char *json, const char *path)
{
    double sum = 0;
    size_t index;
    json_t *line;
    json_t *lines = json_lines(json);

    json_array_foreach (lines, index, line)
        sum += json_at(line, path);
    return sum;
}

static void assert_same_samples(const char *file)
{
    double expected = strtod(shell_ok("perf script -G -F period -i %s | wc -l", file), NULL);

    assert_true(expected > 100);
    assert_near(sum_of(shell_ok("pmutop replay %s --format json", file), "health.samples"),
                expected, 0);
}

/* With both reading the same samples, only a stack that one of them cannot unwind makes a gap. */
static void assert_same_shares(const char *file)
{
    static const char *const functions[] = {"sixty", "thirty", "ten", "work"};
    const char *folded = shell_ok("pmutop replay %s --format folded", file);

    shell_ok("perf report -i %s --stdio --children --no-inline -g none -s sym >report", file);
    for (size_t i = 0; i < LENGTH(functions); i++) {
        char *frame = xasprintf(";%s", functions[i]);
        double expected =
            strtod(shell_ok("grep -m 1 '\\[\\.\\] %s\\b' report", functions[i]), NULL);

        assert_near(folded_percent(folded, frame), expected, 1);
        free(frame);
    }
    assert_same_samples(file);
}

static void dwarf_stacks_agree_with_perf_report(void **state)
{
    (void)state;
    need_perf_tool();
    shell_ok(RECORD "-e cpu-clock --call-graph dwarf -o dwarf.data split 1");
    assert_same_shares("dwarf.data");
    assert_string_equal(shell_ok("cat dwarf.data | pmutop replay - --format folded"),
                        shell_ok("pmutop replay dwarf.data --format folded"));
}

static void frame_pointer_stacks_agree_with_perf_report(void **state)
{
    (void)state;
    need_perf_tool();
    need_program("cc");
    shell_ok("cc -O0 -o framed $SOURCE/tests/workloads/split.c && " RECORD
             "-e cpu-clock -g -o fp.data ./framed 1");
    assert_same_shares("fp.data");
}

static void compressed_and_piped_files_agree_with_perf_report(void **state)
{
    (void)state;
    need_perf_tool();
    shell_ok(RECORD "-e cpu-clock --call-graph dwarf --buildid-mmap -o - split 0.5 >pipe.data");
    assert_contains(shell_ok("cat pipe.data | pmutop replay - --format folded"),
                    ";main;sixty;work ");
    assert_same_samples("- <pipe.data");
    if (shell(RECORD "-z -e cpu-clock --call-graph dwarf --buildid-mmap -o zstd.data split 1")
            .status)
        skip_because("this perf cannot compress");
    assert_same_shares("zstd.data");
}

static void a_folder_from_several_threads_agrees_with_perf_report(void **state)
{
    (void)state;
    need_perf_tool();
    if (shell(RECORD "--threads -e cpu-clock -o probe.folder true").status)
        skip_because("this perf has no --threads");
    shell_ok(RECORD "--threads -e cpu-clock --call-graph dwarf -o folder split 1");
    assert_same_shares("folder");
    assert_string_equal(shell_ok("pmutop replay folder/data --format folded"),
                        shell_ok("pmutop replay folder --format folded"));

    /* Two processes at once: the files are merged in order of time. */
    shell_ok(RECORD "--threads -e cpu-clock -o both sh -c 'split 0.6 & split 0.6; wait'");
    assert_same_samples("both");
    assert_near(
        json_at(json_array_get(json_lines(shell_ok("pmutop replay both -d 0.2 --format json")), 1),
                "health.samples"),
        strtod(shell_ok("perf script -G --ns --show-task-events -F time -i both | awk '{t = $1 + "
                        "0} !t {next} !s {s = t} "
                        "!/PERF_RECORD/ && t >= s + 0.2 && t < s + 0.4 {n++} END {print n + 0}'"),
               NULL),
        2);
    assert_contains(shell("cp folder/data alone && pmutop replay alone --format folded 2>&1").out,
                    "give the folder");
}

static void every_way_of_recording_gives_the_samples_that_perf_reads(void **state)
{
    static const char *const ways[] = {
        "-e cpu-clock --overwrite",
        "-e cpu-clock --per-thread",
        "-e cpu-clock --no-timestamp --no-period -s",
        "-e cpu-clock -d -W --sample-cpu -k mono -I --user-regs=sp -g",
        "-e cpu-clock/call-graph=fp/,page-faults/period=1,time=0/,task-clock/call-graph=dwarf/",
    };

    (void)state;
    need_perf_tool();
    for (size_t i = 0; i < LENGTH(ways); i++) {
        shell_ok(RECORD "%s -o way.data split 0.3", ways[i]);
        assert_same_samples("way.data");
    }
}

static void each_event_of_a_group_has_its_own_stacks(void **state)
{
    (void)state;
    need_perf_tool();
    shell_ok(RECORD "-e '{cpu-clock,page-faults/period=1/}' -o group.data split 0.3 && " RECORD
                    "-e '{cpu-clock,page-faults}:S' -o read.data split 0.3");
    for (const char *const *file = (const char *const[]){"group.data", "read.data", NULL}; *file;
         file++) {
        const char *expected = shell_ok(
            "perf script -F event,period -i %s | awk '/page-faults/ {n += $1} END {print n}'",
            *file);

        assert_same_samples(*file);
        assert_near(
            folded_weight(shell_ok("pmutop replay %s -e page-faults --format folded", *file), ""),
            strtod(expected, NULL), 0);
    }
}

static void another_build_at_the_same_path_lends_no_names(void **state)
{
    (void)state;
    need_perf_tool();
    need_program("cc");
    shell_ok("cc -O2 -Wl,--build-id -o app $SOURCE/tests/workloads/split.c && " RECORD
             "-e cpu-clock -o old.data ./app 0.3");
    assert_contains(shell_ok("pmutop replay old.data --format folded"), ";work ");
    shell_ok("pmutop replay old.data --format recording -o kept.pmutop && "
             "cc -O2 -Wl,--build-id -Dwork=wrong -Dten=eleven -g -o app "
             "$SOURCE/tests/workloads/split.c");

    const char *folded = shell_ok("pmutop replay old.data --format folded");

    assert_contains(folded, ";app+0x");
    assert_lacks(folded, "wrong");
    shell_ok(RECORD "-e cpu-clock -o new.data ./app 0.3");

    const char *diff = shell_ok("pmutop diff kept.pmutop new.data");

    assert_contains(strstr(diff, "Old only"), "  work\n");
    assert_contains(strstr(diff, "New only"), "  wrong\n");
}

static void without_a_build_id_only_the_unchanged_file_lends_names(void **state)
{
    (void)state;
    need_perf_tool();
    need_program("cc");
    /* The pause is for perf's clock, which drifts from the wall clock. */
    shell_ok("cc -O2 -o piped $SOURCE/tests/workloads/split.c && sleep 2");

    pid_t pid = spawn("./piped 60");

    await_threads(pid, "piped", 1);
    shell_ok(RECORD "-e cpu-clock --call-graph dwarf -o - -p %d -- sleep 0.5 >attached.data", pid);
    spawn_end(pid);
    assert_contains(shell_ok("cat attached.data | pmutop replay - --format folded"),
                    "piped;_start;");
    /* The copy keeps the inode, and takes an old date. */
    shell_ok("sleep 2 && cc -O2 -Dwork=wrong -o other $SOURCE/tests/workloads/split.c && "
             "touch -d yesterday other && cp -p other piped");

    const char *folded = shell_ok("cat attached.data | pmutop replay - --format folded");

    assert_contains(folded, ";piped+0x");
    assert_lacks(folded, "wrong");
}

static void switch_records_give_off_cpu_stacks(void **state)
{
    (void)state;
    need_perf_tool();
    need_root();
    shell_ok(RECORD "-e cs/period=1/ --switch-events --call-graph dwarf -o waits.data sleep 0.5");
    assert_true(folded_weight(shell_ok("pmutop replay waits.data --off-cpu --format folded"),
                              "nanosleep") > 0.45e9);
}

TEST_MAIN(cmocka_unit_test(dwarf_stacks_agree_with_perf_report),
          cmocka_unit_test(frame_pointer_stacks_agree_with_perf_report),
          cmocka_unit_test(compressed_and_piped_files_agree_with_perf_report),
          cmocka_unit_test(a_folder_from_several_threads_agrees_with_perf_report),
          cmocka_unit_test(every_way_of_recording_gives_the_samples_that_perf_reads),
          cmocka_unit_test(each_event_of_a_group_has_its_own_stacks),
          cmocka_unit_test(another_build_at_the_same_path_lends_no_names),
          cmocka_unit_test(without_a_build_id_only_the_unchanged_file_lends_names),
          cmocka_unit_test(switch_records_give_off_cpu_stacks))
