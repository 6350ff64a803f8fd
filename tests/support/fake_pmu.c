#include "support/fake_pmu.h"

#include <errno.h>
#include <string.h>

#define FD_LIMIT 4096
#define WORD_LIMIT 32
#define ENABLED_WORD 1

static struct fake_pmu *pmu;

static struct played_event {
    bool is_hardware;
    bool is_pinned;
    unsigned type;
    int leader;
    int members; /* hardware ones, itself included */
    uint64_t real[WORD_LIMIT];
    uint64_t given[WORD_LIMIT];
} events[FD_LIMIT];

static int fake_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                     unsigned long flags)
{
    struct perf_event_attr real = *attr;
    bool is_hardware = attr->type == PERF_TYPE_HARDWARE;
    unsigned type = (unsigned)(attr->config >> 32) % FAKE_PMU_TYPES;
    struct played_event *leader = group_fd >= 0 ? &events[group_fd] : NULL;

    if (pmu->is_too_new && pmu->is_too_new(attr))
        return -EINVAL;
    if (is_hardware) {
        if (attr->sample_period && pmu->cannot_sample)
            return -EOPNOTSUPP;
        if (leader && (leader->type != type || leader->members == pmu->counters))
            return -EINVAL;
        real.type = PERF_TYPE_SOFTWARE;
        real.config = pmu->is_dead ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
        cpu_set_add(attr->sample_period ? &pmu->sampled[type] : &pmu->counted[type], cpu);
    }

    int fd = perf_sys_kernel.open(&real, pid, cpu, group_fd, flags);

    if (fd >= FD_LIMIT) {
        perf_sys_kernel.close(fd);
        return -EMFILE;
    }
    if (fd >= 0) {
        events[fd] = (struct played_event){.is_hardware = is_hardware,
                                           .is_pinned = attr->pinned,
                                           .type = type,
                                           .leader = leader ? group_fd : fd};
        events[events[fd].leader].members += is_hardware;
    }
    return fd;
}

static ssize_t fake_read(int fd, void *buffer, size_t size)
{
    struct played_event *event = &events[fd];
    bool is_starved = pmu->usable && event->members > pmu->usable;
    uint64_t percent = is_starved ? 0 : (uint64_t)atomic_load(&pmu->running_percent[event->type]);
    ssize_t length = perf_sys_kernel.read(fd, buffer, size);
    uint64_t *words = buffer;

    if (!event->is_hardware || length <= 0)
        return length;
    if (event->is_pinned && is_starved && !pmu->pinned_runs)
        return 0;
    for (size_t i = ENABLED_WORD + 1; i < (size_t)length / sizeof *words && i < WORD_LIMIT; i++) {
        uint64_t delta = words[i] - event->real[i];

        event->real[i] = words[i];
        words[i] = event->given[i] += delta * percent / 100;
    }
    return length;
}

void fake_pmu_install(struct fake_pmu *installed)
{
    static struct perf_sys sys;

    pmu = installed;
    sys = perf_sys_kernel;
    sys.open = fake_open;
    sys.read = fake_read;
    perf_sys = pmu ? &sys : &perf_sys_kernel;
    for (int type = 0; pmu && type < FAKE_PMU_TYPES; type++)
        if (!atomic_load(&pmu->running_percent[type]))
            atomic_store(&pmu->running_percent[type], 100);
}
