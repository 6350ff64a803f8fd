/* The text of /proc and of cgroup files. */
#include "base/clock.h"
#include "collect/tasks/cgroups.h"
#include "collect/tasks/cpu_times.h"
#include "collect/tasks/proc_status.h"
#include "os/procfs.h"
#include "support/shell.h"
#include "support/test.h"

#define ID "3f2a9c01b7de3f2a9c01b7de3f2a9c01b7de3f2a9c01b7de3f2a9c01b7de0123"

static void stat_is_read_whatever_the_name_holds(void **state)
{
    const char *text = "7 (a) R 1 (\n) D 42 7 7 0 -1 2097216 100 0 5 0 30 20 0 0 -51 -5 1 0 900 0 "
                       "0 18446744073709551615 0 0 0 0 0 0 0 0 0 0 0 0 17 3 50 1 0";
    struct proc_stat stat;

    (void)state;
    assert_true(proc_parse_stat(&stat, text));
    assert_string_equal(stat.comm, "a) R 1 (\n");
    assert_int_equal(stat.state, 'D');
    assert_int_equal(stat.parent_pid, 42);
    assert_true(stat.is_kernel);
    assert_int_equal(stat.faults, 105);
    assert_int_equal(stat.system_ns, 20 * proc_tick_ns());
    assert_true(stat.priority.level == -51 && stat.priority.nice == -5);
    assert_int_equal(stat.cpu, 3);
    assert_false(proc_parse_stat(&stat, "7 (a) R 1 2"));
    assert_false(proc_parse_stat(&stat, ") ("));
}

static void status_gives_only_what_it_has(void **state)
{
    struct proc_status status;

    (void)state;
    proc_parse_status(&status, "Name:\tVmSwap: 9\nTgid:\t7\nUid:\t1000\t33\t0\t0\nVmRSS:\t 8 kB\n"
                               "RssFile:\t2 kB\nRssShmem:\t1 kB\nvoluntary_ctxt_switches:\t4\n"
                               "nonvoluntary_ctxt_switches:\t6\n");
    assert_int_equal(status.uid, 33);
    assert_int_equal(status.switches, 10);
    assert_int_equal(status.memory[PROCESS_RSS_BYTES], 8192);
    assert_int_equal(status.memory[PROCESS_SHARED_BYTES], 3072);
    assert_int_equal(status.memory[PROCESS_SWAP_BYTES], MISSING);
}

static void a_cpu_has_a_row_only_if_it_was_online_throughout(void **state)
{
    struct builder builder;
    struct cpu_times times = {0};

    (void)state;
    builder_init(&builder, 0, 0);
    cpu_times_charge_text(&times, &builder, NULL, 0,
                          "cpu 0\ncpu0 0 0 0 0 9 0 0 0\ncpu1 0 0 0 0 0 0 0 0\nintr 5\n");
    cpu_times_charge_text(&times, &builder, NULL, NS_PER_S,
                          "cpu 0\ncpu0 40 10 20 25 8 3 2 0\ncpu3 5 5 5 5 5 5 5 5\nintr 5\n");

    const struct table *cpus = &builder_interval(&builder)->tables[ENTITY_CPU];

    assert_int_equal(cpus->rows.count, 1);
    assert_int_equal(cpus->rows.items[0].value[CPU_BUSY_NS], 750 * NS_PER_MS);
    assert_int_equal(cpus->rows.items[0].value[CPU_SYSTEM_NS], 250 * NS_PER_MS);
    assert_int_equal(cpus->rows.items[0].value[CPU_IOWAIT_NS], 0);
    assert_true(cpu_times_has_left(&times, 1));
    assert_false(cpu_times_has_left(&times, 2) || cpu_times_has_left(&times, 3));
    cpu_times_fini(&times);
    builder_fini(&builder);
}

