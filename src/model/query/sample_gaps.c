#include "model/query/sample_gaps.h"

#include "base/clock.h"

#include <sys/param.h>

#define JITTER_PARTS 10   /* of a sampling period, by which a sample may be late */
#define BLOCKED_PARTS 500 /* of an interval, which is noise in a thread's blocked time */
#define MISSED_PERIODS 3  /* that a running thread may go without a sample */

void sample_gaps_add_row(struct sample_gaps *gaps, const struct interval *interval,
                         const struct row *row)
{
    if (gaps->interval != interval) {
        gaps->interval = interval;
        gaps->run_ns = 0;
        gaps->queued_ns = MISSING;
        gaps->is_uncertain = false;
    }
    value_add(&gaps->run_ns, row->value[THREAD_RUN_NS]);
    value_add(&gaps->queued_ns, row->value[THREAD_PREEMPTED_NS]);
    gaps->is_uncertain |= row->value[THREAD_UNKNOWN_NS] > 0;
}

static int by_start(const void *first, const void *second)
{
    return COMPARE((*(const struct slice *const *)first)->start_ns,
                   (*(const struct slice *const *)second)->start_ns);
}

void sample_gaps_begin(struct sample_gaps *gaps)
{
    struct slice_list *slices = &gaps->slices;

    if (gaps->next_slice) {
        slices->count -= gaps->next_slice;
        memmove(slices->items, slices->items + gaps->next_slice,
                slices->count * sizeof *slices->items);
        gaps->next_slice = 0;
    }
    vec_sort(slices, by_start);
}

static bool has_loss(const struct slice_list *losses, uint64_t from_ns, uint64_t to_ns)
{
    for (size_t i = 0; i < losses->count; i++)
        if (losses->items[i]->start_ns < to_ns && losses->items[i]->end_ns > from_ns)
            return true;
    return false;
}

static enum gap_kind by_slices(struct sample_gaps *gaps, const struct slice_list *losses,
                               uint64_t time_ns)
{
    const struct slice_list *slices = &gaps->slices;
    size_t first = gaps->next_slice;
    bool was_in_slice = gaps->was_in_slice;
    bool is_unbroken = true;
    bool has_slept = false;

    for (; gaps->next_slice < slices->count && slices->items[gaps->next_slice]->end_ns < time_ns;
         gaps->next_slice++) {
        const struct slice *ended = slices->items[gaps->next_slice];

        has_slept |= ended->end == SLICE_BLOCKED;
        /* Records stopped there, if no slice goes on from it. */
        if (ended->end == SLICE_CONTINUES)
            is_unbroken &= gaps->next_slice + 1 < slices->count &&
                           slices->items[gaps->next_slice + 1]->start_ns == ended->end_ns;
    }
    /* Sample times are cut to microseconds. */
    gaps->was_in_slice = gaps->next_slice < slices->count &&
                         slices->items[gaps->next_slice]->start_ns <= time_ns + NS_PER_US;
    if (has_slept)
        return GAP_ASLEEP;
    return was_in_slice && gaps->was_in_slice && is_unbroken &&
                   (first == gaps->next_slice || !has_loss(losses, gaps->last_ns, time_ns))
               ? GAP_AWAKE
               : GAP_IN_DOUBT;
}

static enum gap_kind by_totals(struct sample_gaps *gaps, const struct interval *interval,
                               uint64_t gap_ns, uint64_t period_ns)
{
    uint64_t length_ns = interval_duration_ns(interval);
    bool has_row = gaps->interval == interval;
    bool is_same = gaps->last_interval == interval;
    bool is_next = gaps->last_interval && gaps->last_interval->end_ns >= interval->start_ns;
    int64_t queued_ns = has_row && !gaps->is_uncertain ? gaps->queued_ns : MISSING;
    int64_t earlier_ns = is_same ? 0 : gaps->last_queued_ns;
    bool was_always_awake = gaps->was_always_awake && (is_same || is_next);

    gaps->last_queued_ns = queued_ns;
    gaps->was_always_awake =
        has_row && (uint64_t)gaps->run_ns + (uint64_t)MAX(gaps->queued_ns, 0) >=
                       length_ns - length_ns / BLOCKED_PARTS;
    if (gap_ns <= period_ns + period_ns / JITTER_PARTS ||
        (was_always_awake && gaps->was_always_awake))
        return GAP_AWAKE;
    if (queued_ns != MISSING && earlier_ns != MISSING && (is_same || is_next) &&
        gap_ns > (uint64_t)queued_ns + (uint64_t)earlier_ns + MISSED_PERIODS * period_ns)
        return GAP_ASLEEP;
    return GAP_IN_DOUBT;
}

enum gap_kind sample_gaps_next(struct sample_gaps *gaps, const struct interval *interval,
                               const struct slice_list *losses, uint64_t time_ns,
                               uint64_t period_ns)
{
    bool is_first = !gaps->last_ns;
    enum gap_kind sliced = by_slices(gaps, losses, time_ns);
    enum gap_kind totalled = by_totals(gaps, interval, time_ns - gaps->last_ns, period_ns);

    gaps->last_ns = time_ns;
    gaps->last_interval = interval;
    if (is_first)
        return GAP_ASLEEP;
    return sliced != GAP_IN_DOUBT ? sliced : totalled;
}
