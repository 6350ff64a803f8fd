/* pmutop info, list and doctor, and named events, on the real armv8_pmuv3 driver. */
/* guest: --icount --cpus 4 --numa */
#include "collect/host/host.h"
#include "support/shell.h"
#include "support/test.h"

#define CPU_1_ONLINE "/sys/devices/system/cpu/cpu1/online"

static void set(const char *name, int value)
{
    shell_ok("echo %d >/proc/sys/kernel/%s", value, name);
}

static double counted(const char *event, const char *command)
{
    json_t *lines =
        json_lines(shell_ok("pmutop --format json -d 600 -e 'cpu-clock,%s' -- %s", event, command));
    json_t *thread = json_array_get(json_object_get(json_array_get(lines, 0), "threads"), 0);

    return json_number_value(json_object_get(json_object_get(thread, "counters"), event));
}

static void info_shows_the_model_nodes_and_pmu(void **state)
{
    const char *info = shell_ok("echo 0 >" CPU_1_ONLINE "; pmutop info; echo 1 >" CPU_1_ONLINE);

    (void)state;
    assert_contains(info,
                    "Neoverse-N1\n  2 packages, 3 cores, 3 CPUs; online: 0,2-3; offline: 1\n");
    assert_contains(info, "CPUs 2-3, distances 20 10\n");
    assert_contains(info, "core:    armv8_pmuv3");
    assert_contains(info, "libpfm4: arm_n1");
}

static void cpus_are_on_their_nodes(void **state)
{
    struct machine *machine = host_describe();

    (void)state;
    assert_int_equal(machine->cpus.count, 4);
    vec_each (cpu, &machine->cpus) {
        assert_int_equal(cpu->group[BY_NODE], cpu->cpu / 2);
        assert_int_equal(cpu->group[BY_CORE], cpu->cpu);
    }
    machine_free(machine);
}

/* The emulated PMU opens any code, and counts only a few. */
static void what_the_pmu_lacks_is_not_listed_as_working(void **state)
{
    const char *listing = shell_ok("pmutop list");
    struct output lacking = shell("pmutop -b -e L1D_CACHE_REFILL -- true");

    (void)state;
    assert_contains(listing, "yes    cycles ");
    assert_contains(listing, "yes    instructions ");
    assert_contains(listing, "no     cache-misses ");
    assert_contains(listing, "partly overview ");
    assert_contains(shell_ok("pmutop list stalls_backend"), "= STALL_BACKEND");
    assert_contains(shell_ok("pmutop list l1d_misses"), "no     l1d_misses");
    assert_contains(shell_ok("pmutop list l1d_misses"), "= L1-dcache-load-misses");
    assert_contains(shell_ok("pmutop list L1D_CACHE_REFILL"), "no     L1D_CACHE_REFILL ");
    assert_int_equal(lacking.status, 1);
    assert_contains(lacking.err, "does not implement L1D_CACHE_REFILL");
}

/* With several CPUs the emulator's counts run high, so only the lower bound is exact. */
static void every_spelling_of_instructions_counts(void **state)
{
    static const char *const spellings[] = {"r8:u", "inst_retired:u", "arm_n1::INST_RETIRED:u",
                                            "armv8_pmuv3/event=0x8/u"};

    (void)state;
    for (size_t i = 0; i < LENGTH(spellings); i++) {
        double count = counted(spellings[i], "loop 5000000");

        require(count >= 1e7 && count < 3e7, "%s read %.0f", spellings[i], count);
    }
}

static void a_tracepoint_counts(void **state)
{
    (void)state;
    assert_near(
        counted("syscalls:sys_enter_write", "dd if=/dev/zero of=/dev/null count=300 status=none"),
        300, 0);
    assert_contains(shell("pmutop -b -e sched:sched_swich").err,
                    "did you mean 'sched:sched_switch'?");
}

static void each_fix_that_doctor_gives_works(void **state)
{
    struct output closed = shell(AS_NOBODY "pmutop doctor");
    const char *report;

    (void)state;
    assert_contains(shell_ok("pmutop doctor"), "ok   PMU             cycles count; 7 counters");
    assert_int_equal(closed.status, 1);
    assert_contains(closed.out, "FAIL own processes   kernel.perf_event_paranoid is 3");
    assert_contains(shell_ok(AS_NOBODY "pmutop list cycles"), "denied cycles ");
    set("perf_event_paranoid", 2);
    report = shell_ok(AS_NOBODY "pmutop doctor");
    assert_contains(report, "ok   PMU");
    assert_contains(report, "no   kernel   ");
    assert_contains(report, "no   kernel symbols");
    set("perf_event_paranoid", 1);
    report = shell_ok(AS_NOBODY "pmutop doctor");
    assert_contains(report, "ok   kernel   ");
    assert_contains(report, "ok   kernel symbols");
    assert_contains(report, "no   whole machine");
    set("perf_event_paranoid", 0);
    assert_contains(shell_ok(AS_NOBODY "pmutop doctor"), "ok   whole machine");
}

static void doctor_finds_lowered_limits(void **state)
{
    (void)state;
    set("perf_event_paranoid", 1);
    set("perf_event_max_sample_rate", 100);
    set("perf_event_mlock_kb", 8);
    set("kptr_restrict", 2);

    const char *report = shell_ok("ulimit -l 0; " AS_NOBODY "pmutop doctor");

    assert_contains(report, "max_sample_rate, which is 100");
    assert_contains(report, "kernel.perf_event_mlock_kb is 8");
    assert_contains(shell_ok("pmutop doctor"), "fix: sudo sysctl kernel.kptr_restrict=1\n");
}

TEST_MAIN(cmocka_unit_test(info_shows_the_model_nodes_and_pmu),
          cmocka_unit_test(cpus_are_on_their_nodes),
          cmocka_unit_test(what_the_pmu_lacks_is_not_listed_as_working),
          cmocka_unit_test(every_spelling_of_instructions_counts),
          cmocka_unit_test(a_tracepoint_counts), cmocka_unit_test(each_fix_that_doctor_gives_works),
          cmocka_unit_test(doctor_finds_lowered_limits))
