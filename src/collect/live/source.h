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

    /* Reads what has to be read just before the cut's time is taken. May be NULL. */
    void (*prepare_cut)(struct source *source);

    /* Puts all that was measured up to `end_ns`, which is now, into the builder's interval. */
    void (*cut)(struct source *source, uint64_t end_ns);

    /* Follows a cut that is not the last: the time to change what is measured. May be NULL. */
    void (*resume)(struct source *source);

    /* Follows pipeline_wish(), and is not called for the wishes in the config. May be NULL. */
    void (*wish)(struct source *source, const struct wishes *wishes);

    void (*close)(struct source *source);
};

/* Such a change takes effect at the next cut, which is brought forward. */
static inline bool wishes_differ_in_events(const struct wishes *first, const struct wishes *second)
{
    return strcmp(first->sampled_event, second->sampled_event) != 0 ||
           strcmp(first->screen_events, second->screen_events) != 0;
}
