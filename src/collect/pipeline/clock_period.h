/* What a clock's sample stands for, when its period is shorter than the kernel can keep. */
#pragma once

#include "base/clock.h"
#include "base/vec.h"
#include "collect/abi/record.h"

/* A timer's interrupt takes so long at most. With a shorter period, some are passed over. */
#define INTERRUPT_NS (100 * NS_PER_US)

/* For one event. A zeroed one is ready. */
struct clock_period {
    VEC(struct last_clock_sample {
        int32_t tid;
        uint64_t time_ns;
    }) last_samples; /* by CPU */
    double mean_ns;  /* a running mean; 0 if there is none */
};

void clock_period_fini(struct clock_period *clock);

/* The time that the sample stands for. Each CPU's samples come in order of time. */
uint64_t clock_period_of(struct clock_period *clock, const struct record *record, uint64_t period);
