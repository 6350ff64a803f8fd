/* Watches a short known workload, as a user's would be, and compares with getrusage. */
#pragma once

#include "base/error.h"
#include "model/interval.h"

struct self_check {
    int64_t true_ns; /* its time on the CPUs, by wait4() */
    int64_t true_user_ns;
    int64_t run_ns; /* by the collector, without what is unattributed */
    int64_t health[HEALTH_VALUE_COUNT];
};

/* Forks, so call it before any thread starts. 0 or -1. */
int self_check_run(struct self_check *check, struct error *error);
