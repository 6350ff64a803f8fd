#include "collect/crew.h"

#include "base/clock.h"
#include "collect/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>

#define IDLE_LIMIT 3

struct worker {
    pthread_t thread;
    sem_t is_called; /* with no work, to free itself and end */
    sem_t has_returned;
    void (*body)(void *work);
    void *_Atomic work;
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0 && errno == EINTR)
        continue;
}

static void *serve(void *context)
{
    struct worker *worker = context;

    for (void *work; await(&worker->is_called), (work = atomic_exchange(&worker->work, NULL));) {
        worker->body(work);
        sem_post(&worker->has_returned);
    }
    free(worker);
    return NULL;
}

static struct worker *hire(void)
{
    struct worker *worker = xcalloc(1, sizeof *worker);

    sem_init(&worker->is_called, 0, 0);
    sem_init(&worker->has_returned, 0, 0);
    if (!thread_start(&worker->thread, serve, worker))
        return worker;
    free(worker);
    return NULL;
}

static void dismiss(struct worker *worker, bool is_idle)
{
    pthread_t thread = worker->thread;

    sem_post(&worker->is_called);
    if (is_idle)
        pthread_join(thread, NULL);
    else
        pthread_detach(thread);
}

struct worker *crew_assign(struct crew *crew, void (*body)(void *work), void *work)
{
    struct worker *worker = crew->idle.count ? crew->idle.items[--crew->idle.count] : hire();

    if (worker) {
        worker->body = body;
        atomic_store(&worker->work, work);
        sem_post(&worker->is_called);
    }
    return worker;
}

void crew_take_back(struct crew *crew, struct worker *worker)
{
    await(&worker->has_returned);
    if (crew->idle.count < IDLE_LIMIT)
        vec_push(&crew->idle, worker);
    else
        dismiss(worker, true);
}

bool worker_stop(struct worker *worker, uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    int result;

    while ((result = sem_timedwait(&worker->has_returned, &deadline)) < 0 && errno == EINTR)
        continue;
    dismiss(worker, result == 0);
    return result == 0;
}

void crew_fini(struct crew *crew)
{
    vec_each (worker, &crew->idle)
        dismiss(*worker, true);
    vec_free(&crew->idle);
}
