/* The source that measures with perf events. */
#pragma once

#include "base/error.h"
#include "collect/live/source.h"
#include "collect/pipeline/pipeline.h"

/*
 * NULL with the cause and the fix. *is_refused then tells that the kernel would not let us watch,
 * as opposed to a request that is wrong.
 */
struct source *perf_source_open(struct pipeline *pipeline, const struct collect_config *config,
                                bool *is_refused, struct error *error);
