/* Threads' times, faults and switches from /proc alone, for where perf_event_open is refused. */
#pragma once

#include "collect/live/source.h"
#include "collect/pipeline/pipeline.h"

/* After pipeline_check_target(). Never NULL. */
struct source *proc_source_open(struct pipeline *pipeline);
