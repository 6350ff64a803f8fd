/*
 * What the live collector measures with: perf events, or /proc alone. A source writes into the
 * pipeline that it was opened on, and embeds this as its first member. Times are monotonic.
 *
 * The collector itself adds each interval's CPU times, its own cost and the machine, and watches
 * for the target's exit.
 */
#pragma once

#include "model/feed.h"

struct source {
    /* Polls readable when drain() has work. -1 if it never has. */
    int fd;

    /* Does a bounded amount of work, and says by when it must be called again. May be NULL. */
    uint64_t (*drain)(struct source *source, uint64_t now_ns);

    /* Puts all that was measured up to `end_ns`, which is now, into the builder's interval. */
    void (*cut)(struct source *source, uint64_t end_ns);

    /* Follows pipeline_wish(), and is not called for the wishes in the config. May be NULL. */
    void (*wish)(struct source *source, const struct wishes *wishes);

    void (*close)(struct source *source);
};
