/* The real binary names the hot function of programs in other languages, with no flags. */
#include "support/built.h"
#include "support/test.h"

#define NODE_FLAGS "--perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining "

static void cpp_names_are_demangled(void **state)
{
    (void)state;
    need_program("c++");
    write_source(
        "nested.cc",
        "namespace app { template <class T> struct Box {};\n"
        "template <class T> void hot(T) { for (volatile int i = 0; i < 2e8; i = i + 1); }\n"
        "struct Engine { void run() { hot(Box<Box<int>>{}); } }; }\n"
        "int main() { app::Engine().run(); }\n");
    shell_ok("c++ nested.cc -o nested");
    assert_share(profile_of("./nested"),
                 ";main;app::Engine::run;app::hot<app::Box<app::Box<int> > >", 70);
}

static void rust_names_are_demangled_in_both_schemes(void **state)
{
    (void)state;
    need_program("rustc");
    write_source("app.rs", "#[inline(never)] fn hot<T: Copy>(x: T) { for _ in 0..500_000_000u64 {\n"
                           "    unsafe { std::ptr::read_volatile(&x); } } }\n"
                           "#[inline(never)] fn outer() { hot(1u8); println!(); }\n"
                           "fn main() { outer(); println!(); }\n");
    shell_ok("rustc -O app.rs -o legacy && rustc -O -C symbol-mangling-version=v0 app.rs -o v0");
    assert_share(profile_of("./v0"), ";app::main;app::outer;app::hot::<u8>", 70);
    assert_share(profile_of("./legacy"), ";app::main;app::outer;app::hot", 70);
}

static void stripped_go_programs_are_named(void **state)
{
    static const char *const options[] = {
        "-ldflags='-s -w'",
        "-buildmode=pie -ldflags='-s -w'",
        "-buildmode=pie -ldflags='-s -w -linkmode=external'",
    };

    (void)state;
    need_program("go");
    need_program("cc");
    write_source("spin.go", "package main\nvar sum int\n"
                            "//go:noinline\nfunc hot() { for i := 0; i < 5e8; i++ { sum += i } }\n"
                            "//go:noinline\nfunc outer() { hot() }\n"
                            "func main() { outer() }\n");
    for (size_t i = 0; i < LENGTH(options); i++) {
        shell_ok("go build %s -o gospin spin.go", options[i]);
        assert_share(profile_of("./gospin"), ";main.main;main.outer;main.hot", 70);
    }
}

static void write_script(void)
{
    need_program("node");
    write_source("spin.js",
                 "function hot() { let s = 0; for (let i = 0; i < 1e6; i++) s ^= i; return s; }\n"
                 "function outer() { return hot() + 1; }\n"
                 "require('fs').writeFileSync('pid', String(process.pid));\n"
                 "while (process.cpuUsage().user < process.argv[2] * 1e6) outer();\n");
}

static void node_is_named_from_its_map(void **state)
{
    (void)state;
    write_script();

    const char *folded = profile_of("node " NODE_FLAGS "spin.js 1");

    shell("rm /tmp/perf-$(cat pid).map");
    assert_share(folded, "hot /", 50);
    assert_share(folded, "outer /", 50);
}

static void node_is_named_from_its_jitdump(void **state)
{
    (void)state;
    write_script();
    assert_share(profile_of("node --perf-prof --no-turbo-inlining spin.js 1.5"), "hot /", 40);
}

static void node_is_named_in_a_container(void **state)
{
    (void)state;
    need_root();
    write_script();
    if (shell("unshare -pfm --mount-proc true").status)
        skip_because("namespaces are not allowed");
    assert_share(profile_of("unshare -pfm --mount-proc sh -c 'mount -t tmpfs none /tmp &&"
                            "exec node " NODE_FLAGS "- 1' < spin.js"),
                 "hot [stdin]", 50);
}

static void node_without_a_map_is_one_row(void **state)
{
    (void)state;
    write_script();

    need_perf();

    struct output output = shell("pmutop --format folded -- node spin.js 0.8");

    assert_share(output.out, ";[jit]", 50);
    assert_lacks(output.out, "[jit]+");
    assert_contains(output.err, "node --perf-basic-prof");
}

static void java_is_named_by_a_map_written_after_attaching(void **state)
{
    (void)state;
    need_perf();
    need_program("javac");
    need_program("jcmd");
    write_source("Spin.java",
                 "class Spin { static long sum;\n"
                 "  static void hot() { for (int i = 0; i < 100000; i++) sum += sum * 3 ^ i; }\n"
                 "  static void outer() { hot(); }\n"
                 "  public static void main(String[] a) throws Exception {\n"
                 "    for (int i = 0; i < 6000; i++) outer();\n"
                 "    new java.io.File(\"warm\").createNewFile(); for (;;) outer(); } }\n");
    shell_ok("javac Spin.java");

    pid_t pid = spawn("java -XX:+PreserveFramePointer -XX:-Inline -XX:-UsePerfData Spin");

    wait_until("test -e warm");
    assert_share(profile_of_pid("", pid), ";[jit]", 50);

    const char *folded = shell_ok("pmutop -d 0.2 --format folded -p %d & sleep 1;"
                                  "jcmd %d Compiler.perfmap >&2; sleep 0.5; kill $!; wait",
                                  pid, pid);

    /* Once it is stopped, no frame is sampled again. */
    const char *recorded =
        shell_ok("p=%d; mv /tmp/perf-$p.map kept.map; pmutop record -d 0.2 -o late -p $p & sleep 1;"
                 "kill -STOP $p; sleep 0.6; cp kept.map /tmp/perf-$p.map; sleep 0.6; kill $!; wait;"
                 "kill -CONT $p; pmutop replay --format folded late",
                 pid);

    spawn_end(pid);
    shell("rm -f /tmp/perf-%d.map /tmp/.java_pid%d", pid, pid);
    assert_share(recorded, "Spin.outer();void Spin.hot()", 50);
    assert_share(folded, "Spin.outer();void Spin.hot()", 50);
}

TEST_MAIN(cmocka_unit_test(cpp_names_are_demangled),
          cmocka_unit_test(rust_names_are_demangled_in_both_schemes),
          cmocka_unit_test(stripped_go_programs_are_named),
          cmocka_unit_test(node_is_named_from_its_map),
          cmocka_unit_test(node_is_named_from_its_jitdump),
          cmocka_unit_test(node_is_named_in_a_container),
          cmocka_unit_test(node_without_a_map_is_one_row),
          cmocka_unit_test(java_is_named_by_a_map_written_after_attaching))
