/* The target of a live run, as the user is told of it. */
#pragma once

#include "base/error.h"
#include "collect/config.h"

/* "pid 812", "make", "user www on CPUs 0-3"; NULL for the whole machine. The caller frees it. */
char *target_label(const struct target *target);

/* -1 if -C names a CPU that is not there, or none that is online. */
int target_check_cpus(const struct target *target, struct error *error);
