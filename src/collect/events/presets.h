/* Portable names for what each CPU counts in its own way. The table is data/presets.ini. */
#pragma once

#include "collect/events/events.h"
#include "collect/events/names.h"

struct preset_row {
    char *models; /* patterns, separated by spaces; NULL in a row that describes the preset */
    char *name;
    char *value; /* a sum such as "4 * A - B", or the description */
    bool needs_smt;
};

struct preset_table {
    VEC(struct preset_row) rows; /* the most specific first */
};

/* Read at the first call, and kept. */
const struct preset_table *preset_table(void);

/* Adds the parts of a row's sum for one core PMU. False, adding none, if it lacks an event. */
bool preset_row_encode(struct event *event, const struct pmu_list *cores, int core,
                       const struct preset_row *row);

/* 1 with the event's parts added, 0 if no preset has that name, or -1 if this CPU lacks it. */
int preset_encode(struct event *event, const struct pmu_list *cores, const char *name,
                  struct error *error);

/* "= A + B", as this machine counts a preset; "" if it cannot. The caller frees it. */
char *preset_explain(const char *name);

void presets_list_names(struct event_names *names);
