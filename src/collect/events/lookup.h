/* Finds what one event's name stands for. */
#pragma once

#include "collect/events/events.h"

enum lookup {
    LOOKUP_REFUSED = -1, /* with an error */
    LOOKUP_UNKNOWN,
    LOOKUP_FOUND,
};

/*
 * Adds the parts of "name", or of "name/terms/" if `terms` is not NULL. A name= term sets the
 * event's name. The terms are cut up in place.
 */
enum lookup event_lookup(struct event *event, const struct pmu_list *cores, const char *name,
                         char *terms, struct error *error);
