/* The settings that decide what perf_event_open allows this process. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define SETTING_UNKNOWN LONG_MIN

/* They explain a refusal and size a request. Only a real open says what works. */
struct privileges {
    long paranoid; /* each sysctl may be SETTING_UNKNOWN */
    long max_sample_rate;
    long mlock_kb;
    long kptr_restrict;
    long nmi_watchdog;
    long ptrace_scope;

    uid_t uid;
    bool in_user_namespace; /* where capabilities do not count, so that the next five are false */
    bool has_perfmon;
    bool has_sys_admin;
    bool has_ipc_lock;
    bool has_syslog;
    bool has_ptrace;
    bool has_seccomp; /* a filter is in force */

    uint64_t memlock_bytes; /* the soft limit; UINT64_MAX for none */
    uint64_t files_soft;
    uint64_t files_hard;
};

void privileges_read(struct privileges *privileges);
