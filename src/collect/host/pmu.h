/* The kernel's PMUs, as sysfs describes them. */
#pragma once

#include "base/cpu_set.h"
#include "base/vec.h"

#define PMU_DIR "/bus/event_source/devices"

enum pmu_kind {
    PMU_CORE,   /* a CPU's own counters; a hybrid machine has one for each kind of core */
    PMU_UNCORE, /* counts for a socket or a device, and not for a thread */
    PMU_OTHER,  /* software, tracepoint, msr and the like */
};

struct pmu {
    char name[64];
    uint32_t type;
    enum pmu_kind kind;
    bool has_cpus; /* otherwise it is on every CPU */
    struct cpu_set cpus;
};

struct pmu_list {
    VEC(struct pmu) pmus;
};

/* By name. Both lists are freed with vec_free(&list->pmus). */
void pmus_find_all(struct pmu_list *list);

/* By lowest CPU. Empty on a machine without hardware counters. */
void pmus_find_cores(struct pmu_list *list);
bool pmus_have_core(void);

/* False if there is no such PMU. */
bool pmu_find(struct pmu *pmu, const char *name);

static inline bool pmu_has_cpu(const struct pmu *pmu, int cpu)
{
    return !pmu->has_cpus || cpu_set_has(&pmu->cpus, cpu);
}