static void cgroups_get_names_that_people_know(void **state)
{
    static const char *const cases[][2] = {
        {"/", "/"},
        {"/batch/night", "batch/night"},
        {"/system.slice/nginx.service", "nginx.service"},
        {"/system.slice/systemd-udevd.service/udev", "systemd-udevd.service"},
        {"/user.slice/user@1000.service/app.slice/app-my\\x2dapp.scope", "app-my-app.scope"},
        {"/system.slice/docker-" ID ".scope", "docker 3f2a9c01b7de"},
        {"/docker/" ID "/init.scope", "docker 3f2a9c01b7de"},
        {"/machine.slice/libpod-" ID ".scope/container", "podman 3f2a9c01b7de"},
        {"/kubepods.slice/kubepods-pod1.slice/cri-containerd-" ID ".scope", "k8s 3f2a9c01b7de"},
        {"/lxc.payload.web/system.slice/cron.service", "lxc web"},
        {"/machine.slice/machine-qemu\\x2d1\\x2dvm.scope/vcpu0", "machine qemu-1-vm"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char *label = cgroup_label(cases[i][0]);

        assert_string_equal(label, cases[i][1]);
        free(label);
    }
}

/* Plain folders stand for a v1 cpu hierarchy and a v2 one. */
static int mount_folders(void **state)
{
    struct cgroups *cgroups = xcalloc(1, sizeof *cgroups);
    char *mounts = xasprintf("1 0 0:1 / %s/v1 rw - cgroup none rw,cpu,cpuacct\n"
                             "2 0 0:2 / %s/v2 rw shared:1 - cgroup2 none rw\n",
                             scratch_dir(), scratch_dir());

    shell_ok("mkdir -p v1/old v2/a/web.service/child v2/a/twin v2/b/twin v2/docker-" ID ".scope");
    cgroups_set_mounts(cgroups, mounts);
    free(mounts);
    *state = cgroups;
    return 0;
}

static int unmount_folders(void **state)
{
    cgroups_fini(*state);
    free(*state);
    return 0;
}

static void assert_resolves(struct cgroups *cgroups, const char *typed, const char *expected)
{
    struct error error = {0};
    char *path = cgroups_resolve(cgroups, typed, &error);

    require(path, "%s", error.text);
    assert_string_equal(path, expected);
    free(path);
}

static void a_cgroup_is_found_by_path_folder_unit_or_container(void **state)
{
    char *folder = xasprintf("%s/v2/a/twin", scratch_dir());
    struct error error;

    assert_resolves(*state, "/", "/");
    assert_resolves(*state, "old", "/old");
    assert_resolves(*state, "/a//web.service/", "/a/web.service");
    assert_resolves(*state, folder, "/a/twin");
    assert_resolves(*state, "web", "/a/web.service");
    assert_resolves(*state, "3f2a9c01b7de", "/docker-" ID ".scope");
    assert_null(cgroups_resolve(*state, "twin", &error));
    assert_contains(error.text, "/b/twin");
    assert_null(cgroups_resolve(*state, "../..", &error));
    assert_contains(error.text, "there is no cgroup '../..'");
    assert_true(cgroup_contains("/a", "1:cpu:/\n0::/a/twin\n"));
    assert_false(cgroup_contains("/a", "0::/ab\n"));
    free(folder);
}

static int64_t throttled_ns(struct control_group *group)
{
    struct builder builder;

    builder_init(&builder, 0, 0);
    cgroup_charge(&builder, group, 1);

    int64_t value = builder_values(&builder, ENTITY_CGROUP, 1, CPU_UNKNOWN)[CGROUP_THROTTLED_NS];

    builder_fini(&builder);
    return value;
}

static void throttling_is_read_from_either_version_and_from_above(void **state)
{
    shell_ok("echo throttled_time 1000 > v1/old/cpu.stat; echo throttled_usec 7 > v2/a/cpu.stat");

    struct control_group *old =
        cgroups_get(*state, "3:memory:/longest\n2:cpu,cpuacct:/old\n0::/\n");
    struct control_group *inner = cgroups_get(*state, "0::/a/web.service/child\n");
    struct control_group *unlimited = cgroups_get(*state, "0::/b/twin\n");

    shell_ok("echo throttled_time 5000 > v1/old/cpu.stat; echo throttled_usec 9 > v2/a/cpu.stat");
    assert_string_equal(old->path, "/old");
    assert_int_equal(throttled_ns(old), 4000);
    assert_int_equal(throttled_ns(inner), 2000);
    assert_int_equal(throttled_ns(unlimited), MISSING);
}

#define mounted_test(test) cmocka_unit_test_setup_teardown(test, mount_folders, unmount_folders)

TEST_MAIN(cmocka_unit_test(stat_is_read_whatever_the_name_holds),
          cmocka_unit_test(status_gives_only_what_it_has),
          cmocka_unit_test(a_cpu_has_a_row_only_if_it_was_online_throughout),
          cmocka_unit_test(cgroups_get_names_that_people_know),
          mounted_test(a_cgroup_is_found_by_path_folder_unit_or_container),
          mounted_test(throttling_is_read_from_either_version_and_from_above))
