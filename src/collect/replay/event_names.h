/* What a perf.data's events are called. A hybrid CPU has each once for every kind of core. */
#pragma once

#include "collect/replay/perf_header.h"

/* Whether an event's name starts with the PMU of a kind of core, as "cpu_core/cycles/" does. */
bool names_core_pmu(const char *name);

struct recorded_name {
    char *text;   /* the caller frees it */
    uint64_t pmu; /* differs between the events that together are one; 0 for any other */
};

/*
 * Its name in the file, or else one made from its attributes. With `joins_cores`, an event that
 * another kind of core has too is named without its PMU.
 */
struct recorded_name event_name_of(const struct perf_header *header, size_t index,
                                   bool joins_cores);
