/* Screens: named sets of metrics, each a formula over counters. docs/screens.md has the format. */
#pragma once

#include "model/feed.h"
#include "model/query/formula.h"
#include "model/query/tables.h"

#define SCREEN_FILE_LIMIT 65536 /* bytes */
#define SCREEN_METRIC_LIMIT 16

enum metric_format {
    METRIC_RATIO,   /* 0.41 */
    METRIC_PERCENT, /* 12.5; the value is already out of 100 */
    METRIC_COUNT,   /* 312, 4.1k */
    METRIC_TIME,    /* nanoseconds */
    METRIC_BYTES,
};

/* The name, title and help are clean (base/text.h), and never NULL. */
struct metric {
    char *name;  /* "ipc": in JSON and for -s. Only a-z, 0-9 and _ */
    char *title; /* "IPC" */
    char *help;
    char *origin; /* "FILE:LINE" of its formula; NULL if built in */
    enum metric_format format;
    struct formula formula;
};

struct counter_screen {
    char *name;
    char *help;
    VEC(const struct metric *) metrics;
};

/* Pointers into it hold until the next screens_add(). */
struct screens {
    VEC(struct metric *) metrics;
    VEC(struct counter_screen) list; /* the first, "overview", is the default */
};

/* With the built-in screens. */
void screens_init(struct screens *screens);
void screens_fini(struct screens *screens);

/*
 * Adds a user's file. A screen or metric replaces an earlier one of its name. 0, or -1 with the
 * file, line and cause in the error and nothing added.
 */
int screens_add(struct screens *screens, const char *file_name, const char *text, size_t size,
                struct error *error);

/* The default for a NULL name. NULL if there is none, with an error that lists the screens. */
const struct counter_screen *screens_find(const struct screens *screens, const char *name,
                                          struct error *error);

/* NULL if there is none. */
struct metric *screens_find_metric(const struct screens *screens, const char *name);

/*
 * For request.screen_events. The events of one formula are in one group, and each appears once.
 * Gives the length that they need.
 */
size_t counter_screen_events(const struct counter_screen *screen, char events[REQUEST_TEXT_SIZE]);

/* Whether a formula's name is a row's own figure, such as run_ns, and not an event. */
bool metric_name_is_variable(const char *name);

/* A metric with its names looked up. It lasts until the model's next update. */
struct bound_metric {
    const struct metric *metric;
    bool is_available; /* the catalog has all its counters */
    int32_t source[FORMULA_NAME_LIMIT];
};

/* Where "cycles" is not counted but "cycles:u" is, that serves, if the other events match it. */
struct bound_metric metric_bind(const struct metric *metric, const struct catalog *catalog);

/*
 * The value is NAN if anything in it is missing or it divides by zero. The coverage is that of the
 * worst counter, and it is an estimate if any of them is.
 */
struct total metric_evaluate(const struct bound_metric *bound, const struct row_values *row);
