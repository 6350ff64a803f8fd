/* What to collect, as the command line gives it. Strings are borrowed from argv. */
#pragma once

#include "base/cpu_set.h"
#include "base/vec.h"
#include "model/feed.h"

#include <sys/types.h>

enum call_graph {
    CALL_GRAPH_AUTO,
    CALL_GRAPH_FP,
    CALL_GRAPH_DWARF,
    CALL_GRAPH_NONE,
};

struct pid_list {
    VEC(pid_t) ids;
};

/* With none of these, the whole machine. */
struct target {
    struct pid_list pids; /* -p, with their children */
    struct pid_list tids; /* -t */
    bool has_cpus;        /* -C */
    struct cpu_set cpus;
    bool has_uid; /* -u */
    uid_t uid;
    const char *cgroup; /* -G, as typed */
    bool is_all;        /* -a: the whole machine, even beside a command */

    /*
     * -- COMMAND: a child of ours that is held before its exec. The caller lets it go once
     * collection has begun, and reaps it only after the feed is closed.
     */
    pid_t launched_pid;
    const char *launched_name;
};

struct collect_config {
    struct target target;
    const char *events;        /* -e, or NULL */
    const char *branch_filter; /* -j, or NULL */
    uint64_t frequency_hz;     /* -F, or 0 */
    uint64_t period;           /* -c, or 0 */
    enum call_graph call_graph;
    uint32_t stack_bytes; /* dwarf,SIZE, or 0 */
    bool is_software_only;
    bool names_screen; /* --screen was given, so its events are counted even if -e must be
                          multiplexed */
    bool needs_perf;   /* stacks or events were asked for by name, so /proc alone will not do */

    uint64_t interval_ns;
    uint64_t interval_limit; /* ends after so many; 0 for no limit */
    bool is_interactive;     /* a short first interval, and details that only the screen shows */
    bool reads_args;         /* processes' command lines */
    struct collect_request request; /* to begin with */
};
