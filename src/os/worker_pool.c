#include "os/worker_pool.h"

#include "base/clock.h"
#include "os/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#define IDLE_LIMIT 3

struct worker {
    pthread_t thread;
    sem_t is_called; /* with no work, to free itself and end */
    sem_t has_returned;
    void (*body)(void *work);
    void *_Atomic work;
};

/* NULL once it is told to end. */
static void *await_work(struct worker *worker)
{
    TEMP_FAILURE_RETRY(sem_wait(&worker->is_called));
    return atomic_exchange(&worker->work, NULL);
}

static void *serve(void *context)
{
    struct worker *worker = context;

    for (void *work; (work = await_work(worker));) {
        worker->body(work);
        sem_post(&worker->has_returned);
    }
    free(worker);
    return NULL;
}

static struct worker *worker_new(void)
{
    struct worker *worker = xcalloc(1, sizeof *worker);

    sem_init(&worker->is_called, 0, 0);
    sem_init(&worker->has_returned, 0, 0);
    if (!thread_start(&worker->thread, serve, worker))
        return worker;
    free(worker);
    return NULL;
}

static void worker_end(struct worker *worker, bool is_idle)
{
    pthread_t thread = worker->thread;

    sem_post(&worker->is_called);
    if (is_idle)
        pthread_join(thread, NULL);
    else
        pthread_detach(thread);
}

struct worker *worker_pool_assign(struct worker_pool *worker_pool, void (*body)(void *work),
                                  void *work)
{
    struct worker *worker =
        worker_pool->idle.count ? worker_pool->idle.items[--worker_pool->idle.count] : worker_new();

    if (worker) {
        worker->body = body;
        atomic_store(&worker->work, work);
        sem_post(&worker->is_called);
    }
    return worker;
}

void worker_pool_take_back(struct worker_pool *worker_pool, struct worker *worker)
{
    TEMP_FAILURE_RETRY(sem_wait(&worker->has_returned));
    if (worker_pool->idle.count < IDLE_LIMIT)
        vec_push(&worker_pool->idle, worker);
    else
        worker_end(worker, true);
}

bool worker_stop(struct worker *worker, uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    bool is_idle = TEMP_FAILURE_RETRY(sem_timedwait(&worker->has_returned, &deadline)) == 0;

    worker_end(worker, is_idle);
    return is_idle;
}

void worker_pool_fini(struct worker_pool *worker_pool)
{
    vec_each (worker, &worker_pool->idle)
        worker_end(*worker, true);
    vec_free(&worker_pool->idle);
}
