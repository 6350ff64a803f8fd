#include "collect/events/pmu_cost.h"

#include "base/clock.h"
#include "collect/abi/sys.h"
#include "collect/host/pmu.h"

#include <math.h>
#include <sched.h>

#define MEMBERS 2
#define FEWEST_ROUNDS 3 /* the first is cold, and another may be interrupted */
#define MOST_ROUNDS 16
#define ENOUGH_NS (500 * NS_PER_US)

#define ORDINARY_READ_NS 700.0 /* of a software group, in a virtual machine */

/* What the defaults may take on a quiet CPU. The rest is for switches, which the governor bounds.
 */
#define SAMPLING_BUDGET (CPU_BUDGET / 4)
#define COUNTING_BUDGET (CPU_BUDGET / 2)
#define USUAL_COUNTERS 6
#define ROTATIONS 1000.0 /* of multiplexed groups in a second, at the most */

struct timing {
    double read_ns;
    double schedule_ns;
};

/* The quickest of a few rounds. False if the group did not run. */
static bool time_rounds(int leader, struct timing *best)
{
    uint64_t start_ns = monotonic_ns();
    struct {
        uint64_t count;
        uint64_t running_ns;
        uint64_t values[MEMBERS];
    } reading = {0};

    *best = (struct timing){INFINITY, INFINITY};
    for (int round = 0; round < MOST_ROUNDS; round++) {
        uint64_t ran_ns = reading.running_ns;
        uint64_t before_ns = monotonic_ns();

        perf_sys->ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);

        uint64_t enabled_ns = monotonic_ns();

        perf_sys->read(leader, &reading, sizeof reading);

        uint64_t read_ns = monotonic_ns() - enabled_ns;

        perf_sys->ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);

        uint64_t after_ns = monotonic_ns();

        if (reading.running_ns > ran_ns) {
            best->read_ns = fmin(best->read_ns, (double)read_ns);
            best->schedule_ns = fmin(best->schedule_ns, (double)(after_ns - before_ns - read_ns));
        }
        if (round + 1 >= FEWEST_ROUNDS && after_ns - start_ns > ENOUGH_NS)
            break;
    }
    return isfinite(best->read_ns);
}

static bool time_group(uint32_t type, uint64_t first, uint64_t second, struct timing *timing)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = type,
        .config = first,
        .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .exclude_guest = 1,
    };
    int leader = perf_sys->open(&attr, 0, -1, -1, 0);

    if (leader < 0)
        return false;
    attr.config = second;
    attr.disabled = 0;

    int member = perf_sys->open(&attr, 0, -1, leader, 0);
    bool has_run = member >= 0 && time_rounds(leader, timing);

    if (member >= 0)
        perf_sys->close(member);
    perf_sys->close(leader);
    return has_run;
}

/* On a hybrid CPU, the bits of a generic event's config that name the PMU we are running on. */
static uint64_t own_pmu_bits(void)
{
    struct pmu_list cores;
    uint64_t bits = 0;
    int cpu = sched_getcpu();

    pmus_find_cores(&cores);
    vec_each (pmu, &cores.pmus)
        if (cores.pmus.count > 1 && pmu_has_cpu(pmu, cpu))
            bits = (uint64_t)pmu->type << 32;
    vec_free(&cores.pmus);
    return bits;
}

void pmu_cost_measure(struct pmu_cost *cost)
{
    if (cost->is_tried)
        return;

    uint64_t pmu = own_pmu_bits();
    struct timing hardware;
    struct timing software;

    cost->is_tried = true;
    cost->is_known = time_group(PERF_TYPE_HARDWARE, pmu | PERF_COUNT_HW_CPU_CYCLES,
                                pmu | PERF_COUNT_HW_INSTRUCTIONS, &hardware) &&
                     time_group(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                PERF_COUNT_SW_PAGE_FAULTS_MAJ, &software);
    if (!cost->is_known)
        return;

    double slowness = fmax(1, software.read_ns / ORDINARY_READ_NS);

    cost->read_ns = fmax(0, hardware.read_ns - software.read_ns) / MEMBERS / slowness;
    cost->schedule_ns = fmax(0, hardware.schedule_ns - software.schedule_ns) / MEMBERS / slowness;
}

/* The handler stops the PMU, reloads a counter and starts again, much as scheduling a group does.
 */
double pmu_cost_of_sampling(const struct pmu_cost *cost, double hz)
{
    return hz * MEMBERS * cost->schedule_ns / (double)NS_PER_S;
}

double pmu_cost_of_multiplexing(const struct pmu_cost *cost)
{
    return ROTATIONS * USUAL_COUNTERS * cost->schedule_ns / (double)NS_PER_S;
}

bool pmu_cost_allows_sampling(const struct pmu_cost *cost, double hz)
{
    return pmu_cost_of_sampling(cost, hz) <= SAMPLING_BUDGET;
}

bool pmu_cost_allows_counters(const struct pmu_cost *cost)
{
    return pmu_cost_of_multiplexing(cost) <= COUNTING_BUDGET;
}

#define SLOW "the PMU is slow here, so "
#define FEWER "only cycles and instructions are counted"
#define CLOCKED "cpu-clock is sampled"

const char *pmu_cost_notice(const struct pmu_cost *cost, double hz)
{
    bool samples = pmu_cost_allows_sampling(cost, hz);

    if (pmu_cost_allows_counters(cost))
        return samples ? NULL : SLOW CLOCKED "; -e cycles samples cycles";
    return samples ? SLOW FEWER "; -e or --screen counts more"
                   : SLOW CLOCKED " and " FEWER "; -e or --screen asks for more";
}
