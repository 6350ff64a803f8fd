/* The real binary finds the right file, and the right names in it. */
#include "support/built.h"
#include "support/test.h"

#define CHAIN ";main;outer;middle;hot"
#define DECOY "-Dhot=decoy -Dmiddle=decoy_caller "

static void check_spin(const char *command)
{
    const char *folded = profile_of(command);

    assert_share(folded, CHAIN, 70);
    assert_lacks(folded, "decoy");
}

static pid_t spawn_program(const char *prefix, const char *name)
{
    pid_t pid = spawn("%s ./%s", prefix, name);

    wait_until("grep -q libc /proc/%d/maps && grep -qx %s /proc/%d/comm", pid, name, pid);
    return pid;
}

static void a_container_gets_its_own_names(void **state)
{
    (void)state;
    need_root();
    need_program("cc");
    if (shell("unshare -m true").status)
        skip_because("mount namespaces are not allowed");
    shell_ok("mkdir inner; " SPIN_CC DECOY "-o inner/spin");
    write_source("enter", "mount -t tmpfs none inner && cp bin/spin inner && exec inner/spin $1\n");
    check_spin("unshare -m sh enter 0.5");

    pid_t pid = spawn("unshare -m sh enter 60");

    wait_until("grep -q inner/spin /proc/%d/maps", pid);
    assert_share(profile_of_pid("", pid), CHAIN, 90);
    spawn_end(pid);
}

static void a_chroot_gets_its_own_names(void **state)
{
    (void)state;
    need_root();
    need_program("cc");
    shell_ok("mkdir -p jail$PWD; " SPIN_CC "-static -o jail$PWD/jailed; " SPIN_CC DECOY
             "-static -o jailed");
    check_spin("chroot jail $PWD/jailed 0.5");
}

static void check_gone_program(const char *prefix, const char *removal)
{
    need_program("cc");
    shell_ok("rm -f gone; cp bin/spin gone; " SPIN_CC DECOY "-o other");

    pid_t pid = spawn_program(prefix, "gone");

    shell_ok("%s", removal);
    assert_share(profile_of_pid(prefix, pid), CHAIN, 90);
    spawn_end(pid);
}

static void a_deleted_or_replaced_program_keeps_its_names(void **state)
{
    (void)state;
    check_gone_program("", "rm gone");
    check_gone_program("", "mv other gone");
}

static void a_replaced_program_is_named_without_privilege(void **state)
{
    (void)state;
    need_nobody_perf();
    check_gone_program(AS_NOBODY, "mv other gone");
}

static const char *profile_gone_library(const char *prefix, const char *removal)
{
    need_program("cc");
    write_source("lib.c", "void hot(void) { for (;;) __asm__ volatile(\"\"); }\n"
                          "void enter(void) { hot(); }\n");
    write_source("user.c", "void enter(void); int main(void) { enter(); }\n");
    shell_ok("cc -shared -fPIC lib.c -o libhot.so && cc -shared -fPIC -Dhot=decoy lib.c -o other &&"
             "cc user.c -o user -L. -lhot -Wl,-rpath,$PWD");

    pid_t pid = spawn_program(prefix, "user");

    wait_until("grep -q 'r-x.*libhot' /proc/%d/maps", pid);
    shell_ok("%s", removal);

    const char *folded = profile_of_pid(prefix, pid);

    spawn_end(pid);
    assert_lacks(folded, "decoy");
    return folded;
}

static void a_deleted_or_replaced_library_keeps_its_names(void **state)
{
    (void)state;
    need_root();
    assert_share(profile_gone_library("", "rm libhot.so"), ";main;enter;hot", 90);
    assert_share(profile_gone_library("", "mv other libhot.so"), ";main;enter;hot", 90);
}

static void an_unreachable_library_is_not_misnamed(void **state)
{
    (void)state;
    need_nobody_perf();
    assert_share(profile_gone_library(AS_NOBODY, "mv other libhot.so"), ";libhot.so+0x", 90);
}

static void short_lived_processes_are_named(void **state)
{
    (void)state;
    assert_share(profile_of("sh -c 'for i in $(seq 20); do spin 0.02; done'"), CHAIN, 60);
}

static void each_build_at_one_path_gets_its_own_names(void **state)
{
    (void)state;
    need_program("cc");
    shell_ok(SPIN_CC "-o first; " SPIN_CC "-Dhot=other -o second");

    const char *folded = profile_of("sh -c 'cp first run; ./run 0.5; cp second run; ./run 0.5'");

    assert_share(folded, ";middle;hot", 35);
    assert_share(folded, ";middle;other", 35);
}

