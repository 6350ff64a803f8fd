/* The figures in /proc/PID/status and /proc/PID/io. Each reader is false if the task is gone. */
#pragma once

#include "model/interval.h"

/* A value is MISSING if its line is. */
struct proc_status {
    int64_t pid;
    int64_t uid; /* effective */
    int64_t switches;
    int64_t sleeps;                      /* those of the switches that were voluntary */
    int64_t memory[PROCESS_VALUE_COUNT]; /* by enum process_value */
};

void proc_parse_status(struct proc_status *status, const char *text);
bool proc_read_status(struct proc_status *status, int tid);

/* Fills PROCESS_READ_CALLS to PROCESS_WRITE_BYTES with the totals since the process began. */
bool proc_read_io(int64_t values[PROCESS_VALUE_COUNT], int pid);
