/* One hardware event on one core PMU. `core` is an index into `cores`, or CORE_ANY if none. */
#pragma once

#include "collect/events/events.h"

/* Of weight 1, with nothing encoded yet. */
struct event_part event_part_new(uint32_t type, int core);

/* By a generic name, rNNNN, or a name that the PMU lists. */
bool core_encode_listed(struct event_part *part, const struct pmu_list *cores, int core,
                        const char *name);

/* By libpfm4's name, which loads that library. */
bool core_encode_native(struct event_part *part, const struct pmu_list *cores, int core,
                        const char *name);

/* By the name in perf's tables, which runs perf. */
bool core_encode_tabled(struct event_part *part, const struct pmu_list *cores, int core,
                        const char *name);

/* False for a native event that the PMU would open and leave at zero. */
bool core_implements(const struct pmu_list *cores, const struct event_part *part);

/* Whether the PMU's name, or libpfm4's for its CPUs, matches a shell pattern. */
bool core_is_model(const struct pmu_list *cores, int core, const char *pattern);

/* For loops over the core PMUs, which run once, for CORE_ANY, where there is none. */
static inline int core_first(const struct pmu_list *cores)
{
    return cores->pmus.count ? 0 : CORE_ANY;
}
