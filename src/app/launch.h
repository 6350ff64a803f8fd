/* The program after "--". */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum launch_output {
    OUTPUT_SHARED,   /* it has our input and output */
    OUTPUT_TO_ERROR, /* our standard output carries data, so its own goes to standard error */
    OUTPUT_KEPT, /* the screen has the terminal: no input, and its last output comes at the end */
};

struct launch {
    pid_t pid;
    const char *name;
    int gate_fd;              /* the child waits on this, and reports a failed exec through it */
    struct output_tail *tail; /* OUTPUT_KEPT, or NULL */
};

/*
 * Forks, and holds the child before its exec. Call after quit_watch(), and before pmutop changes
 * its own nice value or limits, which the child would inherit. 0 or -1.
 */
int launch_hold(struct launch *launch, char **command, enum launch_output output,
                struct error *error);

/* Lets it exec. 0, or the shell's status for a command that cannot be run, with the error set. */
int launch_release(struct launch *launch, struct error *error);

/* Ends it if it still runs, and prints what was kept. Its status, as a shell reports it. */
int launch_end(struct launch *launch);
