/* What the workloads share. */
#pragma once

#include <stdlib.h>
#include <time.h>

/* Keeps a function whole and under its own name. */
#ifdef __clang__
#define NAMED __attribute__((noinline))
#else
#define NAMED __attribute__((noipa))
#endif

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double argument(int argc, char **argv, int index, double fallback)
{
    return index < argc ? strtod(argv[index], NULL) : fallback;
}

/* Spends time in the function that it is written in. */
#define BURN(rounds)                                                         \
    for (long burnt = 0, burn_limit = (rounds); burnt < burn_limit; burnt++) \
    __asm__ volatile("" : "+r"(burnt))
