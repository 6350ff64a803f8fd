/* The events that the kernel names alike on every CPU. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* PERF_COUNT_SW_CGROUP_SWITCHES, which older headers lack. */
#define GENERIC_CGROUP_SWITCHES 11

struct generic_event {
    char name[32]; /* as perf spells it */
    uint32_t type; /* hardware, software or cache */
    uint64_t config;
    const char *help;
};

/* By any of perf's spellings, in any letter case. */
bool generic_find(struct generic_event *event, const char *name);

/* Each in turn, from 0. False past the last. */
bool generic_at(struct generic_event *event, size_t index);
