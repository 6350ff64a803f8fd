/* The description of faked machines, and the advice for refusals under given settings. */
#include "collect/events/test_open.h"
#include "collect/host/host.h"
#include "os/sysfs.h"
#include "support/fake_events.h"
#include "support/fake_pmu.h"
#include "support/shell.h"
#include "support/test.h"

#include <errno.h>

static void cpus_are_grouped_by_core_cache_node_and_kind(void **state)
{
    static const char *const siblings[] = {"0,2", NULL, "0,2", "3", "4"};
    static const int32_t expected[][CPU_GROUPING_COUNT] = {
        {0, 0, 0, 0, 0}, {1, -1, -1, -1, -1}, {2, 0, 0, 0, 0}, {3, 1, 0, 2, 1}, {4, 2, 1, 2, 1},
    };

    (void)state;
    fake_sysfs_begin("0-4");
    fake_sysfs_online("0,2-4");
    fake_sysfs_put("0,2", "devices/system/node/online");
    fake_sysfs_put("0,2", "devices/system/node/node0/cpulist");
    fake_sysfs_put("3-4", "devices/system/node/node2/cpulist");
    fake_sysfs_core_pmu("cpu_atom", 10, "3-4");
    fake_sysfs_core_pmu("cpu_core", 4, "0,2");
    for (int cpu = 0; cpu < 5; cpu++) {
        if (!siblings[cpu])
            continue;
        fake_sysfs_put(siblings[cpu], FAKE_CPUS "cpu%d/topology/thread_siblings_list", cpu);
        fake_sysfs_put(siblings[cpu], FAKE_CPUS "cpu%d/cache/index0/shared_cpu_list", cpu);
        fake_sysfs_put(cpu < 4 ? "0,2-3" : "4", FAKE_CPUS "cpu%d/cache/index3/shared_cpu_list",
                       cpu);
    }

    struct machine *machine = host_describe();

    assert_int_equal(machine->cpus.count, 5);
    for (size_t cpu = 0; cpu < 5; cpu++)
        assert_memory_equal(machine->cpus.items[cpu].group, expected[cpu], sizeof expected[cpu]);
    assert_string_equal(machine->cpus.items[0].kind, "P-core");
    assert_string_equal(machine->cpus.items[4].kind, "E-core");
    machine_free(machine);
}

static void without_sysfs_there_are_still_cpus(void **state)
{
    (void)state;
    sysfs_set_root("/dev/null");

    struct machine *machine = host_describe();

    assert_true(machine->cpus.count > 0);
    assert_int_equal(machine->cpus.items[0].group[BY_CORE], -1);
    assert_string_equal(machine->cpus.items[0].kind, "");
    machine_free(machine);
}

