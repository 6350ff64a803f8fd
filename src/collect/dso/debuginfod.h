/* Downloads from the servers in DEBUGINFOD_URLS. For a worker: each call may take minutes. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

bool debuginfod_is_configured(void);

/*
 * The debug file of a build or, given its path, one of its sources. A descriptor, or -1, which is
 * at once if no server is configured and soon after `is_cancelled` is set.
 */
int debuginfod_fetch(const char *build_id, const char *source_path, atomic_bool *is_cancelled);
