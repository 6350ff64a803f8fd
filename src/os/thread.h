/* Threads that do slow work for another, and take no part in handling signals. */
#pragma once

#include <pthread.h>

/* As pthread_create(): 0 or an errno. Only the signals of its own faults reach the thread. */
int thread_start(pthread_t *thread, void *(*body)(void *context), void *context);
