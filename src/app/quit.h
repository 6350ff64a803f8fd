/* Turns the reasons to end into one descriptor, so that every exit takes the clean path. */
#pragma once

#include <sys/types.h>

/*
 * Polls readable after SIGINT, SIGTERM, SIGHUP or SIGQUIT, and once `child` (unless 0) has exited.
 * The child is left to be reaped. Call once, after forking it. -1 if no descriptor is free.
 */
int quit_watch(pid_t child);
