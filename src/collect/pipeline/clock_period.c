#include "collect/pipeline/clock_period.h"

#include <sys/param.h>

#define TIMER_FLOOR_NS (10 * NS_PER_US) /* perf_swevent_start_hrtimer() sets no shorter one */
#define THREAD_SLOTS 256                /* in place of CPUs, for samples that tell none */

void clock_period_fini(struct clock_period *clock)
{
    vec_free(&clock->last_samples);
}

uint64_t clock_period_of(struct clock_period *clock, const struct record *record, uint64_t period)
{
    if (period >= INTERRUPT_NS)
        return period;

    size_t slot = record->cpu >= 0 ? (size_t)record->cpu : (uint32_t)record->tid % THREAD_SLOTS;

    if (slot >= clock->last_samples.count)
        vec_resize(&clock->last_samples, slot + 1);

    struct last_clock_sample *last = &clock->last_samples.items[slot];
    uint64_t gap_ns = record->time_ns - last->time_ns;
    bool has_run_on = last->tid == record->tid && gap_ns && gap_ns < period + INTERRUPT_NS;

    *last = (struct last_clock_sample){record->tid, record->time_ns};
    if (!has_run_on)
        return MAX(MAX(period, TIMER_FLOOR_NS), (uint64_t)clock->mean_ns);
    clock->mean_ns += ((double)gap_ns - clock->mean_ns) / (clock->mean_ns > 0 ? 64 : 1);
    return gap_ns;
}
