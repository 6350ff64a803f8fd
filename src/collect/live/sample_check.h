/* Run time without samples means that something is wrong with sampling. This finds out what. */
#pragma once

#include <stdbool.h>

struct evlist;

/* A zeroed one is ready. */
struct sample_check {
    unsigned silent_flushes; /* in a row, at which a busy thread had no sample */
    bool needs_restart;      /* opening the events afresh may help */
    const char *shortfall;   /* for the user, or NULL */
    bool misses_brief_threads;
};

/* After pipeline_account(). */
void sample_check_interval(struct sample_check *check, const struct evlist *evlist);
