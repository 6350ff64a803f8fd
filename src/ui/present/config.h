/* How to show what a feed brings. Strings are borrowed from argv, and NULL if not given. */
#pragma once

#include "model/feed.h"
#include "model/query/focus.h"
#include "model/query/screens.h"

struct ui_config {
    const char *input;              /* the file that is replayed */
    const char *format;             /* --format */
    const char *output;             /* -o; "-" or NULL is standard output */
    const char *sort;               /* -s */
    const char *screen;             /* --screen */
    const char *events;             /* -e: these get columns of their own */
    bool writes_args;               /* --args */
    uint64_t interval_limit;        /* -n, or 0 */
    const struct screens *screens;  /* built-in and the user's; `screen` is one of them */
    struct focus focus;             /* to begin with */
    struct collect_request request; /* those that the feed began with */

    /* Polls readable once it is time to end: a signal came, or in batch the command is done. */
    int quit_fd;
};
