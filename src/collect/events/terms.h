/* The terms of pmu/term=value/, by the formats and events that the PMU lists in sysfs. */
#pragma once

#include "collect/events/events.h"
#include "collect/events/names.h"

/*
 * Applies "name=value", or "name" for the value 1. It may be a format of the PMU, or config,
 * config1, config2, period or freq, which need none. 0 or -1.
 */
int term_apply(struct event_part *part, const struct pmu *pmu, const char *term,
               struct error *error);

/* Applies terms that are separated by commas. False if one is refused. */
bool terms_apply_all(struct event_part *part, const struct pmu *pmu, const char *terms);

/* Encodes an event that the PMU lists, in any letter case. False if it has none of that name. */
bool terms_apply_event(struct event_part *part, const struct pmu *pmu, const char *name);

/* Whether the PMU lists an event with this config. */
bool terms_has_event(const struct pmu *pmu, uint64_t config);

void terms_list_names(struct event_names *names);

/* Decimal, or hexadecimal after 0x, with nothing around it. */
bool term_number(uint64_t *number, const char *text);
