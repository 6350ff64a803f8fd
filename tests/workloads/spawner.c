/*
 * spawner MILLISECONDS: keeps making threads named "brief" that each burn so long. On SIGUSR1 it
 * also starts one named "late" that never ends.
 */
#include "workload.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

static volatile sig_atomic_t wants_late;
static double brief_seconds;

static void on_signal(int number)
{
    wants_late = number;
}

static NAMED void *run_brief(void *unused)
{
    prctl(PR_SET_NAME, "brief");
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < brief_seconds)
        BURN(100000);
    return unused;
}

static NAMED void *run_late(void *unused)
{
    prctl(PR_SET_NAME, "late");
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 60)
        BURN(5000000);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    brief_seconds = argument(argc, argv, 1, 20) / 1000;
    signal(SIGUSR1, on_signal);
    while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < 120) {
        if (wants_late && pthread_create(&thread, NULL, run_late, NULL) == 0)
            wants_late = 0;
        if (pthread_create(&thread, NULL, run_brief, NULL) == 0)
            pthread_join(thread, NULL);
    }
    return 0;
}
