/* Waits for a workload to come to rest. */
#pragma once

#include <sys/types.h>

/* Returns once it has that name and so many threads, none of which has run for a while. */
void await_sleep(pid_t pid, const char *name, int threads);
