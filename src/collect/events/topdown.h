/*
 * Intel's fixed top-down metrics. Each is a share of the `slots` counter and takes no counter of
 * its own, so the kernel opens it only in a group that `slots` leads, and never samples it.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

/* In the order that they take in a group. */
enum topdown_role {
    TOPDOWN_SLOTS,
    TOPDOWN_METRIC,
    TOPDOWN_NONE,
};

enum topdown_role topdown_role(const struct perf_event_attr *attr);

/* The `slots` that a metric needs. */
struct perf_event_attr topdown_leader(struct perf_event_attr metric);