static void a_process_whose_main_thread_has_exited_is_named(void **state)
{
    (void)state;
    need_program("cc");
    write_source("orphan.c", "#include <pthread.h>\n"
                             "static void *hot(void *unused) { for (;;); }\n"
                             "int main(void) { pthread_t t; pthread_create(&t, 0, hot, 0);"
                             "pthread_exit(0); }\n");
    shell_ok("cc -pthread orphan.c -o orphan");

    pid_t pid = spawn("./orphan");

    wait_until("grep -q zombie /proc/%d/status", pid);
    assert_share(profile_of_pid("", pid), ";hot", 90);
    spawn_end(pid);
}

static void split_spin(const char *options)
{
    need_program("cc");
    need_program("objcopy");
    shell_ok("rm -rf split; mkdir -p split/.debug; cd split; " SPIN_CC "-g %s -o spin &&"
             "objcopy --only-keep-debug --compress-debug-sections spin spin.debug &&"
             "objcopy --strip-all --add-gnu-debuglink=spin.debug spin",
             options);
}

static void debug_links_are_followed(void **state)
{
    (void)state;
    split_spin("-Wl,--build-id");
    check_spin("split/spin 0.2");
    split_spin("-Wl,--build-id=none");
    shell_ok("mv split/spin.debug split/.debug");
    check_spin("split/spin 0.2");
}

static void a_debug_file_of_another_build_is_rejected(void **state)
{
    static const char *const options[] = {"-Wl,--build-id", "-Wl,--build-id=none"};

    (void)state;
    for (size_t i = 0; i < LENGTH(options); i++) {
        split_spin(options[i]);
        shell_ok(SPIN_CC DECOY "-g -O1 %s -o split/spin.debug", options[i]);

        const char *folded = profile_of("split/spin 0.2");

        assert_share(folded, ";spin+0x", 70);
        assert_lacks(folded, "decoy");
    }
}

static void debug_files_are_found_by_build_id(void **state)
{
    (void)state;
    need_root();
    if (shell("test -d /usr/lib/debug && unshare -m true").status)
        skip_because("needs /usr/lib/debug and a mount namespace");
    split_spin("-Wl,--build-id=0x0123456789abcdef");
    shell_ok(
        "mkdir -p store/.build-id/01; mv split/spin.debug store/.build-id/01/23456789abcdef.debug");
    /* It is where the process sees it, as in a container, and not where we do. */
    check_spin("unshare -m sh -c 'mount --bind store /usr/lib/debug && exec split/spin 0.5'");
}

static void the_c_library_is_named_from_its_debug_package(void **state)
{
    (void)state;
    need_program("cc");
    if (shell("dpkg -s libc6-dbg").status)
        skip_because("libc6-dbg is not installed");
    write_source(
        "sorts.c",
        "#include <stdlib.h>\nstatic int v[50000];\n"
        "static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }\n"
        "int main(void) { for (int i = 0; i < 100; i++) qsort(v, 50000, 4, order); }\n");
    shell_ok("cc -O1 sorts.c -o sorts");

    const char *folded = profile_of("./sorts");

    assert_share(folded, ";__libc_start_call_main;main;qsort", 70);
    assert_lacks(folded, "libc.so.6+0x");
}

static void packed_symbols_are_merged_and_damage_is_skipped(void **state)
{
    (void)state;
    need_program("xz");
    split_spin("-rdynamic");
    shell_ok("cd split; objcopy -S -K hot -K middle -K outer spin.debug mini; rm spin.debug;"
             "xz mini; head -c 300 mini.xz > cut.xz;"
             "objcopy --add-section .gnu_debugdata=cut.xz spin cut &&"
             "objcopy --add-section .gnu_debugdata=mini.xz spin");
    check_spin("split/spin 0.2");
    assert_share(profile_of("split/cut 0.2"), ";main;cut+0x", 70);
}

static void a_stripped_function_is_one_row_and_not_its_neighbour(void **state)
{
    (void)state;
    need_program("cc");
    write_source("tiny.c",
                 "void tiny(void) {}\n"
                 "__asm__(\".globl sizeless; .type sizeless,@function; sizeless: ret\");\n"
                 "static void busy(void) { for (volatile int i = 0; i < 2e8; i++); }\n"
                 "void enter(void) { busy(); }\n");
    write_source("user.c", "void enter(void); int main(void) { enter(); }\n");

    char *row = xasprintf(
        ";main;enter;libtiny.so+0x%lx",
        strtoul(shell_ok("cc -shared -fPIC tiny.c -o libtiny.so && nm libtiny.so | grep busy &&"
                         "strip libtiny.so && cc user.c -o user -L. -ltiny -Wl,-rpath,$PWD"),
                NULL, 16));
    const char *folded = profile_of("./user");

    assert_share(folded, row, 80);
    assert_lacks(folded, ";tiny");
    assert_lacks(folded, ";sizeless");
    free(row);
}

