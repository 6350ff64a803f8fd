/* The symbolizer on chosen addresses of files that the test builds. */
#include "collect/symbols/dso_symbols.h"
#include "collect/unwind/table.h"
#include "os/file.h"
#include "os/procfs.h"
#include "support/built.h"
#include "support/mapped.h"
#include "support/test.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

/* Each call in main goes to a stub, whose name must be that of the function called. */
static void check_stubs(struct mapped *mapped, const char *tools, const char *options)
{
    static const char *const names[] = {"getpid@plt", "getppid@plt", "getuid@plt"};

    write_source("stubs.c", "#include <unistd.h>\n"
                            "int main(void) { getpid(); getppid(); getuid(); return 0; }\n");
    if (shell("rm -f stubs; %sgcc stubs.c %s -o stubs", tools, options).status) {
        print_message("cannot link with %sgcc %s: skipped\n", tools, options);
        return;
    }

    char *at = (char *)shell_ok("%sobjdump --disassemble=main --no-show-raw-insn stubs |"
                                "awk '$2 == \"call\" || $2 == \"bl\" { print $3 }'",
                                tools);

    for (size_t i = 0; i < LENGTH(names); i++) {
        uint64_t address = mapped_address(mapped, "stubs", strtoull(at, &at, 16));

        assert_string_equal(mapped_name(mapped, address)->function, names[i]);
        assert_string_equal(mapped_name(mapped, address + 4)->function, names[i]);
    }
}

static void stubs_of_every_linker_are_named(void **state)
{
    static const char *const options[] = {
        "-Wl,-z,lazy",   "-Wl,-z,now",   "-fcf-protection -Wl,-z,ibtplt", "-no-pie",
        "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=lld -Wl,-z,force-ibt", "-fuse-ld=mold",
    };

    need_program("objdump");
    for (size_t i = 0; i < LENGTH(options); i++)
        check_stubs(*state, "", options[i]);
    check_stubs(*state, "aarch64-linux-gnu-", "");
    check_stubs(*state, "aarch64-linux-gnu-", "-no-pie -Wl,-z,force-bti,-z,pac-plt");
}

static void the_plainest_alias_is_chosen(void **state)
{
    need_program("cc");
    write_source("alias.c",
                 "void __libc_send(void) {}\n"
                 "void send_it(void) __attribute__((weak, alias(\"__libc_send\")));\n"
                 "void send_it_now(void) __attribute__((weak, alias(\"__libc_send\")));\n");
    shell_ok("cc -shared alias.c -o alias.so");
    assert_string_equal(
        mapped_name(*state, mapped_symbol(*state, "alias.so", "alias.so", "send_it"))->function,
        "send_it");
}

static void assembly_without_sizes_is_named_up_to_the_next_function(void **state)
{
    need_program("cc");
    write_source("bare.s", ".text\nfirst: .skip 32\nsecond: .skip 32\n"
                           ".type sized,@function\nsized: .skip 8\ninner: .skip 8\n.size sized,16\n"
                           ".skip 16\n");
    shell_ok("cc -shared -nostdlib bare.s -o bare.so");

    uint64_t first = mapped_symbol(*state, "bare.so", "bare.so", "first");

    assert_string_equal(mapped_name(*state, first + 31)->function, "first");
    assert_int_equal(mapped_name(*state, first + 31)->size, 32);
    assert_string_equal(mapped_name(*state, first + 32)->function, "second");
    assert_string_equal(mapped_name(*state, first + 76)->function, "sized");
}

/* As glibc's __restore_rt is written. */
static void a_signal_trampoline_is_named(void **state)
{
    need_program("cc");
    write_source("early.s", ".text\n.cfi_startproc\n.cfi_signal_frame\n.skip 1\n"
                            ".type restore,@function\nrestore: .skip 11\n.cfi_endproc\n");
    shell_ok("cc -shared -nostdlib early.s -o early.so");
    assert_string_equal(
        mapped_name(*state, mapped_symbol(*state, "early.so", "early.so", "restore"))->function,
        "restore");
}

