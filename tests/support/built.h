/* Programs that a test builds in the scratch folder, and their profiles. */
#pragma once

#include "support/shell.h"

/* The compiler's call for spin, to be followed by options such as "-o NAME". */
#define SPIN_CC \
    "cc -D_GNU_SOURCE -O2 -fno-optimize-sibling-calls \"$SOURCE\"/tests/workloads/spin.c "

void write_source(const char *name, const char *text);

/* Folded stacks of a command that pmutop launches. */
const char *profile_of(const char *command);

/* Folded stacks of a running process, once it has had some CPU time. `prefix` may be AS_NOBODY. */
const char *profile_of_pid(const char *prefix, pid_t pid);

/* Waits until a shell condition holds. */
void wait_until(const char *format, ...) PRINTF_LIKE(1);

/* Fails unless the lines that hold `part` have at least that share. */
void assert_share(const char *folded, const char *part, double percent);
