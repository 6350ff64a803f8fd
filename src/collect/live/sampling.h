/* The event that takes stacks: which one, how often, and with how much of the stack. */
#pragma once

#include "collect/abi/evsel.h"
#include "collect/config.h"
#include "collect/events/access.h"
#include "collect/live/governor.h"
#include "collect/pipeline/clock_period.h"

struct sampled_part {
    struct perf_event_attr attr;
    int core;
    struct cpu_set cpus;
};

struct sampling {
    const struct collect_config *config;
    struct access access;
    uint64_t branch_type;

    char *name;
    VEC(struct sampled_part) parts; /* one for each kind of core */
    bool is_time;
    bool is_hardware;
    bool takes_counter; /* of a core PMU, or AMD's IBS */
    bool needs_cpus;    /* it does not open on a thread */
    bool follows_time;  /* samples are spread evenly over busy time, the kernel's included */

    uint64_t asked_hz;     /* 0 if it is left to us */
    uint64_t asked_period; /* 0 with a rate */
    uint64_t default_hz;
    uint64_t kernel_hz; /* kernel.perf_event_max_sample_rate */
    uint64_t slowdown;  /* a power of two, while we could not keep up */
    uint64_t behind_ns;
    uint64_t ahead_ns;

    struct clock_period clock;
    uint64_t dithers;
    uint64_t dithered_ns;

    uint32_t stack_bytes; /* 0 without copies */
    uint32_t stack_most;  /* 0 if the size is fixed */
    size_t stack_needed;  /* the most since the size was last reviewed */
    uint64_t stack_samples;
    uint64_t stack_steady_ns;
    uint64_t stack_patience_ns;

    bool is_stale; /* the open evsel no longer matches */

    /* Waits may come far faster than samples, so their copy starts small, and only grows. */
    uint32_t wait_stack_bytes;
    bool are_waits_stale;
};

/* 0, or -1 for a wrong -j. `ring_size` bounds the stack copy. */
int sampling_init(struct sampling *sampling, const struct collect_config *config,
                  const struct access *access, size_t ring_size, struct error *error);
void sampling_fini(struct sampling *sampling);

/* Takes the list's first event, if it opens. Otherwise -1, and nothing has changed. */
int sampling_choose(struct sampling *sampling, const struct event_list *list, struct error *error);

/* The rate that one collector can keep up with when so many CPUs are busy. */
uint64_t sampling_default_hz(int cpu_count);

/* The rate and the period in force. One of them is 0. */
uint64_t sampling_hz(const struct sampling *sampling);
uint64_t sampling_period(const struct sampling *sampling);

/* The time in user space between two samples, or 0 unless they are spread evenly over that. */
uint64_t sampling_period_ns(const struct sampling *sampling);

/* The rate that makes up, as far as it can, for sampling only that share of the time. */
uint64_t sampling_burst_hz(const struct sampling *sampling, double share);

/* An evsel for these CPUs, still to be attached. It is to be open for `share` of the time. */
struct evsel *sampling_evsel(struct sampling *sampling, const struct cpu_set *cpus, double share,
                             const struct perf_event_attr *flags);

/*
 * Varies the period of a clock on whole CPUs a little, now and then, so that work with a period of
 * its own cannot keep in step with it. The mean stays.
 */
void sampling_dither(struct sampling *sampling, const struct evsel *evsel, uint64_t now_ns);

/* Asks for what a stack is unwound from. */
void sampling_ask_for_stacks(const struct sampling *sampling, struct perf_event_attr *attr);

/* Takes what pipeline_sample() gave. */
static inline void sampling_note_stack(struct sampling *sampling, size_t needed)
{
    sampling->stack_samples += needed > 0;
    if (needed > sampling->stack_needed)
        sampling->stack_needed = needed;
}

/* Takes what the waits' record() gave. */
void sampling_note_wait_stack(struct sampling *sampling, size_t needed);

/* Grows the stack copy if a sample has needed more. */
void sampling_fit_stack(struct sampling *sampling);

/* Lowers the rate if we are falling behind, raises it again, and shrinks an idle stack copy. */
void sampling_observe(struct sampling *sampling, const struct load *load);

/* Why the rate is not the one that was asked for, for the caller to free; or NULL. */
char *sampling_notice(const struct sampling *sampling);
