/* A sysfs tree in the scratch folder, for machines that this one is not. */
#pragma once

#include "base/alloc.h"

/* Starts an empty one with these CPUs, such as "0-3", and puts it in the real one's place. */
void fake_sysfs_begin(const char *cpus);
void fake_sysfs_end(void);

void fake_sysfs_online(const char *cpus);

/* A core PMU. `cpus` is NULL for one that is on every CPU. */
void fake_sysfs_pmu(const char *name, unsigned type, const char *cpus);
