/* Runs the collector in this process, on one `spin`, and looks at its newest interval. */
#pragma once

#include "collect/live/collector.h"
#include "model/query/tables.h"

extern struct collect_config config;
extern struct model model;
extern struct feed *feed;
extern pid_t spinner;

/* Starts the spinner and makes it the target. The test may change `config` before it begins. */
void collected_set_up(void);
void collected_tear_down(void);

void collected_begin(void);
void collected_end(void);

void await_intervals(uint64_t count);
const struct interval *newest(void);

/* The spinner's. */
struct total total_of(const char *name);

/* That event is the sampled one, and has samples. */
void assert_sampled(const char *name);
void assert_notice(enum notice_topic topic, const char *part);
