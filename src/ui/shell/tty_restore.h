/* Restores the terminal when the program ends without closing it: by exit(), or by a crash. */
#pragma once

/*
 * Call before the modes of `fd` change. `reset` undoes all that is written to the screen. Until
 * rescue_disarm(), what goes to standard error is held back, as the screen would wipe it out.
 */
void rescue_arm(int fd, const char *reset);
void rescue_disarm(void);
