/*
 * The CPU model's own events, from libpfm4. The library is loaded at the first call: its tables
 * need some 40,000 relocations, which a default start-up should not pay for.
 * libpfm4 has its own perf_event.h, so this header uses neither.
 */
#pragma once

#include "collect/events/names.h"

#include <stdint.h>

struct native_code {
    uint32_t type; /* the kernel's PMU, or PERF_TYPE_RAW */
    uint64_t config;
    uint64_t config1;
    bool exclude_user;
    bool exclude_kernel;
};

/* libpfm4's names for this machine's cores, such as "skl", from 0. NULL past the last. */
const char *native_model(size_t index);

/* Encodes a name such as "L2_RQSTS:MISS" or "l2_rqsts.miss". */
bool native_encode(struct native_code *code, const char *model, const char *name);

/* The kernel's PMU that a model's events go to. */
uint32_t native_model_type(const char *model);

void native_list_names(struct event_names *names);

/* The next call loads it afresh, so that a test can force another model. */
void native_unload(void);
