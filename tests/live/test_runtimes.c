/* Real programs in several languages show their hot function under its true callers. */
#include "support/callers.h"
#include "support/pythons.h"
#include "support/shell.h"
#include "support/test.h"

#include <stdio.h>

#define PROGRAMS "$SOURCE/tests/programs/callers/"
#define GO "GOCACHE=$PWD/go-cache GOFLAGS=-buildvcs=false go build -o built "
#define JAVA \
    "java -XX:-Inline -XX:-UsePerfData -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "

/* Runtimes leave their maps in /tmp, under their pid. */
static const char *run(const char *command)
{
    char wrapped[1024];

    snprintf(wrapped, sizeof wrapped, "sh -c 'echo $$ > pid; exec \"$@\"' - %s", command);

    const char *folded = folded_run("", wrapped);

    shell_ok("rm -f /tmp/perf-$(cat pid).map /tmp/jit-$(cat pid).dump");
    return folded;
}

static void check_program(const char *command, const char *leaf, const char *path, double whole)
{
    const char *folded = run(command);

    check_under(folded, leaf, path, 95);
    check_whole(folded, whole);
}

static void check_load(const char *program)
{
    char command[128];

    need_program(program);
    snprintf(command, sizeof command, PROGRAMS "load.sh %s", program);
    check_whole(folded_run("", command), 99.5);
}

static void distribution_programs_are_whole(void **state)
{
    (void)state;
    need_program("/usr/bin/python3");
    check_load("python3");
    check_load("perl");
    check_load("xz");
    check_load("sqlite3");
}

static void cxx_is_whole_through_exceptions(void **state)
{
    (void)state;
    need_program("g++");
    shell_ok("g++ -O2 -fno-optimize-sibling-calls -pthread -o built " PROGRAMS "callers.cc");
    check_program("./built", ";hot", ";outer;middle;hot", 97);
}

static void rust_is_whole(void **state)
{
    (void)state;
    need_program("rustc");
    shell_ok("rustc -O -o built " PROGRAMS "callers.rs");
    check_program("./built", "::hot", "callers::outer;callers::middle;callers::hot", 99);
}

static void go_leaves_keep_their_callers(void **state)
{
    const char *path = ";runtime.main;main.main;main.outer;main.middle;main.hot";

    (void)state;
    need_program("go");
    shell_ok("CGO_ENABLED=0 " GO PROGRAMS "callers.go");
    check_program("./built", ";main.hot", path, 97);
    shell_ok("CGO_ENABLED=0 " GO "-ldflags='-s -w' " PROGRAMS "callers.go");
    check_program("./built", ";main.hot", path, 97);
}

static void cgo_invents_no_frames(void **state)
{
    (void)state;
    need_program("go");
    need_program("gcc");
    shell_ok("CGO_ENABLED=1 " GO PROGRAMS "foreign.go");

    const char *folded = folded_run("", "./built");
    double right = folded_weight(folded, ";[truncated];runtime.asmcgocall") +
                   folded_weight(folded, ";main.main;main.outer;main.middle;");

    assert_true(folded_percent(folded, ";hot") > 50);
    assert_true(right >= folded_weight(folded, ";hot"));
}

static void javascript_is_under_its_callers(void **state)
{
    (void)state;
    need_program("node");
    /* A function has a name for each tier that compiles it. */
    check_program(
        "node --perf-basic-prof --no-turbo-inlining --interpreted-frames-native-stack " PROGRAMS
        "callers.js",
        "hot ", "middle ", 97);
}

static void java_is_under_its_callers(void **state)
{
    const char *path = ";int Callers.middle();int Callers.hot(int)";

    (void)state;
    need_program("javac");
    shell_ok("javac -d . " PROGRAMS "Callers.java");
    check_program(JAVA "-XX:+PreserveFramePointer Callers", "Callers.hot", path, 97);
#ifdef __x86_64__
    /* The last samples may be read after the process has gone, and its code with it. */
    check_program(JAVA "Callers", "Callers.hot", path, 90);
#endif
}

static void check_trampolines(const char *python, const char *option)
{
    char command[512];

    snprintf(command, sizeof command, "%s -X %s $SOURCE/tests/programs/python/shares.py 1", python,
             option);

    const char *folded = run(command);

    check_under(folded, ";py::burn:", ";py::<module>:", 85);
    check_whole(folded, 85); /* 3.12's can be crossed only while the process lives */
}

static void check_perf_map(const char *python)
{
    check_trampolines(python, "perf");
}

static void check_jitdump(const char *python)
{
    check_trampolines(python, "perf_jit");
}

static void python_trampolines_are_crossed(void **state)
{
    (void)state;
    each_python(12, check_perf_map);
    each_python(13, check_jitdump);
}

TEST_MAIN(cmocka_unit_test(distribution_programs_are_whole),
          cmocka_unit_test(cxx_is_whole_through_exceptions), cmocka_unit_test(rust_is_whole),
          cmocka_unit_test(go_leaves_keep_their_callers), cmocka_unit_test(cgo_invents_no_frames),
          cmocka_unit_test(javascript_is_under_its_callers),
          cmocka_unit_test(java_is_under_its_callers),
          cmocka_unit_test(python_trampolines_are_crossed))
