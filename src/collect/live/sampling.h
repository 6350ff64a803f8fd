/* The event that takes stacks: which one, how often, and with how much of the stack. */
#pragma once

#include "collect/abi/evsel.h"
#include "collect/config.h"
#include "collect/events/access.h"
#include "collect/live/governor.h"

struct sampled_part {
    struct perf_event_attr attr;
    int core;
    struct cpu_set cpus;
};

struct sampler {
    const struct collect_config *config;
    struct access access;
    uint64_t branch_type;

    char *name;
    VEC(struct sampled_part) parts; /* one for each kind of core */
    bool is_time;
    bool is_hardware;
    bool follows_time; /* samples are spread evenly over busy time, the kernel's included */

    uint64_t asked_hz;     /* 0 if it is left to us */
    uint64_t asked_period; /* 0 with a rate */
    uint64_t default_hz;
    uint64_t kernel_hz; /* kernel.perf_event_max_sample_rate */
    uint64_t slowdown;  /* a power of two, while we could not keep up */
    uint64_t behind_ns;
    uint64_t ahead_ns;

    uint32_t stack_bytes; /* 0 without copies */
    uint32_t stack_most;  /* 0 if the size is fixed */
    size_t stack_needed;  /* the most since the size was last reviewed */
    uint64_t stack_samples;
    uint64_t stack_steady_ns;
    uint64_t stack_patience_ns;

    bool is_stale; /* the open tap no longer matches */

    /* Waits may come far faster than samples, so their copy starts small, and only grows. */
    uint32_t wait_stack_bytes;
    bool are_waits_stale;
};

/* 0, or -1 for a wrong -j. `ring_size` bounds the stack copy. */
int sampler_init(struct sampler *sampler, const struct collect_config *config,
                 const struct access *access, size_t ring_size, struct error *error);
void sampler_fini(struct sampler *sampler);

/* Takes the list's first event, if it opens. Otherwise -1, and nothing has changed. */
int sampler_choose(struct sampler *sampler, const struct event_list *list, struct error *error);

/* The rate that one collector can keep up with when so many CPUs are busy. */
uint64_t sampler_default_hz(int cpu_count);

/* The rate and the period in force. One of them is 0. */
uint64_t sampler_hz(const struct sampler *sampler);
uint64_t sampler_period(const struct sampler *sampler);

/* The rate that makes up, as far as it can, for sampling only that share of the time. */
uint64_t sampler_burst_hz(const struct sampler *sampler, double share);

/* A tap for these CPUs, still to be attached. It is to be open for `share` of the time. */
struct tap *sampler_tap(struct sampler *sampler, const struct cpu_set *cpus, double share,
                        const struct perf_event_attr *flags);

/* Asks for what a stack is unwound from. */
void sampler_ask_for_stacks(const struct sampler *sampler, struct perf_event_attr *attr);

/* Takes what pipeline_sample() gave. */
static inline void sampler_note_stack(struct sampler *sampler, size_t needed)
{
    sampler->stack_samples += needed > 0;
    if (needed > sampler->stack_needed)
        sampler->stack_needed = needed;
}

/* Takes what pipeline_wait() gave. */
void sampler_note_wait_stack(struct sampler *sampler, size_t needed);

/* Grows the stack copy if a sample has needed more. */
void sampler_fit_stack(struct sampler *sampler);

/* Lowers the rate if we are falling behind, raises it again, and shrinks an idle stack copy. */
void sampler_observe(struct sampler *sampler, const struct load *load);

/* Why the rate is not the one that was asked for, for the caller to free; or NULL. */
char *sampler_notice(const struct sampler *sampler);