static void a_stripped_static_program_has_the_bounds_of_its_functions(void **state)
{
    need_program("cc");
    shell_ok(SPIN_CC "-static -Wl,--no-eh-frame-hdr -o whole && strip whole -o bare");

    uint64_t size = strtoull(shell_ok("nm -S whole | grep ' hot$' | cut -d' ' -f2"), NULL, 16);
    const struct frame_name *name =
        mapped_name(*state, mapped_symbol(*state, "bare", "whole", "hot") + size - 1);

    assert_true(name->lacks_symbol);
    assert_int_equal(name->size, size);
    assert_int_equal(name->start, name->offset - (size - 1));
    assert_contains(mapped_advice(*state), "do not strip");
}

static void a_partly_stripped_file_keeps_its_exported_names(void **state)
{
    need_program("cc");
    shell_ok(SPIN_CC "-rdynamic -o full && strip -K hot full -o partial");
    assert_string_equal(
        mapped_name(*state, mapped_symbol(*state, "partial", "full", "hot"))->function, "hot");
    assert_string_equal(
        mapped_name(*state, mapped_symbol(*state, "partial", "full", "main"))->function, "main");
}

static void locks_are_named_by_their_variables(void **state)
{
    struct mapped *mapped = *state;

    need_program("cc");
    write_source("locks.c",
                 "char table_lock[40]; static struct { long n; char lock[40]; } shards[9];\n"
                 "char *get(void) { return shards[0].lock; }\n");
    shell_ok("cc -shared -fPIC locks.c -o locks.so");

    uint64_t base = mapped_file(mapped, "locks.so");
    uint64_t lock = strtoull(shell_ok("nm locks.so | grep table_lock"), NULL, 16);
    uint64_t shards = strtoull(shell_ok("nm locks.so | grep shards"), NULL, 16);

#define LOCK_NAME(at) mapped_place_name(mapped, maps_lock_place(&mapped->maps, at))->function
    assert_string_equal(LOCK_NAME(base + lock), "[lock table_lock]");
    assert_string_equal(LOCK_NAME(base + shards + 56), "[lock shards+0x38]");
    assert_string_equal(LOCK_NAME(0x7f0000001230), "[lock 0x7f0000001230]");
}

static void earlier_frames_get_their_source_lines(void **state)
{
    struct mapped *mapped = *state;

    need_program("cc");
    write_source("lines.c", "\n\nvoid third(void) {}\n");
    shell_ok("cc -g -shared lines.c -o lines.so");

    uint64_t address = mapped_symbol(mapped, "lines.so", "lines.so", "third");

    assert_null(mapped_name(mapped, address)->source);
    symbolizer_request(mapped->symbolizer, &(struct collect_request){.source_lines = true});
    assert_contains(mapped_name(mapped, address)->source, "/lines.c");
    assert_int_equal(mapped_name(mapped, address)->line, 3);
}

/* Bytes that this thread has had from read() and its kin. */
static int64_t bytes_read(void)
{
    char text[1024];

    if (file_read(text, sizeof text, "/proc/thread-self/io") <= 0)
        skip_because("this kernel does not count reads");
    return proc_field(text, "rchar:");
}

static void a_large_debug_file_is_checked_aside_and_then_unwinds(void **state)
{
    struct mapped *mapped = *state;

    need_program("cc");
    need_program("objcopy");
    shell_ok(SPIN_CC "-g -fno-asynchronous-unwind-tables -fno-unwind-tables -Wl,--build-id=none "
                     "-o linked && objcopy --only-keep-debug linked linked.debug &&"
                     "truncate -s 32M linked.debug &&"
                     "objcopy --strip-all --add-gnu-debuglink=linked.debug linked");

    uint64_t address = mapped_symbol(mapped, "linked", "linked.debug", "hot");
    const struct mapping *mapping = maps_find(&mapped->maps, address);
    int64_t before = bytes_read();
    struct rule rule;

    do
        rule = table_rule(mapping->dso, mapping_offset(mapping, address), false, false);
    while (rule.kind == RULE_PENDING && usleep(1000) == 0);
    assert_in_range(bytes_read() - before, 0, 1 << 20);
    assert_int_equal(rule.kind, RULE_OFFSETS);
}

