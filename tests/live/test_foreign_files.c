/* Files and paths that another user chose neither hang us nor show what that user may not read. */
#include "base/clock.h"
#include "collect/dso/dso_id.h"
#include "support/built.h"
#include "support/mapped.h"
#include "support/test.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define CODE 0x10000
#define SECRET_MAP "10000 100 secret"

/* A process of nobody's, with the scratch folder's tmp as its /tmp so that no map is left over. */
static struct mapped *become_nobodys_process(void **state, pid_t *pid)
{
    need_root();
    if (shell("unshare -m true").status)
        skip_because("mount namespaces are not allowed");
    shell_ok("rm -rf tmp; mkdir -m 1777 tmp; echo " SECRET_MAP
             " > tmp/secret; chmod 640 tmp/secret");
    *pid = spawn("unshare -m sh -c 'mount --bind tmp /tmp && exec " AS_NOBODY "sleep 100'");
    wait_until("grep -qx sleep /proc/%d/comm", *pid);
    mapped_free(*state);
    *state = mapped_new(*pid);
    mapped_anonymous(*state, CODE, 0x1000);
    return *state;
}

static void check_map_refused(void **state, const char *making, const char *reason)
{
    pid_t pid;
    struct mapped *mapped = become_nobodys_process(state, &pid);

    shell_ok("cd tmp; map=perf-%d.map; %s", pid, making);
    assert_string_equal(mapped_name(mapped, CODE)->function, "[jit]");
    assert_contains(mapped_advice(mapped), reason);
    spawn_end(pid);
}

static void a_map_must_be_the_processes_own_regular_file(void **state)
{
    check_map_refused(state, "mkfifo $map", "not a regular file");
    check_map_refused(state, "mkdir $map", "not a regular file");
    check_map_refused(state, "ln -s secret $map", "not a regular file");
    check_map_refused(state, "ln -s /dev/zero $map", "not a regular file");
    check_map_refused(state, "ln secret $map", "cannot be read by the process's user");
    check_map_refused(state, "mv secret $map", "cannot be read by the process's user");
    check_map_refused(state, "echo " SECRET_MAP " > $map; chown 1234 $map", "another user");
    check_map_refused(state, "echo " SECRET_MAP " > $map; touch -d yesterday $map",
                      "another process");
    check_map_refused(state, "truncate -s 100G $map", "leaves some out");
}

static void a_late_map_names_earlier_frames_and_reuse_does_not(void **state)
{
    pid_t pid;
    struct mapped *mapped = become_nobodys_process(state, &pid);

    assert_string_equal(mapped_name(mapped, CODE)->function, "[jit]");
    assert_contains(mapped_advice(mapped), "/tmp/perf-");
    shell_ok(AS_NOBODY "sh -c 'echo 10000 100 first > tmp/perf-%d.map'", pid);
    assert_string_equal(mapped_name(mapped, CODE)->function, "first");
    assert_string_equal(mapped_advice(mapped), "");
    shell_ok("echo 10000 100 second >> tmp/perf-%d.map", pid);
    assert_string_equal(mapped_name(mapped, CODE)->function, "first");
    assert_string_equal(mapped_name(mapped, CODE)->function, "second");
    spawn_end(pid);
}

static const struct annotation *annotate_with_source(struct mapped *mapped, const char *making)
{
    need_program("cc");
    write_source("claims.c", "#line 1 \"chosen\"\nvoid work(void) {}\n");
    shell_ok("rm -rf chosen claims.so; cc -g -shared claims.c -o claims.so; %s", making);

    const struct annotation *annotation =
        mapped_annotation(mapped, mapped_symbol(mapped, "claims.so", "claims.so", "work"));

    assert_true(annotation->instructions.count > 0);
    assert_true(annotation->lines.count > 0);
    return annotation;
}

static void check_source_refused(struct mapped *mapped, const char *making, const char *reason)
{
    const struct annotation *annotation = annotate_with_source(mapped, making);

    assert_null(annotation->lines.items[0].text);
    assert_contains(annotation->problem, reason);
    maps_exec(&mapped->maps);
}

static void a_source_must_be_a_regular_file_of_sane_size(void **state)
{
    check_source_refused(*state, "mkfifo chosen", "not a regular file");
    check_source_refused(*state, "ln -s /dev/zero chosen", "not a regular file");
    check_source_refused(*state, "truncate -s 100G chosen", "larger than");
    check_source_refused(*state, "ln -s /proc/self/cmdline chosen", "cannot be read");
}

