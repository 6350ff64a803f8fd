/* Opens each part of an evlist, in the governor's mode. evlist.c swaps them in. */
#pragma once

#include "collect/live/evlist.h"

/* Lists the threads that the parts are to be opened on, if that is the mode. */
void evlist_choose_threads(struct evlist *evlist);

/* Each may close the evsel that it replaces, to make room. NULL where the mode has none. */
struct evsel *evlist_new_sideband(struct evlist *evlist);
struct evsel *evlist_new_switches(struct evlist *evlist);
struct evsel *evlist_new_sampling(struct evlist *evlist, bool waits_for_exec);
struct evsel *evlist_new_waits(struct evlist *evlist);

/* Still to be enabled. Not for bursts. */
struct counts *evlist_new_counts(struct evlist *evlist, bool waits_for_exec);

/* Opens an evsel on one more thread, and keeps the cause if sampling is refused. */
void evlist_attach(struct evlist *evlist, struct evsel *evsel, pid_t tid);
