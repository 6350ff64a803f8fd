/* Where a file's updates go: picks the intervals that were asked for, and passes them on. */
#pragma once

#include "collect/replay/content_check.h"
#include "collect/replay/file_config.h"
#include "model/export.h"

/* `take` gets each update to keep, and gives false if it wants no more but the last. */
struct receiver {
    bool (*take)(void *context, struct update *update);
    void *context;
};

struct range_filter {
    const char *name; /* borrowed: the input's */
    const struct file_config *config;
    struct receiver receiver;
    bool is_full;       /* no more intervals are wanted */
    bool was_refused;   /* by the receiver */
    uint64_t origin_ns; /* the start of the first interval */
    uint64_t latest_ns; /* the end of the latest */
    uint64_t offered;   /* intervals */
    uint64_t passed;
    struct content_check content_check;

    struct model *merging; /* holds the intervals that are to become one; or NULL */
    struct exporter exporter;
};

void range_filter_init(struct range_filter *filter, const char *name,
                       const struct file_config *config, struct receiver receiver);

/* From now on, intervals are merged to config->interval_ns. */
void range_filter_merge(struct range_filter *filter);

/* Takes an update that does not end. False once nothing more is wanted. */
bool range_filter_put(struct range_filter *filter, struct update *update);

/* An interval that has ended by this wall-clock time is not wanted. */
uint64_t range_filter_wanted_from_ns(const struct range_filter *filter);

/* Says something about the input, in place of what was said before. */
void range_filter_notice(struct range_filter *filter, const char *text);

/* Sends the last update and frees the range filter's parts. `failure` may be NULL. */
void range_filter_end(struct range_filter *filter, const char *failure);
