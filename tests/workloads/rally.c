/*
 * rally SECONDS [SECONDS]: two threads on one CPU wake each other as fast as they can. Then one of
 * them burns alone for the second time.
 */
#include "workload.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

static int there[2];
static int back[2];

static NAMED void *answer(void *unused)
{
    char ball;

    while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1)
        BURN(500);
    return unused;
}

static NAMED void serve(double seconds)
{
    double end = seconds_on(CLOCK_MONOTONIC) + seconds;
    char ball = 0;

    while (seconds_on(CLOCK_MONOTONIC) < end && write(there[1], &ball, 1) == 1 &&
           read(back[0], &ball, 1) == 1)
        BURN(500);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    cpu_set_t here;

    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    if (sched_setaffinity(0, sizeof here, &here) || pipe(there) || pipe(back) ||
        pthread_create(&thread, NULL, answer, NULL))
        return 1;
    serve(argument(argc, argv, 1, 2));
    for (double end = seconds_on(CLOCK_MONOTONIC) + argument(argc, argv, 2, 0);
         seconds_on(CLOCK_MONOTONIC) < end;)
        BURN(1000000);
    return 0;
}
