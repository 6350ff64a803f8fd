#include "collect/events/test_open.h"

#include "collect/abi/sys.h"
#include "collect/events/access.h"
#include "collect/events/events.h"
#include "collect/events/generic.h"

#include <errno.h>
#include <stdio.h>

#define BUSY_ROUNDS 100000

static bool counts_any_work(const struct perf_event_attr *attr)
{
    uint32_t id = (uint32_t)attr->config;

    return attr->type == PERF_TYPE_HARDWARE && !attr->exclude_user &&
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

static struct test_open try_part(const struct event *event, const struct event_part *part)
{
    struct perf_event_attr attr = access_attr(&(struct access){.kernel = true}, event, part);
    int status = access_settle(&attr);

    if (status == -EACCES || status == -EPERM) {
        struct perf_event_attr own = access_attr(&(struct access){0}, event, part);
        int own_status = access_settle(&own);

        /* Some PMUs cannot leave the kernel out. */
        if (!fires_only_in_kernel(&attr) && own_status != -EINVAL) {
            attr = own;
            status = own_status;
        }
    }
    if (status < 0) {
        struct refusal refusal = {.error = status, .event = event->name, .attr = &attr, .cpu = -1};
        bool is_denied = status == -EACCES || status == -EPERM || status == -ENOSYS;

        return (struct test_open){is_denied ? TEST_OPEN_DENIED : TEST_OPEN_LACKING,
                                  advice_for(&refusal)};
    }
    if (counts_any_work(&attr) && stays_at_zero(attr))
        return (struct test_open){TEST_OPEN_DEAD,
                                  {.cause = "the counter opens, but stays at zero on a busy CPU",
                                   .fix = "check the hypervisor's virtual PMU, or use --software"}};
    return (struct test_open){.result = TEST_OPEN_WORKS};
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
            vec_each (part, &event->parts)
                if (test_open.result == TEST_OPEN_WORKS)
                    test_open = try_part(event, part);
    event_list_fini(&list);
    return test_open;
}
