/* Turns a refusal by the kernel into its cause, the current value and the smallest fix. */
#pragma once

#include "base/error.h"
#include "collect/host/privileges.h"

#include <linux/perf_event.h>

struct refusal {
    int error;                          /* -errno */
    bool is_mmap;                       /* the event opened, and its ring was refused */
    const char *event;                  /* its name, or NULL */
    const struct perf_event_attr *attr; /* as it was passed */
    pid_t pid;                          /* likewise: -1 for a whole CPU */
    int cpu;
};

/* Each is one line, without a full stop. */
struct advice {
    char cause[384];
    char fix[384];
};

struct advice advice_for(const struct refusal *refusal);

/* The same under given settings. */
struct advice advice_under(const struct privileges *privileges, const struct refusal *refusal);

/* Sets the error to the cause and, on a second line, the fix. Returns -1. */
int advice_error(struct error *error, const struct refusal *refusal);
