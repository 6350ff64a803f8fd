#include "collect/events/access.h"

#include "collect/abi/rings.h"
#include "collect/abi/sys.h"
#include "collect/events/topdown.h"
#include "os/sysfs.h"

#include <errno.h>
#include <sched.h>

static int try_in(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
    struct perf_event_attr idle = *attr;

    idle.disabled = 1;
    idle.pinned &= group_fd < 0;
    idle.exclusive &= group_fd < 0;

    int fd = perf_sys->open(&idle, pid, cpu, group_fd, 0);

    if (fd < 0)
        return fd;
    perf_sys->close(fd);
    return 0;
}

static int try_at(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    if (topdown_role(attr) != TOPDOWN_METRIC)
        return try_in(attr, pid, cpu, -1);

    struct perf_event_attr slots = topdown_leader(*attr);

    slots.disabled = 1;

    int leader = perf_sys->open(&slots, pid, cpu, -1, 0);

    if (leader < 0)
        return leader;

    int result = try_in(attr, pid, cpu, leader);

    perf_sys->close(leader);
    return result;
}

bool access_has_metric(struct perf_event_attr attr)
{
    attr.exclude_kernel = attr.exclude_hv = 1;
    /* A driver without the metrics takes the code for an ordinary event's, and opens it alone. */
    return try_at(&attr, 0, -1) == 0 && try_in(&attr, 0, -1, -1) < 0;
}

static bool is_mediated(const char *module)
{
    char setting[8];

    return sysfs_read(setting, sizeof setting, "/module/%s/parameters/enable_mediated_pmu",
                      module) &&
           *setting == 'Y';
}

int access_probe(struct access *access, int cpu)
{
    struct perf_event_attr attr = rings_dummy_attr();
    int result = try_at(&attr, 0, -1);

    if (result < 0)
        return result;
    attr.context_switch = 1;
    access->switches = try_at(&attr, 0, -1) == 0;
    attr.context_switch = attr.exclude_kernel = attr.exclude_hv = 0;
    access->kernel = try_at(&attr, 0, -1) == 0;
    access->cpus = access->kernel && try_at(&attr, -1, cpu) == 0;
    access->lends_pmu = is_mediated("kvm_intel") || is_mediated("kvm_amd");
    return 0;
}

struct perf_event_attr access_attr(const struct access *access, const struct event *event,
                                   const struct event_part *part)
{
    struct perf_event_attr attr = part->attr;
    struct perf_event_attr shared = rings_dummy_attr();

    attr.use_clockid = shared.use_clockid;
    attr.clockid = shared.clockid;
    if (!access->kernel && !event->has_levels)
        attr.exclude_kernel = attr.exclude_hv = 1;
    if (access->lends_pmu && event->is_hardware && !attr.exclude_host)
        attr.exclude_guest = 1;
    return attr;
}

bool access_is_ibs(const struct perf_event_attr *attr)
{
    struct pmu pmu;

    return (pmu_find(&pmu, "ibs_op") && (attr->type == pmu.type || attr->precise_ip)) ||
           (pmu_find(&pmu, "ibs_fetch") && attr->type == pmu.type);
}

int access_try_cpu(const struct perf_event_attr *attr)
{
    return try_at(attr, -1, sched_getcpu());
}

int access_settle(struct perf_event_attr *attr)
{
    struct perf_event_attr other = *attr;
    int result = try_at(attr, 0, -1);

    /* Apple's PMU cannot count a guest, and says so unless guests are left out. */
    other.exclude_guest = 1;
    if (result != -EOPNOTSUPP || attr->exclude_guest || try_at(&other, 0, -1) < 0)
        return result;
    *attr = other;
    return 0;
}