static void each_refusal_gets_its_cause_and_smallest_fix(void **state)
{
    static const struct perf_event_attr user = {.type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1};
    static const struct perf_event_attr kernel = {.type = PERF_TYPE_SOFTWARE};
    static const struct perf_event_attr fast = {
        .type = PERF_TYPE_SOFTWARE, .freq = 1, .sample_freq = 999};
    static const struct perf_event_attr cycles = {.type = PERF_TYPE_HARDWARE};
    static const struct perf_event_attr kernel_branches = {
        .exclude_kernel = 1,
        .sample_type = PERF_SAMPLE_BRANCH_STACK,
        .branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL};
    static const struct perf_event_attr clock_branches = {.type = PERF_TYPE_SOFTWARE,
                                                          .sample_type = PERF_SAMPLE_BRANCH_STACK};
    static const struct {
        struct privileges privileges;
        struct refusal refusal;
        const char *cause;
        const char *fix;
    } cases[] = {
        {{.uid = 9, .paranoid = 4},
         {.error = -EACCES, .attr = &user},
         "paranoid is 4",
         "sudo, or: sudo sysctl kernel.perf_event_paranoid=2"},
        {{.uid = 9, .paranoid = 2},
         {.error = -EACCES, .attr = &kernel},
         "the kernel",
         "paranoid=1"},
        {{.uid = 9, .paranoid = 1},
         {.error = -EACCES, .attr = &kernel, .pid = -1},
         "whole CPUs",
         "paranoid=0"},
        {{.uid = 9, .paranoid = 3, .has_perfmon = true},
         {.error = -EACCES, .attr = &kernel, .pid = -1},
         "without CAP_SYS_ADMIN",
         "paranoid=2"},
        {{.paranoid = 2},
         {.error = -EACCES, .attr = &kernel},
         "paranoid is 2",
         "grant CAP_PERFMON"},
        {{.paranoid = 2, .in_user_namespace = true},
         {.error = -EACCES, .attr = &kernel},
         "paranoid is 2",
         "outside this user namespace"},
        {{.uid = 9, .paranoid = 2},
         {.error = -EACCES, .attr = &user, .pid = 1},
         "task 1 is another user's",
         "sudo"},
        {{.uid = 9, .paranoid = 2, .has_seccomp = true},
         {.error = -EPERM, .attr = &kernel, .pid = -1},
         "seccomp",
         "CAP_PERFMON"},
        {{.paranoid = 2, .has_seccomp = true, .has_perfmon = true},
         {.error = -EPERM, .attr = &user},
         "seccomp",
         "CAP_PERFMON is not enough"},
        {{.paranoid = 3, .has_seccomp = true},
         {.error = -ENOSYS, .attr = &user},
         "seccomp",
         "also, on the host"},
        {{.uid = 9, .paranoid = 3, .has_seccomp = true},
         {.error = -EACCES, .attr = &user},
         "paranoid is 3",
         "paranoid=2"},
        {{.paranoid = 2, .has_sys_admin = true},
         {.error = -EACCES, .attr = &user},
         "though",
         "SELinux"},
        {{.paranoid = SETTING_UNKNOWN},
         {.error = -ENOSYS, .attr = &user},
         "no perf_event_open",
         "CONFIG_PERF_EVENTS"},
        {{.mlock_kb = 516, .memlock_bytes = 65536},
         {.error = -EPERM, .is_mmap = true},
         "ulimit -l is 64",
         "perf_event_mlock_kb=2064"},
        {{.files_soft = 64, .files_hard = 64},
         {.error = -EMFILE, .attr = &user},
         "ulimit -n is 64",
         "-Hn"},
        {{.max_sample_rate = 100},
         {.error = -EINVAL, .attr = &fast},
         "max_sample_rate, which is 100",
         "-F 100"},
        {{0},
         {.error = -ENOENT, .attr = &cycles, .event = "cycles"},
         "cycles needs hardware",
         "cpu-clock"},
        {{.uid = 9, .paranoid = 2},
         {.error = -EACCES, .attr = &kernel_branches},
         "forbids the kernel's branch records",
         "paranoid=1"},
        {{0},
         {.error = -EOPNOTSUPP, .attr = &clock_branches, .event = "cpu-clock"},
         "only with a hardware event, and cpu-clock is not",
         "leave out -j"},
        {{0}, {.error = -ENODEV, .attr = &kernel, .pid = -1, .cpu = 3}, "CPU 3 is offline", "-C"},
    };

    (void)state;
    fake_sysfs_begin("0-11");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct advice advice = advice_under(&cases[i].privileges, &cases[i].refusal);

        assert_contains(advice.cause, cases[i].cause);
        assert_contains(advice.fix, cases[i].fix);
    }
}

static void a_test_open_tells_a_dead_counter_from_a_working_one(void **state)
{
    static struct fake_pmu pmu;

    (void)state;
    need_perf();
    fake_sysfs_begin("0");
    fake_sysfs_pmu("cpu", 4, NULL);
    fake_pmu_install(&pmu);
    assert_int_equal(event_try("cycles").result, TEST_OPEN_WORKS);
    pmu.is_dead = true;
    assert_int_equal(event_try("cycles").result, TEST_OPEN_DEAD);
    assert_int_equal(event_try("cache-misses").result, TEST_OPEN_WORKS);
    fake_pmu_install(NULL);
}

TEST_MAIN(cmocka_unit_test(a_test_open_tells_a_dead_counter_from_a_working_one),
          cmocka_unit_test(cpus_are_grouped_by_core_cache_node_and_kind),
          cmocka_unit_test(without_sysfs_there_are_still_cpus),
          cmocka_unit_test(each_refusal_gets_its_cause_and_smallest_fix))
