/* All the events that are open, and the changes from one set to another. */
#pragma once

#include "collect/counters/counts.h"
#include "collect/counters/load_stats.h"
#include "collect/live/sampling.h"
#include "collect/live/thread_map.h"

struct watch {
    const struct collect_config *config;
    struct pipeline *pipeline;
    struct wishes wishes;
    struct access access;
    struct cpu_set online;
    struct cpu_set watched; /* online, and in the target */
    size_t descriptors;     /* that events on threads may take */
    bool inherits;

    struct governor governor;
    enum watch_mode mode; /* of what is open; the governor's may be ahead of it */
    uint64_t mode_ns;     /* since when */
    struct beat beat;
    struct pulse pulse;
    struct roster roster;
    struct sampler sampler;
    struct plan plan;
    struct ledger ledger;

    struct taps taps;
    struct tap *open[TAP_TRIGGER]; /* by role, or NULL */
    struct counts *counts;         /* NULL in bursts */
    bool has_switches;             /* the pipeline has been told that it gets switch records */
    bool has_waits;
    bool has_news; /* the last drain read some */

    /* Why the sampler could last not be opened somewhere; its error is 0 if it could. */
    struct refusal refusal;
    struct perf_event_attr refused_attr;

    uint64_t deserted_cuts; /* in a row, at which no thread of the target had events */
};

/* As rings_open(). */
int watch_open_rings(struct watch *watch, bool *is_mmap);

/* Passes every record up to `until_ns` to whoever it concerns. */
void watch_drain(struct watch *watch, uint64_t until_ns);

/* Brings the ledger up to date. */
void watch_settle(struct watch *watch);

/*
 * Opens everything afresh in the governor's mode, and hands over from what was open. With
 * `waits_for_exec`, counting and sampling begin at the launched command's exec.
 */
void watch_reopen(struct watch *watch, bool waits_for_exec);

/* The same, where some of what was open has stopped. */
void watch_restart(struct watch *watch);

/* Tells the pipeline that it has not seen every fork, exit and map. */
void watch_miss_news(struct watch *watch);

/* Each replaces one part, in the same mode. */
void watch_reopen_sampler(struct watch *watch);
void watch_reopen_switches(struct watch *watch);
void watch_reopen_waits(struct watch *watch);

/* For a change of plan, which must come between the two. */
void watch_close_counts(struct watch *watch);
void watch_open_counts(struct watch *watch);

/* WATCH_THREADS: opens events on the target's threads that were not born to a watched one. */
void watch_adopt_threads(struct watch *watch);

/* WATCH_BURSTS: samples from now for the beat's length, weighed to stand for its period. */
void watch_begin_burst(struct watch *watch);

void watch_close_taps(struct watch *watch);
