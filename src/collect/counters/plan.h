/* Which counters to publish, the native events behind them, and how those are grouped. */
#pragma once

#include "collect/events/access.h"

/* The group of everything that takes no hardware counter. It is always running. */
#define SOFTWARE_GROUP 0

enum native_kind {
    NATIVE_PLAIN,
    NATIVE_CLOCK,   /* never opened: it is the software group's running time */
    NATIVE_SAMPLED, /* never opened: it is the sum of the samples' periods */
    NATIVE_FAULTS,
    NATIVE_SWITCHES,
    NATIVE_MIGRATIONS,
};

struct native {
    struct perf_event_attr attr;
    enum native_kind kind;
    int core; /* index into the plan's core PMUs, or CORE_ANY */
    size_t group;
};

struct plan_group {
    VEC(size_t) natives; /* the first leads */
    int core;
    bool is_pinned;
    bool is_of_screen; /* while it is being placed: it was asked for to give ratios */
};

struct plan_term {
    size_t native;
    double weight;
    enum part_operator joins;
};

struct plan_counter {
    char *name;
    VEC(struct plan_term) terms; /* those of one core PMU stand together */
    bool is_time;
    bool is_hardware;
    bool is_generic; /* no busy CPU leaves it at zero */
    bool is_partial; /* some kind of core lacks it */
    bool names_pmu;  /* so that it is not expected of the other kinds */

    /* What the readings so far have shown. */
    bool has_counted;
    uint64_t silent_ns; /* busy time on the PMU without a count */
    bool is_starved;    /* its group never got the PMU */
};

struct plan {
    struct access access;
    struct pmu_list cores;
    VEC(struct native) natives;
    VEC(struct plan_group) groups;
    VEC(struct plan_counter) counters;
    VEC(struct native) reserved; /* the sampled event's: every group must leave room for these */
    bool has_split;              /* events that were asked for together are apart */
    bool has_left_out;           /* some of the screen's events; set by whoever chose them */
};

/* Holds the software counters that are always there. */
void plan_init(struct plan *plan, const struct access *access);
void plan_fini(struct plan *plan);

/* Leaves a hardware counter free for the sampled event. Call before plan_add(). */
void plan_reserve(struct plan *plan, const struct perf_event_attr *attr, int core);

/*
 * Adds the events whose names are new, in as few groups as the PMU runs. With `error`, an event
 * that the kernel refuses gives -1; without, it is left out.
 */
int plan_add(struct plan *plan, const struct event_list *list, bool allows_hardware,
             struct error *error);

/* Halves the groups of starved counters. False if none could be. */
bool plan_split_starved(struct plan *plan);

bool plan_counts(const struct plan *plan, const char *name);

/* Some PMU has several groups. */
bool plan_is_multiplexed(const struct plan *plan);

/* The NMI watchdog is on, and so holds a counter. */
bool plan_has_watchdog(void);

bool plan_group_is_on(const struct plan *plan, const struct plan_group *group, int cpu);

/* It has stayed at zero for long enough on a busy CPU. */
bool counter_is_silent(const struct plan_counter *counter);

/* The named counter is generic and silent, so the PMU does not really count it. */
bool plan_is_dead(const struct plan *plan, const char *name);

/* What is wrong with the counters, for the caller to free; NULL if nothing is. */
char *plan_notice(const struct plan *plan);
