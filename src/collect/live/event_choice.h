/* Which events are sampled and counted, from the command line, the request and what the machine
 * has.
 */
#pragma once

#include "collect/live/evlist.h"

/*
 * Sets the sampled event. A request that cannot be met gives a notice and the event that would be
 * there without it. -1 only if -e or -j is refused, or nothing at all can be sampled.
 */
int choose_sampled(struct evlist *evlist, struct error *error);

/* Falls back to the clock if the sampled event has turned out not to count or interrupt. */
void choose_again_if_dead(struct evlist *evlist);

/* Makes the plan, after choose_sampled(), whose default may give way to the clock. -1 if an event
 * of -e is refused. */
int choose_counted(struct evlist *evlist, struct error *error);
