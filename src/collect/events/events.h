/* Event names in perf's syntax, turned into what perf_event_open takes. One thread at a time. */
#pragma once

#include "base/error.h"
#include "collect/host/pmu.h"

#include <linux/perf_event.h>

#define EVENTS_TEXT_LIMIT 4096
#define EVENTS_LIMIT 128

#define CORE_ANY (-1)

/* How a part of a preset joins the one before it. Products are added up. */
enum part_operator {
    PART_ADDS,
    PART_MULTIPLIES,
    PART_DIVIDES
};

/* One thing to open. */
struct event_part {
    /*
     * Set: size, type, the configs, the breakpoint fields, and what modifiers and terms ask for
     * (exclude_*, precise_ip, pinned, exclusive, sample_period or sample_freq). The rest is zero.
     */
    struct perf_event_attr attr;
    int core;      /* index into the list's core PMUs; CORE_ANY if it opens on any CPU */
    double weight; /* 1, but in presets, where it may be negative */
    enum part_operator joins;
};

/*
 * One counter: the weighted sum of its parts. A hardware event has parts for each core PMU that
 * has it. Without a core PMU a generic one still has a CORE_ANY part, for the kernel to refuse.
 * The presets of a group may have equal parts, which are best opened once.
 */
struct event {
    char *name;
    VEC(struct event_part) parts; /* at least one */
    bool is_time;                 /* counts nanoseconds */
    bool is_hardware;             /* takes a counter of a core PMU */
    bool has_levels;              /* :u, :k or :h was given, so exclude_* must stay as they are */
    bool wants_most_precise;      /* :P, the highest precise_ip that opens */
};

/* The events of one {...}, or one event that stood alone. Never empty. */
struct event_group {
    VEC(struct event) events;
};

struct event_list {
    struct pmu_list cores;
    VEC(struct event_group) groups;
};

/* Reads the value of -e. 0, or -1 with an empty list. A mistyped name is given its nearest. */
int events_parse(struct event_list *list, const char *text, struct error *error);

/* Reads a screen's events, leaving out those that this machine has no name for. */
void events_parse_known(struct event_list *list, const char *text);

void event_list_fini(struct event_list *list);

/* False for a preset that is a sum or a multiple, which can only be counted. */
bool event_can_be_sampled(const struct event *event);

/* Reads the value of -j, such as "any_call,u", as a branch_sample_type. 0 or -1. */
int branch_filter_parse(uint64_t *type, const char *text, struct error *error);
