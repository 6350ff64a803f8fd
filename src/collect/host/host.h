/* This machine's name and CPUs. It reads a few sysfs files for each core, so it suits start-up. */
#pragma once

#include "base/cpu_set.h"
#include "model/machine.h"

/* Without a target. An offline CPU's core and cache are unknown: ask again when it returns. */
struct machine *host_describe(void);

/* Never empty: without sysfs, the CPUs that we may run on. */
void host_online_cpus(struct cpu_set *set);

/* Offline ones too. */
void host_present_cpus(struct cpu_set *set);