static void stubs_are_named_under_their_caller(void **state)
{
    (void)state;
    need_program("cc");
    write_source("empty.c", "void empty(void) {}\n");
    write_source("calls.c",
                 "void empty(void); int main(void) { for (int i = 0; i < 3e8; i++) empty(); }\n");
    shell_ok("cc -O2 -shared -fPIC empty.c -o libempty.so &&"
             "cc -O2 calls.c -o calls -L. -lempty -Wl,-rpath,$PWD");

    const char *folded = profile_of("./calls");

    assert_contains(folded, ";main;empty@plt ");
    assert_lacks(folded, "main;_init");
    assert_lacks(folded, "main;calls+0x");
}

static void clock_calls_lie_in_the_vdso(void **state)
{
    (void)state;
    need_program("cc");
    write_source("clocks.c",
                 "#include <time.h>\nint main(void) { struct timespec t;"
                 "for (int i = 0; i < 1e7; i++) clock_gettime(CLOCK_MONOTONIC, &t); }\n");
    shell_ok("cc -O2 clocks.c -o clocks");

    const char *folded = profile_of("./clocks");

    assert_share(folded, ";main;clock_gettime;", 50);
    assert_lacks(folded, "[unknown]");
    assert_contains(shell_ok("pmutop --format json -- ./clocks"), "\"[vdso]\"");
}

static void every_linker_and_layout_is_named(void **state)
{
    static const char *const options[] = {
        "-no-pie",
        "-static",
        "-static-pie",
        "-fuse-ld=gold",
        "-fuse-ld=lld",
        "-fuse-ld=mold",
        "-fuse-ld=lld -no-pie -Wl,--no-rosegment",
        "-Wl,-z,noseparate-code,-z,max-page-size=0x200000",
    };

    (void)state;
    need_program("cc");
    for (size_t i = 0; i < LENGTH(options); i++) {
        if (shell(SPIN_CC "%s -o linked", options[i]).status)
            print_message("cannot link with %s: skipped\n", options[i]);
        else
            check_spin("./linked 0.15");
    }
}

static void hidden_kernel_addresses_give_one_row(void **state)
{
    (void)state;
    need_root();
    need_perf();
    if (shell("unshare -m true").status)
        skip_because("mount namespaces are not allowed");

    const char *copy = "pmutop --format folded -- dd if=/dev/urandom of=/dev/null bs=1M count=50";

    assert_share(shell_ok("%s", copy), "vfs_read_[k]", 50);

    struct output output =
        shell("head -2000 /proc/kallsyms | sed 's/^[0-9a-f]*/0000000000000000/' > zeroed;"
              "unshare -m sh -c 'mount --bind zeroed /proc/kallsyms && %s'",
              copy);

    assert_int_equal(output.status, 0);
    assert_share(output.out, "[kernel]_[k]", 50);
    assert_lacks(output.out, "[kernel]+0x");
    assert_contains(output.err, "kernel.kptr_restrict");
}

TEST_MAIN(cmocka_unit_test(a_container_gets_its_own_names),
          cmocka_unit_test(a_chroot_gets_its_own_names),
          cmocka_unit_test(a_deleted_or_replaced_program_keeps_its_names),
          cmocka_unit_test(a_replaced_program_is_named_without_privilege),
          cmocka_unit_test(a_deleted_or_replaced_library_keeps_its_names),
          cmocka_unit_test(an_unreachable_library_is_not_misnamed),
          cmocka_unit_test(short_lived_processes_are_named),
          cmocka_unit_test(each_build_at_one_path_gets_its_own_names),
          cmocka_unit_test(a_process_whose_main_thread_has_exited_is_named),
          cmocka_unit_test(debug_links_are_followed),
          cmocka_unit_test(a_debug_file_of_another_build_is_rejected),
          cmocka_unit_test(debug_files_are_found_by_build_id),
          cmocka_unit_test(the_c_library_is_named_from_its_debug_package),
          cmocka_unit_test(packed_symbols_are_merged_and_damage_is_skipped),
          cmocka_unit_test(a_stripped_function_is_one_row_and_not_its_neighbour),
          cmocka_unit_test(stubs_are_named_under_their_caller),
          cmocka_unit_test(clock_calls_lie_in_the_vdso),
          cmocka_unit_test(every_linker_and_layout_is_named),
          cmocka_unit_test(hidden_kernel_addresses_give_one_row))
