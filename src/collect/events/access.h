/* What perf_event_open grants this process, found by real opens and never from a version. */
#pragma once

#include "collect/events/events.h"
#include "collect/host/advice.h"

struct access {
    bool cpus;      /* events that watch a whole CPU */
    bool kernel;    /* events that count in the kernel */
    bool switches;  /* the kernel has switch records */
    bool lends_pmu; /* KVM's mediated PMU: no VM starts while an event counts in guests */
};

/* 0, or -errno if not even our own user space may be watched. `cpu` is any that is online. */
int access_probe(struct access *access, int cpu);

/* One part of an event, within what is granted, and fit to share a group or a ring. */
struct perf_event_attr access_attr(const struct access *access, const struct event *event,
                                   const struct event_part *part);

/* Opens an event on ourselves and closes it, setting what this PMU insists on. 0 or -errno. */
int access_settle(struct perf_event_attr *attr);

/* AMD's IBS, which is all its precise sampling. Before Linux 6.2 it opens only on whole CPUs. */
bool access_is_ibs(const struct perf_event_attr *attr);

/* Opens an event on a whole CPU and closes it. 0 or -errno. */
int access_try_cpu(const struct perf_event_attr *attr);

/* Whether a fixed top-down metric is really there. A VM may list those that it lacks. */
bool access_has_metric(struct perf_event_attr attr);
