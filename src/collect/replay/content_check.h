/* Watches a file's updates for what was asked of it, so that nothing is shown empty unexplained. */
#pragma once

#include "collect/replay/file_config.h"

struct content_check {
    const struct focus *focus;
    char *event;       /* the first of -e, or NULL */
    struct map names;  /* of the counters, by the producer's id */
    char *sampled;     /* the events that have samples, as a list */
    struct map listed; /* those in that list, by hash */
    char *chosen;      /* the file's own name for `event`, once it has been met */
    bool has_layer[LAYER_COUNT];
    bool has_focused_cpu;
};

void content_check_init(struct content_check *check, const struct file_config *config);
void content_check_fini(struct content_check *check);

/* Also makes the event that was asked for the interval's sampled one. */
void content_check_update(struct content_check *check, struct update *update);

/* What the file lacked, and the fix; or NULL. The caller frees it. */
char *content_check_shortfall(const struct content_check *check, const char *name);
