/*
 * medley SEED SECONDS [storm] [crowd] [gate]: a random mix of spinning, sleeping, faulting,
 * brief threads, forks and execs, and what getrusage says of it.
 *
 *   storm   two of its threads also switch as fast as they can, for part of the time
 *   crowd   it has forty idle threads too
 *   gate    it prints "ready", begins at SIGUSR1, and stays when it is done
 *
 * Prints "task TID BEGIN END SECONDS FAULTS SWITCHES" as each thread or process ends, and the same
 * with "all" for the whole. BEGIN and END are on the wall clock.
 */
#include "workload.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096
#define MOST_PLAYERS 4
#define CROWD 40

struct usage {
    double seconds;
    long faults;
    long switches;
};

struct player {
    unsigned seed;
    pthread_t thread;
};

static double end;
static int rally[2][2];

static struct usage usage_of(int who)
{
    struct rusage usage;

    /* Reading the clock brings the kernel's total up to date. */
    seconds_on(CLOCK_THREAD_CPUTIME_ID);
    getrusage(who, &usage);
    return (struct usage){(double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                              (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
                          usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw + usage.ru_nivcsw};
}

static bool report_to(int fd, const char *kind, double begin, struct usage usage)
{
    char line[128];
    int size = snprintf(line, sizeof line, "%s %d %.4f %.4f %.6f %ld %ld\n", kind, gettid(), begin,
                        seconds_on(CLOCK_REALTIME), usage.seconds, usage.faults, usage.switches);

    return write(fd, line, (size_t)size) == size;
}

static void report(const char *kind, double begin, struct usage usage)
{
    if (!report_to(STDOUT_FILENO, kind, begin, usage))
        _exit(1);
}

static int up_to(unsigned *seed, int most)
{
    return 1 + rand_r(seed) / 16 % most;
}

static void spin(double seconds)
{
    for (double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < until;)
        BURN(20000);
}

static void fault(int pages, int flags)
{
    size_t size = (size_t)pages * PAGE;
    char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

    for (size_t at = 0; at < size; at += PAGE)
        memory[at] = 1;
    munmap(memory, size);
}

static void work_briefly(unsigned seed)
{
    fault(up_to(&seed, 200), 0);
    spin(up_to(&seed, up_to(&seed, 10) > 1 ? 30 : 400) / 1e4);
}

static void *brief_thread(void *seed)
{
    double begin = seconds_on(CLOCK_REALTIME);

    work_briefly(*(unsigned *)seed);
    report("task", begin, usage_of(RUSAGE_THREAD));
    return NULL;
}

static void *become_anew(void *seed)
{
    char text[16];

    snprintf(text, sizeof text, "%u", *(unsigned *)seed);
    execl("/proc/self/exe", program_invocation_name, text, "0", NULL);
    _exit(1);
}

static void in_thread(void *(*body)(void *), unsigned seed)
{
    pthread_t thread;

    pthread_create(&thread, NULL, body, &seed);
    pthread_join(thread, NULL);
}

static void run_child(unsigned *seed)
{
    int kind = up_to(seed, 5);
    double begin = seconds_on(CLOCK_REALTIME);
    pid_t child = fork();

    if (child == 0) {
        work_briefly(*seed);
        if (kind == 1)
            become_anew(seed);
        if (kind == 2)
            in_thread(become_anew, *seed);
        if (kind == 3)
            run_child(seed);
        /* A child faults in the code that reports, and that must come before the figures. */
        report_to(-1, "task", begin, usage_of(RUSAGE_THREAD));
        report("task", begin, usage_of(RUSAGE_THREAD));
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void *play(void *context)
{
    unsigned *seed = &((struct player *)context)->seed;
    double begin = seconds_on(CLOCK_REALTIME);
    int habit = up_to(seed, 6);

    while (seconds_on(CLOCK_MONOTONIC) < end) {
        int move = up_to(seed, 2) == 1 ? habit : up_to(seed, 6);

        if (move == 1)
            spin(up_to(seed, 20) / 1e3);
        else if (move == 2)
            fault(up_to(seed, 300), up_to(seed, 4) == 1 ? MAP_POPULATE : 0);
        else if (move == 3)
            in_thread(brief_thread, *seed);
        else if (move == 4)
            run_child(seed);
        usleep((useconds_t)up_to(seed, move == 5 ? 100000 : move == 6 ? 500 : 10000));
    }
    report("task", begin, usage_of(RUSAGE_THREAD));
    return NULL;
}

/* The side that is given a time serves until then. */
static void *volley(void *until)
{
    double begin = seconds_on(CLOCK_REALTIME);
    int side = until != NULL;
    char ball = 0;

    while ((!until || seconds_on(CLOCK_MONOTONIC) < *(double *)until) &&
           write(rally[side][1], &ball, 1) == 1 && read(rally[!side][0], &ball, 1) == 1)
        continue;
    close(rally[side][1]);
    report("task", begin, usage_of(RUSAGE_THREAD));
    return NULL;
}

static void storm(unsigned *seed, double seconds)
{
    pthread_t sides[2];

    usleep((useconds_t)up_to(seed, (int)(seconds * 3e5)));

    double until = end - seconds * up_to(seed, 30) / 100;
    cpu_set_t here;

    /* On one CPU they switch fastest. */
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    if (pipe(rally[0]) < 0 || pipe(rally[1]) < 0 || sched_setaffinity(0, sizeof here, &here) < 0)
        _exit(1);
    pthread_create(&sides[0], NULL, volley, NULL);
    pthread_create(&sides[1], NULL, volley, &until);
    pthread_join(sides[0], NULL);
    pthread_join(sides[1], NULL);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static bool has_word(int argc, char **argv, const char *word)
{
    while (--argc > 2)
        if (strcmp(argv[argc], word) == 0)
            return true;
    return false;
}

int main(int argc, char **argv)
{
    unsigned seed = (unsigned)argument(argc, argv, 1, 1);
    double seconds = argument(argc, argv, 2, 1);
    bool has_gate = has_word(argc, argv, "gate");
    struct player players[MOST_PLAYERS];
    struct usage before = {0};
    sigset_t go;

    if (seconds == 0) {
        work_briefly(seed);
        return 0;
    }
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    for (int i = 0; i < CROWD && has_word(argc, argv, "crowd"); i++)
        pthread_create(&players[0].thread, NULL, idle, NULL);
    if (has_gate) {
        usleep(50000);
        report("ready", 0, before);
        sigwaitinfo(&go, NULL);
        before = usage_of(RUSAGE_SELF);
    }

    double begin = seconds_on(CLOCK_REALTIME);
    int count = up_to(&seed, MOST_PLAYERS);

    end = seconds_on(CLOCK_MONOTONIC) + seconds;
    for (int i = 0; i < count; i++) {
        players[i].seed = (unsigned)rand_r(&seed);
        pthread_create(&players[i].thread, NULL, play, &players[i]);
    }
    if (has_word(argc, argv, "storm"))
        storm(&seed, seconds);
    for (int i = 0; i < count; i++)
        pthread_join(players[i].thread, NULL);

    struct usage own = usage_of(RUSAGE_SELF);
    struct usage children = usage_of(RUSAGE_CHILDREN);

    report("all", begin,
           (struct usage){own.seconds + children.seconds - before.seconds,
                          own.faults + children.faults - before.faults,
                          own.switches + children.switches - before.switches});
    if (has_gate)
        pause();
    return 0;
}
