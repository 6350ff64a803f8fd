/* Opens each part of a watch, in the governor's mode. watch.c puts them in the old ones' place. */
#pragma once

#include "collect/live/evlist.h"

/* Lists the threads that the parts are to be opened on, if that is the mode. */
void opener_choose_threads(struct watch *watch);

/* Each may close the tap that it replaces, to make room. NULL where the mode has no such tap. */
struct tap *opener_news(struct watch *watch);
struct tap *opener_switches(struct watch *watch);
struct tap *opener_sampler(struct watch *watch, bool waits_for_exec);
struct tap *opener_waits(struct watch *watch);

/* Still to be enabled. Not for bursts. */
struct counts *opener_counts(struct watch *watch, bool waits_for_exec);

/* Opens a tap on one more thread, and keeps the cause if the sampler is refused. */
void opener_attach(struct watch *watch, struct tap *tap, pid_t tid);
