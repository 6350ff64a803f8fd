/* throng [THREADS]: so many sleeping threads, and one more, started last, that is busy. */
#include "workload.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *rest(void *unused)
{
    pause();
    return unused;
}

static NAMED void *lone_worker(void *unused)
{
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 600)
        BURN(50000000);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_attr_t small;
    pthread_t thread = 0;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (int left = (int)argument(argc, argv, 1, 5000); left >= 0; left--)
        if (pthread_create(&thread, &small, left ? rest : lone_worker, NULL))
            return 1;
    puts("ready");
    fflush(stdout);
    return pthread_join(thread, NULL);
}
