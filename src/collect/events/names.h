/* Every event that has a name here, for listings and for correcting typos. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>

enum event_kind {
    EVENT_HARDWARE,
    EVENT_SOFTWARE,
    EVENT_CACHE,
    EVENT_PRESET,
    EVENT_OF_PMU,
    EVENT_NATIVE,
    EVENT_OF_PERF,
    EVENT_TRACEPOINT,
    EVENT_KIND_COUNT,
};

struct event_name {
    enum event_kind kind;
    char *name;
    char *help; /* may be "" */
};

struct event_names {
    VEC(struct event_name) names;
};

void event_names_find(struct event_names *names);
void event_names_fini(struct event_names *names);

/* Takes the name, and copies the help. */
void event_names_add(struct event_names *names, enum event_kind kind, char *name, const char *help);

/* The name that is fewest edits from `typed`, or NULL if none is near. The caller frees it. */
char *event_name_nearest(const char *typed);

/* Whether it is one or two edits from a generic event or preset. That is the same on any CPU. */
bool event_name_is_near_portable(const char *typed);
