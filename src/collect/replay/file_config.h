/* What to take from a file, as the command line gives it. */
#pragma once

#include "model/query/focus.h"

/* Zeroed, it takes everything as it is. Pointers are borrowed. */
struct file_config {
    uint64_t interval_ns;    /* divides a perf.data, and merges a recording's intervals; or 0 */
    uint64_t interval_limit; /* or 0 */
    uint64_t from_ns;        /* since the first interval began */
    uint64_t to_ns;          /* likewise; 0 for the end */
    const char *events;      /* -e, or NULL: stacks are shown for the first */
    bool wants_source_lines; /* from the start, as far as a perf.data's binaries give them */
    bool downloads_debug_files;
    bool is_interactive; /* requests for source lines and annotation may come */

    /* What will be shown, or NULL. Reading fails at the end if the file had nothing of the kind. */
    const struct focus *focus;
};
