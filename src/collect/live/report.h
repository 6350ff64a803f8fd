/* Says how far an interval's figures can be trusted. */
#pragma once

#include "collect/live/evlist.h"

/* Sets the interval's health and the notices. `is_narrowed`: to the user's own processes. */
void report_interval(struct evlist *evlist, bool is_narrowed);
