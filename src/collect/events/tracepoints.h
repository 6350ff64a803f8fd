/* Tracepoints, from tracefs. */
#pragma once

#include "collect/events/names.h"

#define TRACEFS_MOUNT_FIX "sudo mount -t tracefs tracefs /sys/kernel/tracing"

/* 0 if they can be looked up, -ENOENT if tracefs is not mounted, or -EACCES. */
int tracepoints_access(void);

/* The config of "sched:sched_switch", or -1. */
long tracepoint_id(const char *name);

/* Adds those that match a shell pattern such as "sched:*". */
void tracepoints_list_names(struct event_names *names, const char *pattern);
