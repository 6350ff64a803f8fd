/*
 * Calls that may never return are made in a helper process. A thread in an unanswered FUSE request
 * outlives SIGKILL, and keeps its process's terminal, pipes and events open; the helper has none.
 * Each call in progress has a thread there, so one that is stuck delays no other.
 */
#pragma once

#include "os/message.h"

#include <stdatomic.h>

/*
 * Forks the helper, which ends with this process. Call it before any thread is started. Where there
 * is none, as in a test, calls are made in place.
 */
void helper_start(void);

/* Runs in the helper. Fills the empty reply, and gives a count or -errno. */
typedef int helper_function(const struct message_body *request, struct message_body *reply);

struct helper_call {
    helper_function *function;
    const void *request; /* holds no pointer */
    size_t request_size;
    const int *fd; /* sent along unless NULL or negative */

    /* What it may hang on. While a call is overdue, another with its function and key fails. */
    uint64_t key;
    bool takes_late_reply; /* an overdue call's reply will do for the next one */
};

/*
 * The function's result, or -ETIMEDOUT, or -EMFILE. The reply is the caller's in any case.
 * Any thread. Waits for a tenth of a second at most, and for far less just after a timeout.
 */
int helper_call(const struct helper_call *call, struct message_body *reply);

/*
 * For a thread that no samples wait for: from now on it waits longer, and for as long as a function
 * reports progress, unless `is_cancelled` (may be NULL) is set.
 */
void helper_wait_patiently(atomic_bool *is_cancelled);

/* For a function that takes long. */
void helper_report_progress(void);

/* Whether this is the helper process. */
bool helper_is_current(void);

/* 0 if there is none. */
int helper_pid(void);

/* Its CPU time so far, and the memory that it does not share with us. Zeros if there is none. */
uint64_t helper_cpu_ns(void);
int64_t helper_rss_bytes(void);
