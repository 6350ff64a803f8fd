/*
 * trouble SCENE [NUMBER]: work that is easy to measure wrongly.
 *
 *   crowd     so many threads that are always runnable
 *   jobs      so many processes of 0.5 ms in job(), fifty a second; prints their time in it
 *   users     so many processes that become user 65532 and then run true
 *   in_step   first_half() and second_half() in turn, with the default sampling period as its own
 *   reexec    a thread that is not the first burns 0.3 s, and execs a program that burns 0.3 s
 *   renames   renames itself without pause, for so many seconds
 *   faults    faults without pause
 */
#include "workload.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PERIOD (1001001 / 1e9)

static void *forever(void *unused)
{
    for (;;)
        BURN(1000000);
    return unused;
}

static void crowd(double count)
{
    pthread_t thread;

    for (int i = 1; i < count; i++)
        pthread_create(&thread, NULL, forever, NULL);
    forever(NULL);
}

static NAMED double job(double seconds)
{
    double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    double spent;

    while ((spent = seconds_on(CLOCK_THREAD_CPUTIME_ID) - start) < seconds)
        BURN(20000);
    return spent;
}

static void jobs(double count)
{
    double *total = mmap(NULL, sizeof *total, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            *total += job(0.0005);
            _exit(0);
        }
        wait(NULL);
        usleep(19000);
    }
    printf("%f\n", *total);
}

static void users(double count)
{
    for (int i = 0; i < count; i++) {
        if (fork() == 0)
            _exit(setuid(65532) || execlp("true", "true", NULL));
        wait(NULL);
    }
}

#define HALF(name)                                  \
    static NAMED void name(double until)            \
    {                                               \
        while (seconds_on(CLOCK_MONOTONIC) < until) \
            BURN(1000);                             \
    }
HALF(first_half)
HALF(second_half)

static void in_step(double seconds)
{
    double start = seconds_on(CLOCK_MONOTONIC);

    double elapsed;

    while ((elapsed = seconds_on(CLOCK_MONOTONIC) - start) < seconds) {
        double turn = (double)(long)(elapsed / PERIOD);

        first_half(start + (turn + 0.5) * PERIOD);
        second_half(start + (turn + 1) * PERIOD);
    }
}

static void *burn_and_exec(void *unused)
{
    job(0.3);
    execlp("spin", "spin", "0.6", NULL);
    return unused;
}

static void reexec(double unused)
{
    pthread_t thread;

    (void)unused;
    pthread_create(&thread, NULL, burn_and_exec, NULL);
    pthread_join(thread, NULL);
}

static void renames(double seconds)
{
    for (double end = seconds_on(CLOCK_MONOTONIC) + seconds; seconds_on(CLOCK_MONOTONIC) < end;) {
        prctl(PR_SET_NAME, "one");
        prctl(PR_SET_NAME, "other");
    }
}

static void faults(double unused)
{
    char *page = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    (void)unused;
    do
        *page = 1;
    while (madvise(page, 4096, MADV_DONTNEED) == 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(double number);
    } scenes[] = {{"crowd", crowd},   {"jobs", jobs},       {"users", users},  {"in_step", in_step},
                  {"reexec", reexec}, {"renames", renames}, {"faults", faults}};

    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play(argument(argc, argv, 2, 1));
            return 0;
        }
    }
    return 2;
}
