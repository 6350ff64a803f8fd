/* Restores the terminal when the program ends without closing it: by exit(), or by a crash. */
#pragma once

/*
 * Call before the modes of `fd` change. `reset` undoes all that is written to the screen. Until
 * tty_restore_disarm(), what goes to standard error is held back, as the screen would wipe it out.
 */
void tty_restore_arm(int fd, const char *reset);
void tty_restore_disarm(void);
