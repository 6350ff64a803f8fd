/*
 * Debug files from debuginfod's cache and, only where the user has asked for it, from the servers
 * in DEBUGINFOD_URLS. Like that variable, the choice holds for the whole process.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

bool debuginfod_is_configured(void);
void debuginfod_allow_downloads(bool is_allowed);

/* What the user could do to have debug files downloaded; NULL if they are. */
const char *debuginfod_advice(void);

/*
 * The debug file of a build or, given its path, one of its sources. A descriptor, or -1.
 * For a worker: a download may take minutes, but ends soon after `is_cancelled` is set.
 */
int debuginfod_fetch(const char *build_id, const char *source_path, atomic_bool *is_cancelled);
