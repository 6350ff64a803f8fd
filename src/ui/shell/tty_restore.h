/* Restores the terminal when the program ends without closing it: by exit(), a crash or force. */
#pragma once

/* Call before any file is mapped: their SIGBUS handler passes on to the one that it finds. */
void tty_restore_on_crashes(void);

/*
 * Call before the modes of `fd` change. `reset` undoes all that is written to the screen. Until
 * tty_restore_disarm(), what goes to standard error is held back, as the screen would wipe it out.
 */
void tty_restore_arm(int fd, const char *reset);
void tty_restore_disarm(void);

/* The rest does nothing unless armed, and may be called from any thread. */

/* Undoes a Ctrl-S, so that the screen can be closed. */
void tty_resume_output(void);

/* For a process that ends at once. It gives up on a terminal that takes nothing for 0.1 s. */
void tty_restore(void);
