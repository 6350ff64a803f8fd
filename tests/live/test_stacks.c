/* Stacks that profilers break, on the real binary. */
#include "support/callers.h"
#include "support/shell.h"
#include "support/test.h"

#define CALLERS ";main;outer;middle;"
#define WITH_FP "-fno-omit-frame-pointer"
#define WITHOUT_FP "-fomit-frame-pointer"
#define NO_TABLES " -fno-asynchronous-unwind-tables -fno-unwind-tables"

static void build(const char *flags)
{
    need_program("gcc");
    shell_ok(
        "gcc -O2 -fno-optimize-sibling-calls -pthread %s $SOURCE/tests/workloads/shapes.c -o built",
        flags);
}

static const char *check_shape(const char *command, const char *leaf, const char *path)
{
    const char *folded = folded_run("", command);

    check_under(folded, leaf, path, 99);
    check_whole(folded, 98);
    return folded;
}

static void callers_need_no_frame_pointers(void **state)
{
    (void)state;
    check_shape("shapes hot 0.3", ";hot", CALLERS "hot");
    check_shape("shapes sort 0.3", ";compare", CALLERS "sort;");
    check_shape("shapes aligned 0.3", ";hot", CALLERS "aligned;hot");
    check_shape("shapes time 0.3", ";ask_time", CALLERS "ask_time");
    check_shape("shapes library 0.3", ";call_library", CALLERS "call_library");
}

static void frameless_library_leaf_keeps_its_caller(void **state)
{
    (void)state;
    build(WITH_FP);
    check_shape("./built fill 0.3", ";middle", CALLERS "fill;");
}

static void static_programs_are_whole(void **state)
{
    (void)state;
    build(WITHOUT_FP " -static");
    check_shape("./built signal 0.3", ";hot", ";handler;hot");
    build(WITH_FP " -static");
    check_shape("./built huge 0.3", ";hot", CALLERS "huge;hot");
}

static void large_frames_are_whole_or_marked(void **state)
{
    (void)state;
    check_shape("shapes large 0.3 4096", ";hot", CALLERS "large;hot");
    check_under(folded_run("", "shapes large 1 24576"), ";hot", CALLERS "large;hot", 80);
    check_under(folded_run("", "shapes huge 0.3"), ";hot", ";[truncated];huge;hot", 100);
    build(WITH_FP);
    check_shape("./built large 0.3 24576", ";hot", CALLERS "large;hot");
    check_shape("./built huge 0.3", ";hot", CALLERS "huge;hot");
    check_shape("./built thread 0.4 1", ";hot", ";thread_main;huge;hot");
}

static void recursion_is_spliced_up_to_the_kernels_limit(void **state)
{
    (void)state;
    build(WITH_FP);
    check_under(folded_run("--call-graph dwarf,4096", "./built deep 0.3 100"), ";hot",
                CALLERS "deep;recurse;", 99);
    check_shape("./built deep 0.3 100", ";hot", CALLERS "deep;recurse;");
    check_under(folded_run("", "./built deep 0.3 5000"), ";hot", ";[truncated];recurse;", 100);
}

static void joined_stacks_are_marked_and_counted_apart(void **state)
{
    (void)state;

    const char *options = "--call-graph dwarf,16384";

    check_under(folded_run(options, "shapes descend 0.5 40"), ";[joined];", ";[joined];_start;",
                100);

    json_t *interval = json_array_get(
        json_lines(
            shell_ok("pmutop -F 999 -d 60 %s --format json -- shapes descend 0.5 40", options)),
        0);

    assert_true(json_at(interval, "health.stacks_joined") > 50);
    assert_true(json_at(interval, "health.stacks_whole") > 50);
}

static void signal_frames_lead_to_the_interrupted_function(void **state)
{
    (void)state;
    check_shape("shapes signal 0.3", ";await_signal", CALLERS "on_signal;await_signal");
    check_under(folded_run("", "shapes altstack 0.3"), ";handler;hot", ";[truncated];", 100);
}

