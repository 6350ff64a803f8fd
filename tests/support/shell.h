/*
 * Runs the real binary and its workloads. Commands are run by sh in a scratch folder that any user
 * may enter, with pmutop and the workloads first on PATH and $SOURCE the top of the source tree.
 */
#pragma once

#include "base/alloc.h"

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

/* Lasts until the program ends. */
struct output {
    int status;
    const char *out;
    const char *err;
};

struct output shell(const char *format, ...) PRINTF_LIKE(1);

/* Fails the test unless the command succeeds. Gives its standard output. */
const char *shell_ok(const char *format, ...) PRINTF_LIKE(1);

/* Starts "exec COMMAND" in a process group of its own, which is ended at exit if not before. */
pid_t spawn(const char *format, ...) PRINTF_LIKE(1);
void spawn_end(pid_t pid);

const char *scratch_dir(void);

/* Each skips the test where it cannot run. */
void need_program(const char *name);
void need_root(void);
void need_perf(void);        /* perf_event_open works for this user */
void need_nobody_perf(void); /* we can become nobody, and it works for them */

/* Over the lines of folded output that hold `part` ("" for all): their weight, and its share. */
double folded_weight(const char *folded, const char *part);
double folded_percent(const char *folded, const char *part);

/* Four standard errors, in points, of a share measured from so many samples. */
double sampling_tolerance(double percent, double samples);

/* An array of the objects on the lines of `text`. Lasts until the program ends. */
json_t *json_lines(const char *text);

/* The number at a path such as "health.samples"; NAN for null, and a failure if it is absent. */
double json_at(const json_t *object, const char *path);
