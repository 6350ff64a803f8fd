/* Watches a file's updates for what was asked of it, so that nothing is shown empty unexplained. */
#pragma once

#include "collect/replay/file_config.h"

struct survey {
    const struct focus *focus;
    char *event;       /* the first of -e, or NULL */
    struct map names;  /* of the counters, by the producer's id */
    char *sampled;     /* the events that have samples, as a list */
    struct map listed; /* those in that list, by hash */
    char *chosen;      /* the file's own name for `event`, once it has been met */
    bool has_layer[LAYER_COUNT];
    bool has_focused_cpu;
};

void survey_init(struct survey *survey, const struct file_config *config);
void survey_fini(struct survey *survey);

/* Also makes the event that was asked for the interval's sampled one. */
void survey_update(struct survey *survey, struct update *update);

/* What the file lacked, and the fix; or NULL. The caller frees it. */
char *survey_shortfall(const struct survey *survey, const char *name);
