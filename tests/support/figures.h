/* Totals over the intervals that json_lines() read. */
#pragma once

#include "support/shell.h"

/* The sum of a counter over the threads of that name, or over all for NULL. Nulls are left out. */
double thread_counter(const json_t *lines, const char *comm, const char *counter);

/* Likewise, their time on a CPU, in seconds. */
double thread_seconds(const json_t *lines, const char *comm);

/* An object with each such thread's total of the counter, by tid. The caller releases it. */
json_t *counter_by_thread(const json_t *lines, const char *comm, const char *counter);

/* The first thread of that name in one interval, or NULL. */
const json_t *find_thread(const json_t *line, const char *comm);

/* The CPU's entry in one interval, or NULL. */
const json_t *find_cpu(const json_t *line, int cpu);

/* The sum of a number such as "health.lost". Nulls are left out. */
double lines_total(const json_t *lines, const char *path);

const char *accounting_of(const json_t *line);

static inline const json_t *last_line(const json_t *lines)
{
    return json_array_get(lines, json_array_size(lines) - 1);
}

/* Returns once the process runs a program of that name, with at least so many threads. */
void await_threads(pid_t pid, const char *name, int count);
