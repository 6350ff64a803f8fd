#include "os/thread.h"

#include <signal.h>

/* Demangling a long name recurses deeply, whatever the user's own limit is. */
#define STACK_SIZE (8 << 20)

int thread_start(pthread_t *thread, void *(*body)(void *context), void *context)
{
    pthread_attr_t attributes;
    sigset_t blocked;
    sigset_t before;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    /* A fault cannot be put off, and must still reach its handler. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);

    int failure = pthread_create(thread, &attributes, body, context);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return failure;
}
