/*
 * The vendors' events under perf's names, from the perf that is installed. libpfm4 spells AMD's
 * differently, and may be older than the CPU. perf is run once, at the first call.
 */
#pragma once

#include "collect/events/names.h"

#include <stdio.h>

/* Terms such as "event=0x24,umask=0x3f" for a core PMU, in any letter case. Or NULL. */
const char *perf_tables_find(const char *pmu, const char *name);

void perf_tables_list_names(struct event_names *names);

/* For tests: takes this output of `perf list --details` in place of what it has. */
void perf_tables_read(FILE *listing);
