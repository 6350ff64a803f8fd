/*
 * What the live collector measures with: perf events, or /proc alone. A source writes into the
 * pipeline that it was opened on, and embeds this as its first member. Times are monotonic.
 *
 * The collector itself adds its own cost and the machine, and watches for the target's exit.
 */
#pragma once

#include "model/feed.h"

struct source {
    /* Polls readable when drain() has work. -1 if it never has. drain() may change it. */
    int fd;

    /* Does a bounded amount of work, and says by when it must be called again. May be NULL. */
    uint64_t (*drain)(struct source *source, uint64_t now_ns);

    /* Reads what has to be read just before the flush's time is taken. May be NULL. */
    void (*prepare_flush)(struct source *source);

    /* Puts all that was measured up to `end_ns`, which is now, into the builder's interval. */
    void (*flush)(struct source *source, uint64_t end_ns);

    /* Follows a flush that is not the last: the time to change what is measured. May be NULL. */
    void (*resume)(struct source *source);

    /* Follows pipeline_request(), and is not called for the request in the config. May be NULL. */
    void (*request)(struct source *source, const struct collect_request *request);

    void (*close)(struct source *source);
};

/* Such a change takes effect at the next flush, which is brought forward. */
static inline bool requests_differ_in_events(const struct collect_request *first,
                                             const struct collect_request *second)
{
    return strcmp(first->sampled_event, second->sampled_event) != 0 ||
           strcmp(first->screen_events, second->screen_events) != 0;
}
