/* The Python interpreters that tests run on. */
#pragma once

/*
 * Calls `check` for /usr/bin/python3 and each path in $PMUTOP_TEST_PYTHONS, separated by colons,
 * that is 3.`oldest` or later. Skips the test if there is none.
 */
void each_python(int oldest, void (*check)(const char *python));