static void assembly_has_its_true_caller_or_none(void **state)
{
    (void)state;
    build(WITH_FP);
    check_shape("shapes assembly 0.3", ";assembly", CALLERS "assembly;");
    check_shape("./built assembly 0.3", ";middle", CALLERS "assembly;");

    const char *folded = folded_run("", "./built assembly 0.3 1");

    assert_true(folded_percent(folded, ";[truncated];bare_scratch") +
                    folded_percent(folded, CALLERS "assembly;bare_scratch") >
                90);
}

static void tables_may_be_only_in_debug_frame(void **state)
{
    (void)state;
    need_program("objcopy");
    build(WITHOUT_FP NO_TABLES " -g");
    check_shape("./built hot 0.3", ";hot", CALLERS "hot");
    build(WITHOUT_FP NO_TABLES " -g -gz");
    check_shape("./built hot 0.3", ";hot", CALLERS "hot");
    shell_ok("objcopy --only-keep-debug built built.debug && "
             "objcopy --strip-all --add-gnu-debuglink=built.debug built");
    check_shape("./built hot 0.3", ";hot", CALLERS "hot");
}

static void large_table_without_an_index_is_read_aside(void **state)
{
    (void)state;
    shell_ok("(echo .cfi_sections .debug_frame; echo .rept 30000; echo .cfi_startproc; echo ret; "
             "echo .cfi_endproc; echo .endr) > many.s");
    build(WITHOUT_FP NO_TABLES " -g -Wa,--noexecstack many.s");
    check_under(folded_run("", "./built deep 1.5 1"), ";hot", CALLERS "deep;recurse;recurse;hot",
                60);
}

static void task_of_32_bits_is_cut_cleanly(void **state)
{
    (void)state;
    need_program("gcc");
    if (shell("echo 'void _start(void) { for (volatile int i = 0; i < 300000000; i++); "
              "asm(\"int $0x80\" : : \"a\"(1), \"b\"(0)); }' | "
              "gcc -m32 -O2 -fno-pie -static -nostdlib -xc - -o narrow && ./narrow")
            .status)
        skip_because("cannot build and run a 32-bit program");
    assert_true(folded_percent(folded_run("", "./narrow"), "narrow;[truncated];_start") > 90);
}

static void without_tables_no_caller_is_invented(void **state)
{
    (void)state;
    build(WITH_FP NO_TABLES);
    check_shape("./built deep 0.3 1", ";hot", CALLERS "deep;recurse;recurse;hot");
    build(WITHOUT_FP NO_TABLES);
    check_under(folded_run("", "./built deep 0.3 1"), ";hot", ";[truncated];recurse;hot", 99);
}

static void starts_and_ends_of_tasks_are_whole(void **state)
{
    (void)state;
    need_root(); /* only a CPU's sampled event sees tasks that are shorter than its period */
    check_whole(folded_run("", "shapes thread 0.5"), 97);
    check_whole(folded_run("", "shapes exec 0.1"), 95);
}

static void frame_pointer_chains_alone_reach_main(void **state)
{
    (void)state;
    build(WITH_FP);

    const char *folded = folded_run("--call-graph fp", "./built deep 0.3 3");

    check_under(folded, ";hot", CALLERS "deep;recurse;", 99);
    check_whole(folded, 95);
}

TEST_MAIN(cmocka_unit_test(callers_need_no_frame_pointers),
          cmocka_unit_test(frameless_library_leaf_keeps_its_caller),
          cmocka_unit_test(static_programs_are_whole),
          cmocka_unit_test(large_frames_are_whole_or_marked),
          cmocka_unit_test(recursion_is_spliced_up_to_the_kernels_limit),
          cmocka_unit_test(joined_stacks_are_marked_and_counted_apart),
          cmocka_unit_test(signal_frames_lead_to_the_interrupted_function),
          cmocka_unit_test(assembly_has_its_true_caller_or_none),
          cmocka_unit_test(tables_may_be_only_in_debug_frame),
          cmocka_unit_test(large_table_without_an_index_is_read_aside),
          cmocka_unit_test(task_of_32_bits_is_cut_cleanly),
          cmocka_unit_test(without_tables_no_caller_is_invented),
          cmocka_unit_test(starts_and_ends_of_tasks_are_whole),
          cmocka_unit_test(frame_pointer_chains_alone_reach_main))
