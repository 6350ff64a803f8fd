/* The reasons to end, as descriptors, and the deadline that holds when the clean path is stuck. */
#pragma once

#include "base/error.h"

/* Each polls readable from that moment on. */
struct quit_fds {
    int quit;     /* an ending signal came, or the launched command is done */
    int deadline; /* the signal came so long ago that nothing more may be waited for */
};

/*
 * From now on any signal that ends a program ends this one within two seconds, whatever the caller
 * waits for. Call once, on the main thread, before any other starts. 0 or -1.
 */
int quit_watch(struct quit_fds *fds, struct error *error);

/* In a forked child: gives back the signal mask and SIGCHLD that pmutop was started with. */
void quit_restore_signals(void);

/* Makes fds.quit readable once the launched command has exited. */
void quit_with_command(void);

/* The output is one document that a signal must not cost: computing it may pass the deadline. */
void quit_spare_computing(void);

/* All output is written, so a stuck clean-up ends with this status. A negative one is ignored. */
void quit_settle(int status);

/* Dies of the signal that came, unless it is one of those that ask politely. */
void quit_pass_on_signal(void);
