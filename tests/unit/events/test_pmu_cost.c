/* The PMU's cost is measured through system calls that take as long as each test says. */
#include "base/clock.h"
#include "collect/abi/sys.h"
#include "collect/live/governor.h"
#include "support/test.h"

#include <errno.h>

#define HZ 999

/* For a group of two. Scheduling is one enabling and one disabling. */
struct delays {
    uint64_t read_ns;
    uint64_t schedule_ns;
};

static struct machine {
    struct delays software;
    struct delays hardware;
    bool has_no_pmu;
    bool never_runs;
    int open_events;
    int calls;
    uint64_t running_ns;
} machine;

enum {
    SOFTWARE_FD = 1000,
    HARDWARE_FD
};

static const struct delays *delays_of(int fd)
{
    return fd == HARDWARE_FD ? &machine.hardware : &machine.software;
}

static void take(uint64_t ns)
{
    machine.calls++;
    for (uint64_t end_ns = monotonic_ns() + ns; monotonic_ns() < end_ns;)
        continue;
}

static int slow_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                     unsigned long flags)
{
    (void)pid, (void)cpu, (void)group_fd, (void)flags;
    if (attr->type == PERF_TYPE_HARDWARE && machine.has_no_pmu)
        return -ENOENT;
    machine.open_events++;
    return attr->type == PERF_TYPE_HARDWARE ? HARDWARE_FD : SOFTWARE_FD;
}

static ssize_t slow_read(int fd, void *buffer, size_t size)
{
    take(delays_of(fd)->read_ns);
    ((uint64_t *)buffer)[1] = fd == HARDWARE_FD && machine.never_runs ? 0 : ++machine.running_ns;
    return (ssize_t)size;
}

static int slow_ioctl(int fd, unsigned long request, unsigned long argument)
{
    (void)request, (void)argument;
    take(delays_of(fd)->schedule_ns / 2);
    return 0;
}

static void slow_close(int fd)
{
    (void)fd;
    machine.open_events--;
}

static struct pmu_cost measured(struct machine played)
{
    static const struct perf_sys sys = {
        .open = slow_open, .read = slow_read, .ioctl = slow_ioctl, .close = slow_close};
    struct pmu_cost cost = {0};

    machine = played;
    perf_sys = &sys;
    pmu_cost_measure(&cost);
    perf_sys = &perf_sys_kernel;
    assert_int_equal(machine.open_events, 0);
    return cost;
}

static void a_quick_pmu_keeps_the_defaults(void **state)
{
    struct pmu_cost cost = measured((struct machine){.hardware = {100, 1000}});

    (void)state;
    assert_true(cost.is_known);
    assert_true(pmu_cost_allows_counters(&cost) && pmu_cost_allows_sampling(&cost, HZ));
    assert_null(pmu_cost_notice(&cost, HZ));
}

static void a_trapping_pmu_is_priced_and_loses_defaults(void **state)
{
    struct pmu_cost cost = measured((struct machine){.hardware = {20000, 100000}});

    (void)state;
    assert_near(cost.read_ns, 10000, 2000);
    assert_near(cost.schedule_ns, 50000, 10000);
    assert_false(pmu_cost_allows_counters(&cost) || pmu_cost_allows_sampling(&cost, HZ));
    assert_contains(pmu_cost_notice(&cost, HZ), "cpu-clock is sampled and only cycles and instr");
    assert_true(pmu_cost_allows_sampling(&cost, 99));
    assert_lacks(pmu_cost_notice(&cost, 99), "cpu-clock");
}

static void an_emulator_is_slow_at_everything_and_keeps_them(void **state)
{
    struct pmu_cost cost =
        measured((struct machine){.software = {30000, 60000}, .hardware = {50000, 160000}});

    (void)state;
    assert_true(cost.is_known);
    assert_null(pmu_cost_notice(&cost, HZ));
}

static void a_very_slow_pmu_is_touched_only_a_few_times(void **state)
{
    (void)state;
    measured((struct machine){.software = {NS_PER_MS, 0}, .hardware = {NS_PER_MS, 0}});
    assert_int_equal(machine.calls, 2 * 3 * 3);
}

static void without_a_running_counter_nothing_is_known(void **state)
{
    struct pmu_cost absent = measured((struct machine){.has_no_pmu = true});
    struct pmu_cost held = measured((struct machine){.hardware = {0, 100000}, .never_runs = true});

    (void)state;
    assert_false(absent.is_known || held.is_known);
    assert_null(pmu_cost_notice(&held, HZ));
}

static void the_governor_keeps_its_budget_at_the_measured_price(void **state)
{
    struct governor governor = {
        .hardware_groups = 1,
        .hardware_counters = 4,
        .hardware_sample_hz = 1000,
        .pmu_cost = {.is_known = true, .read_ns = 2000, .schedule_ns = 5000},
    };

    (void)state;
    /* Sampling takes 1%. A switch takes 5 + 5 * 5 us on threads, and 3.7 + 4 * 2 us on CPUs. */
    assert_near(governor_budget(&governor, MODE_THREADS), 0.06 / 30e-6, 1);
    assert_near(governor_budget(&governor, MODE_CPUS), 0.06 / 11.7e-6, 1);
    governor.hardware_groups = 2;
    assert_near(governor_budget(&governor, MODE_THREADS), 0.03 / 30e-6, 1);
}

TEST_MAIN(cmocka_unit_test(a_quick_pmu_keeps_the_defaults),
          cmocka_unit_test(a_trapping_pmu_is_priced_and_loses_defaults),
          cmocka_unit_test(an_emulator_is_slow_at_everything_and_keeps_them),
          cmocka_unit_test(a_very_slow_pmu_is_touched_only_a_few_times),
          cmocka_unit_test(without_a_running_counter_nothing_is_known),
          cmocka_unit_test(the_governor_keeps_its_budget_at_the_measured_price))
