/*
 * waiter SCENE [SECONDS]: threads that wait in known ways.
 *
 *   naps      sleeps 30 ms under long_nap and 10 ms under short_nap, and prints the first's share
 *   starved   naps at a low priority beside two busy threads on one CPU, and prints the kernel's
 *             figure for its time on the run queue
 *   blips     works for 0.3 ms in blip between sleeps of 9 ms
 *   rivals    two busy threads on one CPU
 *   contend   three threads fight for hot_mutex; cold_mutex is free, and sixteen workers idle
 *   deadlock  two threads each hold one of first_mutex and second_mutex, and want the other
 *   kinds     one thread for each kind of wait
 */
#include "workload.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_mutex_t hot_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t cold_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t first_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t *heap_mutex;
static pthread_barrier_t both_hold;
static int silent_pipe[2];

static void start(const char *name, void *(*run)(void *))
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, run, NULL) != 0)
        exit(1);
    pthread_setname_np(thread, name);
}

static NAMED double long_nap(void)
{
    double from = seconds_on(CLOCK_MONOTONIC);

    usleep(30000);
    return seconds_on(CLOCK_MONOTONIC) - from;
}

static NAMED double short_nap(void)
{
    double from = seconds_on(CLOCK_MONOTONIC);

    usleep(10000);
    return seconds_on(CLOCK_MONOTONIC) - from;
}

static NAMED void *rival(void *unused)
{
    for (;;)
        BURN(1000000);
    return unused;
}

static NAMED void *idle_worker(void *unused)
{
    static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

    pthread_mutex_lock(&queue_mutex);
    for (;;)
        pthread_cond_wait(&has_work, &queue_mutex);
    return unused;
}

static NAMED void update_stock(void)
{
    pthread_mutex_lock(&hot_mutex);
    usleep(2000);
    pthread_mutex_unlock(&hot_mutex);
}

static NAMED void *contender(void *unused)
{
    for (;;) {
        update_stock();
        pthread_mutex_lock(&cold_mutex);
        pthread_mutex_unlock(&cold_mutex);
    }
    return unused;
}

static NAMED void take_both(pthread_mutex_t *held, pthread_mutex_t *wanted)
{
    pthread_mutex_lock(held);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(wanted);
}

static NAMED void *forwards(void *unused)
{
    take_both(&first_mutex, &second_mutex);
    return unused;
}

static NAMED void *backwards(void *unused)
{
    take_both(&second_mutex, &first_mutex);
    return unused;
}

static NAMED void *reader(void *unused)
{
    char buffer[100000]; /* more than a sample can hold of the stack */

    return read(silent_pipe[0], buffer, sizeof buffer) < 0 ? NULL : unused;
}

static NAMED void *poller(void *unused)
{
    poll(&(struct pollfd){.fd = silent_pipe[0], .events = POLLIN}, 1, -1);
    return unused;
}

static NAMED void *heap_locker(void *unused)
{
    pthread_mutex_lock(heap_mutex);
    return unused;
}

static NAMED void *table_reader(void *unused)
{
    pthread_rwlock_rdlock(&table_lock);
    return unused;
}

static void take_naps(double seconds)
{
    double long_time = 0;
    double short_time = 0;

    while (long_time + short_time < seconds) {
        long_time += long_nap();
        short_time += short_nap();
    }
    printf("long naps %f%%\n", 100 * long_time / (long_time + short_time));
}

static void start_rivals(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    start("rival-a", rival);
    start("rival-b", rival);
}

static double queued_seconds(void)
{
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    char text[80];

    if (!file || !fgets(text, sizeof text, file))
        exit(1);
    fclose(file);
    return strtod(strchr(text, ' '), NULL) / 1e9;
}

static NAMED void starve(double seconds)
{
    double from = seconds_on(CLOCK_MONOTONIC);

    start_rivals();
    setpriority(PRIO_PROCESS, (id_t)gettid(), 10);
    while (seconds_on(CLOCK_MONOTONIC) < from + seconds) {
        BURN(200000);
        usleep(1000);
    }
    printf("queued %f of %f s\n", queued_seconds(), seconds_on(CLOCK_MONOTONIC) - from);
}

static NAMED void blip(void)
{
    for (double from = seconds_on(CLOCK_MONOTONIC); seconds_on(CLOCK_MONOTONIC) < from + 300e-6;)
        BURN(10000);
}

static void take_blips(double seconds)
{
    for (int i = 0; i < seconds * 100; i++) {
        blip();
        usleep(9000);
    }
}

static void start_contenders(void)
{
    for (int i = 0; i < 16; i++)
        start("worker", idle_worker);
    for (int i = 0; i < 3; i++)
        start("contender", contender);
}

static void start_deadlock(void)
{
    pthread_barrier_init(&both_hold, NULL, 2);
    start("forwards", forwards);
    start("backwards", backwards);
}

static void start_kinds(void)
{
    heap_mutex = malloc(sizeof(pthread_mutex_t));
    if (!heap_mutex || pipe(silent_pipe) != 0)
        exit(1);
    pthread_mutex_init(heap_mutex, NULL);
    pthread_mutex_lock(heap_mutex);
    pthread_rwlock_wrlock(&table_lock);
    start("reader", reader);
    start("poller", poller);
    start("worker", idle_worker);
    start("heap", heap_locker);
    start("table", table_reader);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    double seconds = argument(argc, argv, 2, 60);

    if (strcmp(scene, "naps") == 0) {
        take_naps(seconds);
        return 0;
    }
    if (strcmp(scene, "starved") == 0) {
        starve(seconds);
        return 0;
    }
    if (strcmp(scene, "blips") == 0) {
        take_blips(seconds);
        return 0;
    }
    if (strcmp(scene, "rivals") == 0)
        start_rivals();
    else if (strcmp(scene, "contend") == 0)
        start_contenders();
    else if (strcmp(scene, "deadlock") == 0)
        start_deadlock();
    else if (strcmp(scene, "kinds") == 0)
        start_kinds();
    else
        return 2;
    usleep((useconds_t)(seconds * 1e6));
    return 0;
}
