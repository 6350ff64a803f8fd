/*
 * Time off the CPU, as LAYER_WAIT samples: a thread's user stack, with what it waits for as the
 * innermost frame. The stack comes from a sample taken as the thread leaves its CPU, or from
 * /proc for a thread that was asleep already; without such samples, /proc is polled.
 */
#pragma once

#include "collect/samplers/sampler.h"

/*
 * Its event samples context-switches with the kernel's chain, user registers and stack, each before
 * the record of that switch.
 */
extern const struct sampler_ops waits_sampler;
