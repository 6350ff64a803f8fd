/* All that has been measured. One thread owns it. */
#pragma once

#include "base/error.h"
#include "model/history.h"
#include "model/import.h"

#define MODEL_DEFAULT_BUDGET ((size_t)96 << 20)

struct model {
    /* Settings. */
    const char *input;   /* borrowed: what to call the data if it is damaged; or NULL */
    size_t budget_bytes; /* for the history and the catalog together */
    size_t spared;       /* so many newest intervals are never merged: a writer still needs them */
    bool keeps_all;      /* merge, but never drop: the whole run's totals are wanted */
    size_t exit_limit;   /* of exited threads that keep a row of their own; 0 for any number */

    struct catalog catalog;
    struct history history;
    struct interval *baseline;         /* or NULL */
    struct machine *machine;           /* never NULL */
    struct annotation *annotation;     /* the latest, or NULL */
    char *notices[NOTICE_TOPIC_COUNT]; /* those that stand; clean but for '\n' */
    bool has_ended;
    char *failure;

    uint64_t version;        /* rises with every change */
    uint64_t interval_total; /* how many intervals have come */
    uint64_t catalog_epoch;  /* rises when the catalog is rebuilt, and all its ids change */

    struct importer importer;
    bool has_shortened_stacks;
    size_t exits; /* in the history, or more */
    size_t compacted_bytes;
    size_t coarsened_bytes; /* with keeps_all: the history after it was last merged */
    uint64_t grain_ns;      /* likewise: the length that it is merged to */
};

void model_init(struct model *model);

/* For intervals on their way to a file, where a shortened stack would be lost for good. */
void model_init_for_output(struct model *model, size_t budget_bytes);

void model_fini(struct model *model);

/* Takes the update. One that is damaged ends the model, with a failure, and returns -1. */
int model_apply(struct model *model, struct update *update);

/* Keeps a copy of the span as the baseline, whatever becomes of the history. Empty clears it. */
void model_set_baseline(struct model *model, struct span span);

/* Empty if there is none. */
struct span model_baseline(const struct model *model);
