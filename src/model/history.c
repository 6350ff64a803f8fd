#include "model/history.h"

#include "base/clock.h"

#include <math.h>

#define STEP_JITTER_NS (10 * NS_PER_MS) /* each interval measures the step anew */

void history_add(struct history *history, struct interval *interval)
{
    interval_trim(interval);
    vec_push(&history->intervals, interval);
    history->bytes += interval_bytes(interval);
}

void history_replace(struct history *history, size_t first, size_t count, struct interval *with)
{
    struct interval **items = history->intervals.items;
    size_t end = first + count;

    for (size_t i = first; i < end; i++) {
        history->bytes -= interval_bytes(items[i]);
        interval_free(items[i]);
    }
    if (with) {
        items[first++] = with;
        history->bytes += interval_bytes(with);
    }
    memmove(items + first, items + end, (history->intervals.count - end) * sizeof *items);
    history->intervals.count -= end - first;
}

void history_fini(struct history *history)
{
    vec_each (interval, &history->intervals)
        interval_free(*interval);
    vec_free(&history->intervals);
    history->bytes = 0;
}

struct span history_all(const struct history *history)
{
    return (struct span){history->intervals.items, history->intervals.count};
}

struct span history_last(const struct history *history, size_t count)
{
    struct span all = history_all(history);

    return count < all.count ? (struct span){all.items + all.count - count, count} : all;
}

static uint64_t middle_ns(const struct interval *interval)
{
    return interval->start_ns + interval_duration_ns(interval) / 2;
}

struct span history_window(const struct history *history, uint64_t end_ns, uint64_t length_ns)
{
    struct span all = history_all(history);
    size_t end = all.count;

    if (!end)
        return all;
    while (end_ns && end > 1 && all.items[end - 1]->start_ns >= end_ns)
        end--;

    size_t first = end - 1;

    while (first > 0 && middle_ns(all.items[first - 1]) + length_ns >= all.items[end - 1]->end_ns)
        first--;
    return (struct span){all.items + first, end - first};
}

uint64_t span_start_ns(struct span span)
{
    return span.count ? span.items[0]->start_ns : 0;
}

uint64_t span_end_ns(struct span span)
{
    return span.count ? span.items[span.count - 1]->end_ns : 0;
}

uint64_t span_duration_ns(struct span span)
{
    uint64_t duration_ns = 0;

    span_each (interval, span)
        duration_ns += interval_duration_ns(interval);
    return duration_ns;
}

static int64_t clock_step_ns(const struct interval *interval)
{
    int64_t step_ns = interval->health[HEALTH_CLOCK_STEP_NS];

    return step_ns == MISSING ? 0 : step_ns;
}

uint64_t span_wall_ns(struct span span, uint64_t time_ns)
{
    size_t at = span.count;

    while (at > 1 && span.items[at - 2]->end_ns >= time_ns)
        at--;
    return at ? time_ns + (uint64_t)clock_step_ns(span.items[at - 1]) : time_ns;
}

bool clock_steps_between(const struct interval *earlier, const struct interval *later)
{
    return fabs((double)clock_step_ns(later) - (double)clock_step_ns(earlier)) > STEP_JITTER_NS;
}

void span_health(struct span span, int64_t health[HEALTH_VALUE_COUNT])
{
    values_clear(health, HEALTH_VALUE_COUNT);
    span_each (interval, span)
        values_merge(ENTITY_HEALTH, health, interval->health);
}

void span_machine(struct span span, int64_t machine[MACHINE_VALUE_COUNT])
{
    values_clear(machine, MACHINE_VALUE_COUNT);
    span_each (interval, span)
        values_merge(ENTITY_MACHINE, machine, interval->machine);
}
