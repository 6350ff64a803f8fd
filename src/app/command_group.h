/*
 * The launched command, and the processes that would be its process group. It stays in ours, so
 * that the terminal and job control treat it as without pmutop. That group also holds the rest of a
 * pipeline or a calling script, so the command's part is found by descent. Any thread may call
 * these.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* As fork(). Once only. */
pid_t command_group_fork(void);

/* It is left to be reaped, so its figures can still be read. False before the fork. */
bool command_has_exited(void);

/* After a SIGCHLD: the command's orphans become our children, which keeps them within reach. */
void command_group_reap_orphans(void);

/* Sends SIGTERM, once. A command that has exited by itself keeps what it left running. */
void command_group_terminate(void);

/* Sends SIGKILL, if SIGTERM was sent. */
void command_group_kill(void);

/* Terminates, and kills after two seconds. The command's status, as a shell reports it. */
int command_group_end(void);
