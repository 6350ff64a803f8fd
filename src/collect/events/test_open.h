/* Finds out whether an event works here, by opening it on ourselves as the collector would. */
#pragma once

#include "collect/host/advice.h"

enum test_open_result {
    TEST_OPEN_WORKS,
    TEST_OPEN_DEAD,    /* opens, but stays at zero while this thread is busy */
    TEST_OPEN_DENIED,  /* for want of privilege */
    TEST_OPEN_LACKING, /* the CPU or kernel cannot count it */
    TEST_OPEN_UNKNOWN, /* no event has that name here */
};

struct test_open {
    enum test_open_result result;
    struct advice advice; /* unless it works */
};

/* One event, as it would be typed after -e. */
struct test_open event_try(const char *name);