static void a_source_is_read_with_the_rights_of_the_programs_owner(void **state)
{
    need_root();
    shell_ok("echo secret > private; chmod 640 private; echo open > public");
    check_source_refused(*state, "chown 65534 claims.so; ln -s private chosen", "may not read");
    check_source_refused(*state, "ln -s private chosen", "may not read");
    assert_string_equal(annotate_with_source(*state, "chown 65534 claims.so; ln -s public chosen")
                            ->lines.items[0]
                            .text,
                        "open");
}

static void a_source_is_read_with_the_rights_of_the_process(void **state)
{
    need_root();

    pid_t pid = spawn(AS_NOBODY "sleep 100");

    wait_until("grep -qx sleep /proc/%d/comm", pid);
    mapped_free(*state);
    *state = mapped_new(pid);
    check_source_refused(*state, "echo secret > chosen; chmod 640 chosen", "may not read");
    spawn_end(pid);
}

static void links_do_not_lead_out_of_a_root(void **state)
{
    struct stat status;

    (void)state;
    shell_ok("mkdir -p root/etc; echo outside > outside; echo in > root/etc/file; cd root;"
             "ln -s $OLDPWD/outside absolute; ln -s ../outside relative; ln -s /etc/file inside");

    char *path = xasprintf("%s/root", scratch_dir());
    struct fs_view fs_view = {.root_fd = open(path, O_PATH | O_CLOEXEC)};
    int fd = safe_open(&fs_view, "/etc/file", LINKS_REFUSED, &status);

    assert_true(fd >= 0 && status.st_size == 3);
    assert_true(safe_open(&fs_view, "/absolute", LINKS_FOLLOWED, &status) < 0);
    assert_true(safe_open(&fs_view, "/relative", LINKS_FOLLOWED, &status) < 0);
    assert_true(safe_open(&fs_view, "/../outside", LINKS_FOLLOWED, &status) < 0);
    assert_true(safe_open(&fs_view, "/inside", LINKS_REFUSED, &status) < 0);
    fd_close(&fd);
    fs_view_fini(&fs_view);
    free(path);
}

/* The build leaves a FIFO, named `trap`, where the file says that more is to be found. */
static void check_trap(struct mapped *mapped, const char *build)
{
    write_source("trap.c", "void work(void) {}\n");
    shell_ok("rm -f trap*.so trap trap.debug *.dwo; %s", build);
    alarm(60);
    assert_true(mapped_annotation(mapped, mapped_symbol(mapped, "trap.so", "trap.so", "work"))
                    ->instructions.count > 0);
    alarm(0);
}

static void a_fifo_for_a_debug_file_is_passed_over(void **state)
{
    need_program("cc");
    need_program("objcopy");
    check_trap(*state, "cc -shared trap.c -o trap.so; touch trap.debug;"
                       "objcopy --add-gnu-debuglink=trap.debug trap.so; rm trap.debug;"
                       "mkfifo trap.debug");
    check_trap(*state, "cc -g -gsplit-dwarf -fPIC -c trap.c; cc -shared trap.o -o trap.so;"
                       "rm trap.dwo; mkfifo trap.dwo");
    need_program("dwz");
    check_trap(*state, "cc -g -shared trap.c -o trap.so; cp trap.so trap2.so;"
                       "dwz -m $PWD/trap trap.so trap2.so; rm trap; mkfifo trap");
}

static void a_file_cut_short_in_use_does_no_harm(void **state)
{
    struct mapped *mapped = *state;
    GElf_Shdr header;

    shell_ok("cp bin/spin shrinks");

    uint64_t address = mapped_symbol(mapped, "shrinks", "shrinks", "hot");
    Elf *elf = dso_elf(maps_find(&mapped->maps, address)->dso);
    const Elf_Data *code = elf_section_data(elf, ".text", &header);

    assert_string_equal(mapped_name(mapped, address)->function, "hot");
    shell_ok("truncate -s 0 shrinks");
    assert_int_equal(((const volatile char *)code->d_buf)[0], 0);
    assert_contains(mapped_name(mapped, address + 1)->function, "shrinks+0x");
    assert_contains(mapped_advice(mapped), "overwritten");
    assert_contains(mapped_annotation(mapped, address)->problem, "changed");
}

static void a_file_overwritten_before_its_first_sample_lends_no_names(void **state)
{
    need_program("cc");
    shell_ok("cp bin/spin reused; " SPIN_CC "-Dhot=decoy -o next");

    uint64_t address = mapped_symbol(*state, "reused", "reused", "hot");

    shell_ok("sleep 0.05; cp next reused");
    assert_contains(mapped_name(*state, address)->function, "reused+0x");
}