static size_t count_descriptors(void)
{
    DIR *list = must(opendir("/proc/self/fd"));
    size_t count = 0;

    while (readdir(list))
        count++;
    closedir(list);
    return count;
}

static void descriptors_level_off_and_old_files_can_still_be_annotated(void **state)
{
    struct mapped *mapped = *state;
    size_t before = count_descriptors();
    struct collect_request request = {0};

    shell_ok("mkdir many; for i in $(seq 200); do ln bin/spin many/$i; done");

    uint64_t offset = (uint32_t)mapped_symbol(mapped, "bin/spin", "bin/spin", "hot");

    for (int i = 1; i <= 200; i++) {
        char *name = xasprintf("many/%d", i);
        const struct frame_name *found = mapped_name(mapped, mapped_file(mapped, name) + offset);

        assert_string_equal(found->function, "hot");
        if (i == 1)
            request = (struct collect_request){.annotate_file_key = found->file_key,
                                               .annotate_start = found->start,
                                               .annotate_size = found->size};
        maps_exec(&mapped->maps);
        dsos_flush(&mapped->dsos);
        free(name);
    }
    assert_in_range(count_descriptors() - before, 1, 40);
    symbolizer_request(mapped->symbolizer, &request);
    mapped_name(mapped, 0);
    assert_true(mapped->builder.update->annotation->instructions.count > 2);
}

static void recorded_files_lend_names_only_to_their_own_build(void **state)
{
    struct mapped *mapped = *state;

    need_program("cc");
    shell_ok(SPIN_CC "-Wl,--build-id=0x01020304 -o right; cp right wrong; cp right unknown");
    dsos_set_recorded(&mapped->dsos, (struct recorded_time){0});
    for (uint8_t i = 0; i < 2; i++) {
        char *path = xasprintf("%s/%s", scratch_dir(), i ? "wrong" : "right");

        dsos_expect(&mapped->dsos, path, (const uint8_t[20]){1, 2, 3, 4 + i}, 20);
        free(path);
    }

#define HOT_IN(file) mapped_name(mapped, mapped_symbol(mapped, file, file, "hot"))->function
    assert_string_equal(HOT_IN("right"), "hot");
    assert_contains(HOT_IN("wrong"), "wrong+0x");
    assert_contains(mapped_advice(mapped), "another build");
    assert_contains(HOT_IN("unknown"), "unknown+0x");
    assert_contains(mapped_advice(mapped), "No build id");
}

/* Makes it the only server. It answers one request with the file, or for NULL never answers. */
static int serve_debug_file(const char *name)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    require(fd >= 0 && !bind(fd, (struct sockaddr *)&address, size) && !listen(fd, 8) &&
                !getsockname(fd, (struct sockaddr *)&address, &size),
            "cannot listen on loopback");

    char *url = xasprintf("http://127.0.0.1:%d", ntohs(address.sin_port));
    char *cache = xasprintf("%s/cache-%d", scratch_dir(), ntohs(address.sin_port));

    setenv("DEBUGINFOD_URLS", url, 1);
    setenv("DEBUGINFOD_CACHE_PATH", cache, 1);
    setenv("no_proxy", "127.0.0.1", 1);
    if (name && fork() == 0) {
        char request[4096];

        alarm(30);

        int client = accept(fd, NULL, NULL);

        if (read(client, request, sizeof request) > 0 && !chdir(scratch_dir()) &&
            dup2(client, STDOUT_FILENO) >= 0)
            execl("/bin/sh", "sh", "-c", "printf 'HTTP/1.0 200 OK\\r\\n\\r\\n'; cat $0", name,
                  NULL);
        _exit(1);
    }
    free(url);
    free(cache);
    return fd;
}

