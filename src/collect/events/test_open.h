/* Finds out whether an event works here, by opening it on ourselves as the collector would. */
#pragma once

#include "collect/host/advice.h"

enum trial_result {
    TRIAL_WORKS,
    TRIAL_DEAD,    /* opens, but stays at zero while this thread is busy */
    TRIAL_DENIED,  /* for want of privilege */
    TRIAL_LACKING, /* the CPU or kernel cannot count it */
    TRIAL_UNKNOWN, /* no event has that name here */
};

struct trial {
    enum trial_result result;
    struct advice advice; /* unless it works */
};

/* One event, as it would be typed after -e. */
struct trial event_try(const char *name);
