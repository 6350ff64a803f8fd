/*
 * On a saturated machine an ordinary thread gets too little of a CPU to keep up. Where it may,
 * pmutop lowers its nice value, for as long as it uses little. It never takes a real-time policy.
 */
#pragma once

#include <stdint.h>

struct own_priority {
    int given_nice; /* that we were started with */
    int best_nice;
    int nice;
};

/* For all threads, present and future. Fork a command first, since a child would inherit it. */
void own_priority_claim(struct own_priority *own_priority);

/* Gives it up after an interval that was expensive, and takes it again after a cheap one. */
void own_priority_review(struct own_priority *own_priority, uint64_t own_cpu_ns,
                         uint64_t length_ns);