static uint64_t build_for_server(struct mapped *mapped)
{
    need_program("cc");
    need_program("debuginfod-find");
    shell_ok(SPIN_CC "-g -Wl,--build-id -o served && strip served -o shipped");
    return mapped_symbol(mapped, "shipped", "served", "hot");
}

static void allow_downloads(struct mapped *mapped)
{
    symbolizer_request(mapped->symbolizer,
                       &(struct collect_request){.downloads_debug_files = true});
}

static void a_server_is_asked_only_on_request(void **state)
{
    struct mapped *mapped = *state;
    uint64_t address = build_for_server(mapped);
    struct pollfd server = {.fd = serve_debug_file(NULL), .events = POLLIN};

    symbolizer_request(mapped->symbolizer, &(struct collect_request){0});
    assert_contains(mapped_name(mapped, address)->function, "shipped+0x");
    assert_int_equal(poll(&server, 1, 300), 0);
    allow_downloads(mapped);
    assert_int_equal(poll(&server, 1, 30000), 1);
    close(server.fd);
}

static void a_configured_server_gives_names(void **state)
{
    uint64_t address = build_for_server(*state);
    int server = serve_debug_file("served");

    allow_downloads(*state);
    for (int i = 0; i < 300 && mapped_name(*state, address)->lacks_symbol; i++)
        usleep(100000);
    assert_string_equal(mapped_name(*state, address)->function, "hot");
    close(server);
}

static void a_silent_server_holds_up_no_name(void **state)
{
    uint64_t address = build_for_server(*state);
    int server = serve_debug_file(NULL);

    allow_downloads(*state);
    assert_contains(mapped_name(*state, address)->function, "shipped+0x");
    assert_contains(mapped_name(*state, address + 1)->function, "shipped+0x");
    assert_string_equal(
        mapped_name(*state, mapped_symbol(*state, "bin/spin", "bin/spin", "hot"))->function, "hot");
    close(server);
}

static void a_job_that_is_left_behind_frees_itself(void **state)
{
    struct mapped *mapped = *state;
    struct symbol_job *job = dso_names_job(&mapped->dsos, mapped->dsos.kernel, false);
    int ends[2];

    /* Reading the kernel's symbols outlasts a deadline in the past. The pipe tells of the end. */
    require(pipe2(ends, O_CLOEXEC) == 0, "no pipe");
    job->fetched_fd = ends[1];
    job_start(job, &(struct worker_pool){0}, -1);
    if (job_stop(job, 0))
        job_free(job);
    assert_int_equal(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 60000), 1);
    close(ends[0]);
}

TEST_MAIN(MAPPED_TEST(stubs_of_every_linker_are_named), MAPPED_TEST(the_plainest_alias_is_chosen),
          MAPPED_TEST(assembly_without_sizes_is_named_up_to_the_next_function),
          MAPPED_TEST(a_signal_trampoline_is_named),
          MAPPED_TEST(a_stripped_static_program_has_the_bounds_of_its_functions),
          MAPPED_TEST(a_partly_stripped_file_keeps_its_exported_names),
          MAPPED_TEST(locks_are_named_by_their_variables),
          MAPPED_TEST(earlier_frames_get_their_source_lines),
          MAPPED_TEST(a_large_debug_file_is_checked_aside_and_then_unwinds),
          MAPPED_TEST(descriptors_level_off_and_old_files_can_still_be_annotated),
          MAPPED_TEST(recorded_files_lend_names_only_to_their_own_build),
          MAPPED_TEST(a_job_that_is_left_behind_frees_itself),
          MAPPED_TEST(a_server_is_asked_only_on_request),
          MAPPED_TEST(a_configured_server_gives_names),
          MAPPED_TEST(a_silent_server_holds_up_no_name))
