/* What an output format implements. A new format is one of these and one row in writers.c. */
#pragma once

#include "base/error.h"
#include "ui/present/config.h"

#include <stdio.h>

/* One run of a writer. */
struct writer_run {
    const struct ui_config *config;
    FILE *out;        /* for interval() and end(); its errors are checked after each */
    uint64_t written; /* intervals so far */
    void *state;      /* the writer's own */
};

enum delivery {
    DELIVER_STREAM,   /* each interval is appended as it comes */
    DELIVER_WHOLE,    /* one document at the end; the model keeps the whole run's totals */
    DELIVER_SNAPSHOT, /* each interval's text replaces the file in one step */
    DELIVER_OWN,      /* the writer opens config->output itself, and `out` is NULL */
};

/* Any step may be NULL. Each gives 0, or -1 with the error set. */
struct writer {
    const char *name;
    const char *extensions; /* that choose it, separated by spaces */
    enum delivery delivery;
    bool is_binary;   /* not for a terminal */
    bool is_unlisted; /* not offered by --format */

    /* Before anything is collected. */
    int (*begin)(struct writer_run *run, struct error *error);

    /* Once for each interval, in order, when its frames have names. The span is that interval. */
    int (*interval)(struct writer_run *run, const struct scope *scope, struct error *error);

    /* After the last interval, unless the start or a write failed. */
    int (*end)(struct writer_run *run, const struct scope *scope, struct error *error);

    /* Always follows begin(), even one that failed. */
    void (*close)(struct writer_run *run);
};

extern const struct writer csv_writer;
extern const struct writer folded_writer;
extern const struct writer json_writer;
extern const struct writer openmetrics_writer;
extern const struct writer pprof_writer;
extern const struct writer recording_writer;
extern const struct writer svg_writer;
extern const struct writer text_writer;

/* NULL gives the default. An unknown name gives NULL and an error. */
const struct writer *writer_named(const char *name, struct error *error);

/* By the path's extension; NULL if no format has it. */
const struct writer *writer_for_path(const char *path);
