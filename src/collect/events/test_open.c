#include "collect/events/test_open.h"

#include "collect/abi/sys.h"
#include "collect/events/access.h"
#include "collect/events/events.h"
#include "collect/events/generic.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>

#define BUSY_ROUNDS 100000
#define ANY_PERIOD 0x100000 /* IBS needs a multiple of 16 */

static bool counts_any_work(const struct perf_event_attr *attr)
{
    uint32_t id = (uint32_t)attr->config;

    return attr->type == PERF_TYPE_HARDWARE && !attr->exclude_user && !attr->exclude_host &&
           (id == PERF_COUNT_HW_CPU_CYCLES || id == PERF_COUNT_HW_INSTRUCTIONS ||
            id == PERF_COUNT_HW_BRANCH_INSTRUCTIONS || id == PERF_COUNT_HW_REF_CPU_CYCLES);
}

/* On a hybrid CPU it may not run at all, which says nothing. */
static bool stays_at_zero(struct perf_event_attr attr)
{
    struct {
        uint64_t value;
        uint64_t running_ns;
    } reading = {0};

    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;

    int fd = perf_sys->open(&attr, 0, -1, -1, 0);

    if (fd < 0)
        return false;
    for (volatile int round = 0; round < BUSY_ROUNDS; round++)
        continue;
    perf_sys->read(fd, &reading, sizeof reading);
    perf_sys->close(fd);
    return reading.running_ns > 0 && reading.value == 0;
}

/* Switches and migrations do too, but the collector has them from the kernel's records. */
static bool fires_only_in_kernel(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_TRACEPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE && attr->config == GENERIC_CGROUP_SWITCHES);
}

static struct test_open refused(const struct refusal *refusal)
{
    int error = -refusal->error;
    bool is_denied = error == EACCES || error == EPERM || error == ENOSYS;

    return (struct test_open){is_denied ? TEST_OPEN_DENIED : TEST_OPEN_LACKING,
                              advice_for(refusal)};
}

/* Before Linux 6.2, IBS opens only on whole CPUs. */
static struct test_open try_ibs(const struct event *event, struct perf_event_attr attr)
{
    struct refusal refusal = {
        .event = event->name, .attr = &attr, .pid = -1, .cpu = sched_getcpu()};

    attr.sample_period = attr.sample_period ? attr.sample_period : ANY_PERIOD;
    refusal.error = access_try_cpu(&attr);
    return refusal.error < 0 ? refused(&refusal) : (struct test_open){.result = TEST_OPEN_WORKS};
}

/* Precision is only for sampling. */
static struct perf_event_attr attr_under(bool has_kernel, const struct event *event,
                                         const struct event_part *part)
{
    struct perf_event_attr attr = access_attr(&(struct access){.kernel = has_kernel}, event, part);

    if (!attr.sample_period && attr.precise_ip)
        attr.sample_period = ANY_PERIOD;
    return attr;
}

static struct test_open try_part(const struct event *event, const struct event_part *part)
{
    struct perf_event_attr attr = attr_under(true, event, part);
    int status = access_settle(&attr);

    if (status == -EACCES || status == -EPERM) {
        struct perf_event_attr own = attr_under(false, event, part);
        int own_status = access_settle(&own);

        /* Some PMUs cannot leave the kernel out. */
        if (!fires_only_in_kernel(&attr) && own_status != -EINVAL) {
            attr = own;
            status = own_status;
        }
    }
    if (status < 0 && access_is_ibs(&attr))
        return try_ibs(event, attr_under(true, event, part));
    if (status < 0)
        return refused(
            &(struct refusal){.error = status, .event = event->name, .attr = &attr, .cpu = -1});
    if (counts_any_work(&attr) && stays_at_zero(attr))
        return (struct test_open){TEST_OPEN_DEAD,
                                  {.cause = "the counter opens, but stays at zero on a busy CPU",
                                   .fix = "check the hypervisor's virtual PMU, or use --software"}};
    return (struct test_open){.result = TEST_OPEN_WORKS};
}

/* It works if one kind of core has all of its parts. */
static struct test_open try_event(const struct event *event, const struct pmu_list *cores)
{
    struct test_open best = {TEST_OPEN_LACKING,
                             {.cause = "the CPUs that have the event are all offline",
                              .fix = "bring one online with chcpu -e"}};

    for (int core = CORE_ANY; core < (int)cores->pmus.count && best.result != TEST_OPEN_WORKS;
         core++) {
        const struct pmu *pmu = core == CORE_ANY ? NULL : &cores->pmus.items[core];
        bool is_tried = false;

        if (pmu && pmu->has_cpus && cpu_set_count(&pmu->cpus) == 0)
            continue;
        vec_each (part, &event->parts) {
            if (part->core == core && (!is_tried || best.result == TEST_OPEN_WORKS)) {
                best = try_part(event, part);
                is_tried = true;
            }
        }
    }
    return best;
}

struct test_open event_try(const char *name)
{
    struct test_open test_open = {.result = TEST_OPEN_WORKS};
    struct event_list list;
    struct error error;

    if (events_parse(&list, name, &error)) {
        char *fix = error.text;

        test_open.result = error.is_usage ? TEST_OPEN_UNKNOWN : TEST_OPEN_LACKING;
        snprintf(test_open.advice.cause, sizeof test_open.advice.cause, "%.380s",
                 strsep(&fix, "\n"));
        snprintf(test_open.advice.fix, sizeof test_open.advice.fix, "%.380s", fix ? fix : "");
    }
    vec_each (group, &list.groups)
        vec_each (event, &group->events)
            if (test_open.result == TEST_OPEN_WORKS)
                test_open = try_event(event, &list.cores);
    event_list_fini(&list);
    return test_open;
}
