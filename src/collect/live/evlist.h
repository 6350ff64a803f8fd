/* All the events that are open, and the changes from one set to another. */
#pragma once

#include "collect/counters/counts.h"
#include "collect/counters/counts_gap.h"
#include "collect/counters/load_stats.h"
#include "collect/live/sample_check.h"
#include "collect/live/sampling.h"
#include "collect/live/thread_map.h"
#include "collect/tasks/uid_changes.h"

struct evlist {
    const struct collect_config *config;
    struct pipeline *pipeline;
    struct collect_request request;
    struct access access;
    struct cpu_set online;
    struct cpu_set watched; /* online, and in the target */
    size_t descriptors;     /* that events on threads may take */
    bool inherits;

    struct governor governor;
    enum collect_mode mode; /* of what is open; the governor's may be ahead of it */
    uint64_t mode_ns;       /* since when */
    struct duty_cycle duty_cycle;
    struct load_stats load_stats;
    struct thread_map thread_map;
    struct sampling sampling;
    struct sample_check sample_check;
    bool avoids_cycles; /* the clock has taken their place as the default, and stays */
    struct plan plan;
    struct counts_table counts_table;
    struct counts_gap counts_gap;

    struct evsels evsels;
    struct uid_changes uid_changes;
    struct evsel *open[EVSEL_TRIGGER]; /* by role, or NULL */
    struct counts *counts;             /* NULL in bursts */
    bool has_switches;                 /* the pipeline has been told that it gets switch records */
    bool has_waits;
    bool has_lost_sideband; /* in this interval */
    bool has_sideband;      /* the last drain read some */

    /* Why the sampled event could last not be opened somewhere; its error is 0 if it could. */
    struct refusal refusal;
    struct perf_event_attr refused_attr;
};

/* As rings_open(). */
int evlist_open_rings(struct evlist *evlist, bool *is_mmap);

/* Passes every record up to `until_ns` to whoever it concerns. */
void evlist_drain(struct evlist *evlist, uint64_t until_ns);

/* Brings the counts table up to date. */
void evlist_settle(struct evlist *evlist);

/*
 * Opens everything afresh in the governor's mode, and hands over from what was open. With
 * `waits_for_exec`, counting and sampling begin at the launched command's exec.
 */
void evlist_reopen(struct evlist *evlist, bool waits_for_exec);

/* The same, where some of what was open has stopped. */
void evlist_restart(struct evlist *evlist);

/* Tells the pipeline that it has not seen every fork, exit and map. */
void evlist_miss_sideband(struct evlist *evlist);

/* Each replaces one part, in the same mode. */
void evlist_reopen_sampling(struct evlist *evlist);
void evlist_reopen_switches(struct evlist *evlist);
void evlist_reopen_waits(struct evlist *evlist);

/* Stops a sampled event that is about to be replaced, so that a new plan can try the counters. */
void evlist_free_sampled_counter(struct evlist *evlist);

/* For a change of plan, which must come between the two. */
void evlist_close_counts(struct evlist *evlist);
void evlist_open_counts(struct evlist *evlist);

/* MODE_THREADS: opens events on the target's threads that were not born to a watched one. */
void evlist_adopt_threads(struct evlist *evlist);

/* MODE_BURSTS: samples from now for the duty cycle's length, weighed to stand for its period. */
void evlist_begin_burst(struct evlist *evlist);

void evlist_close_evsels(struct evlist *evlist);
