#include "collect/events/topdown.h"

#include "collect/host/pmu.h"
#include "os/sysfs.h"

#define SLOTS 0x400
#define FIRST_METRIC 0x8000
#define METRIC_NUMBER 0x700ULL

static bool lists_slots(const char *pmu, uint32_t type)
{
    char text[64];

    return sysfs_read(text, sizeof text, PMU_DIR "/%s/events/slots", pmu) &&
           sysfs_number(PMU_DIR "/%s/type", pmu) == type;
}

enum topdown_role topdown_role(const struct perf_event_attr *attr)
{
    bool is_metric = (attr->config & ~METRIC_NUMBER) == FIRST_METRIC;

    /* On other CPUs these codes are ordinary events. */
    if (!(is_metric || attr->config == SLOTS) ||
        !(lists_slots("cpu", attr->type) || lists_slots("cpu_core", attr->type)))
        return TOPDOWN_NONE;
    return is_metric ? TOPDOWN_METRIC : TOPDOWN_SLOTS;
}

struct perf_event_attr topdown_leader(struct perf_event_attr metric)
{
    metric.config = SLOTS;
    return metric;
}
