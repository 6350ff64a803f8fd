/* What /proc and the scheduler's calls say of one task. Each reader is false if it is gone. */
#pragma once

#include "base/missing.h"
#include "base/text.h"
#include "base/vec.h"

#include <stdbool.h>

struct id_list {
    VEC(int) ids;
};

/* False where /proc is missing, or numbers its tasks as another pid namespace does. */
bool proc_is_ours(void);
bool proc_in_pid_namespace(void);

/* What our time namespace adds to the monotonic clock, modulo 2^64. */
uint64_t proc_monotonic_offset_ns(void);

/* Both replace the list's contents. */
void proc_list_processes(struct id_list *list);
void proc_list_threads(struct id_list *list, int pid);

/* Without listing them. 0 if it is gone. */
size_t proc_count_threads(int pid);

/* Needs neither /proc nor permission. A zombie exists. */
bool proc_exists(int pid, int tid);

/* The length of the unit in which /proc gives times. */
uint64_t proc_tick_ns(void);

struct priority {
    bool is_known;
    int nice;
    int level; /* 20 + nice, or negative for real time */
};

bool proc_read_priority(struct priority *priority, int tid);

struct proc_stat {
    char comm[COMM_SIZE];
    char state;
    bool is_kernel;
    bool is_exiting;
    int parent_pid;
    int cpu;
    struct priority priority;
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t faults;
    uint64_t children_run_ns; /* of the descendants that its process has waited for */
    uint64_t children_faults;
    uint64_t start_ns; /* since boot, rounded down to a tick */
};

bool proc_parse_stat(struct proc_stat *stat, const char *text);
bool proc_read_stat(struct proc_stat *stat, int pid, int tid);

/* The totals of all threads, ended ones too. Both walk the process's threads. */
bool proc_read_process_stat(struct proc_stat *stat, int pid);
bool proc_read_clock(uint64_t *run_ns, int pid);

/* Whether the task was born after a monotonic time, as far as ticks can show. */
bool proc_started_after(const struct proc_stat *stat, uint64_t time_ns);

struct proc_schedstat {
    uint64_t run_ns;
    uint64_t arrivals;  /* on a CPU */
    uint64_t queued_ns; /* on a run queue; a wait is added only when it ends */
};

/* False too where the kernel keeps no such figures. */
bool proc_read_schedstat(struct proc_schedstat *stat, int pid, int tid);

/* As in struct process, for the caller to free. NULL if there are none, as in mid-exec. */
char *proc_read_args(int pid, uint32_t *size);

/* What follows `label` at the start of a line, or NULL. */
const char *proc_after_label(const char *text, const char *label);
/* The number there, or MISSING. */
int64_t proc_field(const char *text, const char *label);
