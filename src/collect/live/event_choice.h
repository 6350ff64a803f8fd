/* Which events are sampled and counted, from the command line, the wishes and what the machine has.
 */
#pragma once

#include "collect/live/evlist.h"

/*
 * Sets the sampler's event. A wish that cannot be met gives a notice and the event that would be
 * there without it. -1 only if -e or -j is refused, or nothing at all can be sampled.
 */
int choose_sampled(struct watch *watch, struct error *error);

/* Falls back to the clock if the sampled event has turned out to be dead. */
void choose_again_if_dead(struct watch *watch);

/* Makes the plan, after choose_sampled(). -1 if an event of -e is refused. */
int choose_counted(struct watch *watch, struct error *error);
