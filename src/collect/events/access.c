#include "collect/events/access.h"

#include "collect/abi/rings.h"
#include "collect/abi/sys.h"

#include <errno.h>

static int try_at(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    struct perf_event_attr idle = *attr;

    idle.disabled = 1;

    int fd = perf_sys->open(&idle, pid, cpu, -1, 0);

    if (fd < 0)
        return fd;
    perf_sys->close(fd);
    return 0;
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
    return attr;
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
