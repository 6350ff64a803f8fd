#include "collect/host/pmu.h"

#include "base/text.h"
#include "os/sysfs.h"

#include <stdio.h>

bool pmu_find(struct pmu *pmu, const char *name)
{
    long type = strlen(name) < sizeof pmu->name ? sysfs_number(PMU_DIR "/%s/type", name) : -1;

    if (type < 0)
        return false;
    *pmu = (struct pmu){.type = (uint32_t)type, .kind = PMU_OTHER};
    snprintf(pmu->name, sizeof pmu->name, "%s", name);

    /* The list is empty while all of a PMU's CPUs are offline, so the file itself decides. */
    if (sysfs_access(PMU_DIR "/%s/cpus", name) == 0) {
        pmu->kind = PMU_CORE;
        pmu->has_cpus = true;
        sysfs_cpus(&pmu->cpus, PMU_DIR "/%s/cpus", name);
    } else if (strcmp(name, "cpu") == 0) {
        pmu->kind = PMU_CORE;
    } else if (sysfs_cpus(&pmu->cpus, PMU_DIR "/%s/cpumask", name)) {
        pmu->kind = PMU_UNCORE;
        pmu->has_cpus = true;
    }
    return true;
}

static void find_pmus(struct pmu_list *list, bool wants_all)
{
    struct name_list names = sysfs_list(PMU_DIR);
    struct pmu pmu;

    *list = (struct pmu_list){0};
    vec_each (name, &names.names) {
        /* A server has a hundred of these, and none is worth a look at start-up. */
        if (!wants_all && text_starts_with(*name, "uncore_"))
            continue;
        if (pmu_find(&pmu, *name) && (wants_all || pmu.kind == PMU_CORE))
            vec_push(&list->pmus, pmu);
    }
    name_list_fini(&names);
}

void pmus_find_all(struct pmu_list *list)
{
    find_pmus(list, true);
}

static int by_lowest_cpu(const void *first, const void *second)
{
    return COMPARE((unsigned)cpu_set_next(&((const struct pmu *)first)->cpus, -1),
                   (unsigned)cpu_set_next(&((const struct pmu *)second)->cpus, -1));
}

void pmus_find_cores(struct pmu_list *list)
{
    find_pmus(list, false);
    vec_sort(&list->pmus, by_lowest_cpu);

    /* A lone PMU also covers the CPUs that come online later. */
    if (list->pmus.count == 1)
        list->pmus.items[0].has_cpus = false;
}

bool pmus_have_core(void)
{
    struct pmu_list cores;

    pmus_find_cores(&cores);

    bool has_any = cores.pmus.count > 0;

    vec_free(&cores.pmus);
    return has_any;
}
