/* The intervals so far, oldest first, and the spans that queries run over. */
#pragma once

#include "model/interval.h"

struct history {
    VEC(struct interval *) intervals;
    size_t bytes;
};

/* Intervals in order of time. Borrowed until the model's next update. */
struct span {
    struct interval *const *items;
    size_t count;
};

#define span_each(interval, span)                                                       \
    for (const struct interval *const *                                                 \
             at_##interval = (const struct interval *const *)(span).items,              \
            *interval;                                                                  \
         at_##interval &&                                                               \
         at_##interval < (const struct interval *const *)(span).items + (span).count && \
         (interval = *at_##interval);                                                   \
         at_##interval++)

/* Takes the interval. */
void history_add(struct history *history, struct interval *interval);
void history_fini(struct history *history);

/* Frees `count` intervals from `first` on, and puts `with` in their place unless it is NULL. */
void history_replace(struct history *history, size_t first, size_t count, struct interval *with);

struct span history_all(const struct history *history);

/* The newest `count` intervals, or as many as there are. */
struct span history_last(const struct history *history, size_t count);

/*
 * The intervals that best cover `length_ns` up to `end_ns`: at least one, unless there are none.
 * An `end_ns` of 0 means the newest.
 */
struct span history_window(const struct history *history, uint64_t end_ns, uint64_t length_ns);

/* All give 0 for an empty span. The duration leaves out gaps between intervals. */
uint64_t span_start_ns(struct span span);
uint64_t span_end_ns(struct span span);
uint64_t span_duration_ns(struct span span);

/*
 * The model's times run on evenly through a suspend or a step of the clock. This is what the wall
 * clock read at one of them, going by the span's nearest interval. Every time shown goes through
 * it.
 */
uint64_t span_wall_ns(struct span span, uint64_t time_ns);

static inline uint64_t span_wall_end_ns(struct span span)
{
    return span_wall_ns(span, span_end_ns(span));
}

/* Whether the wall clock stepped between two intervals, so that one cannot hold the times of both.
 */
bool clock_steps_between(const struct interval *earlier, const struct interval *later);

void span_health(struct span span, int64_t health[HEALTH_VALUE_COUNT]);
void span_machine(struct span span, int64_t machine[MACHINE_VALUE_COUNT]);

/* One interval with the same totals and no detail, for the caller to free. `span` is not empty. */
struct interval *span_merge(struct span span);