/* Says again what the kernel said of the mapping at an address. */
static void map_again(struct mapped *mapped, uint64_t address, uint64_t time_ns)
{
    const struct mapping *mapping = mapped->maps.slots.items[0].mapping;

    assert_in_range(address, mapping->start, mapping->end);
    maps_map_at(&mapped->maps,
                &(struct record_mmap){.start = mapping->start,
                                      .length = mapping->end - mapping->start,
                                      .major = major(mapping->dso_id->device),
                                      .minor = minor(mapping->dso_id->device),
                                      .inode = mapping->dso_id->inode,
                                      .is_executable = true,
                                      .path = mapping->dso_id->path},
                time_ns);
}

static uint64_t map_first_of_two_builds(struct mapped *mapped)
{
    need_program("cc");
    write_source("plugin.c", "void NAME(void) {}\n");
    shell_ok("cc -shared -DNAME=one plugin.c -o plugin.so; "
             "cc -shared -DNAME=two plugin.c -o next.so");
    return mapped_symbol(mapped, "plugin.so", "plugin.so", "one");
}

static void a_library_copied_over_and_loaded_again_has_its_new_names(void **state)
{
    uint64_t address = map_first_of_two_builds(*state);

    assert_string_equal(mapped_name(*state, address)->function, "one");
    shell_ok("sleep 0.05; cp next.so plugin.so");
    map_again(*state, address, 0);
    assert_string_equal(mapped_name(*state, address)->function, "two");
}

static void a_file_overwritten_before_its_record_is_read_lends_no_names(void **state)
{
    uint64_t address = map_first_of_two_builds(*state);
    uint64_t mapped_ns = monotonic_ns();

    shell_ok("sleep 0.05; cp next.so plugin.so");
    map_again(*state, address, mapped_ns);
    assert_contains(mapped_name(*state, address)->function, "plugin.so+0x");
}

static void a_file_of_endless_notes_is_refused(void **state)
{
    Elf64_Ehdr file;
    Elf64_Shdr notes = {.sh_type = SHT_NOTE, .sh_offset = 1 << 20, .sh_size = UINT64_C(90) << 30};

    shell_ok("cp bin/spin endless; truncate -s 100G endless");

    char *path = xasprintf("%s/endless", scratch_dir());
    int fd = open(path, O_RDWR | O_CLOEXEC);

    require(pread(fd, &file, sizeof file, 0) > 0 &&
                pwrite(fd, &notes, sizeof notes, (off_t)(file.e_shoff + sizeof notes)) > 0,
            "cannot change %s", path);
    assert_contains(mapped_name(*state, mapped_file(*state, "endless"))->function, "endless+0x");
    assert_contains(mapped_advice(*state), "damaged");
    fd_close(&fd);
    free(path);
}

static void a_library_cut_short_under_the_real_binary_does_no_harm(void **state)
{
    (void)state;
    need_program("cc");
    write_source("lib.c", "void hot(void) { for (volatile int i = 0; i < 1e8; i++); }\n");
    write_source("cuts.c", "#include <unistd.h>\nvoid hot(void); int main(void) { hot();"
                           "truncate(\"libcut.so\", 0); for (volatile int i = 0; i < 1e8; i++);"
                           "_exit(0); }\n");
    shell_ok("cc -shared -fPIC lib.c -o libcut.so && cc cuts.c -o cuts -L. -lcut "
             "-Wl,-z,now,-rpath,$PWD");
    assert_share(profile_of("./cuts"), ";main", 25);
}

TEST_MAIN(MAPPED_TEST(a_map_must_be_the_processes_own_regular_file),
          MAPPED_TEST(a_late_map_names_earlier_frames_and_reuse_does_not),
          MAPPED_TEST(a_source_must_be_a_regular_file_of_sane_size),
          MAPPED_TEST(a_source_is_read_with_the_rights_of_the_programs_owner),
          MAPPED_TEST(a_source_is_read_with_the_rights_of_the_process),
          cmocka_unit_test(links_do_not_lead_out_of_a_root),
          MAPPED_TEST(a_fifo_for_a_debug_file_is_passed_over),
          MAPPED_TEST(a_file_overwritten_before_its_first_sample_lends_no_names),
          MAPPED_TEST(a_library_copied_over_and_loaded_again_has_its_new_names),
          MAPPED_TEST(a_file_overwritten_before_its_record_is_read_lends_no_names),
          MAPPED_TEST(a_file_of_endless_notes_is_refused),
          cmocka_unit_test(a_library_cut_short_under_the_real_binary_does_no_harm),
          MAPPED_TEST(a_file_cut_short_in_use_does_no_harm))
