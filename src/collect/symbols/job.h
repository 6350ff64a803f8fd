/*
 * One slow piece of work about one DSO, for a worker thread.
 *
 * A job owns copies of all that it needs, and points to nothing of the collector's but `dso`,
 * which the worker never touches. The job is handed over whole and handed back whole, so there is
 * no lock, and one that hangs on a slow file can be left behind.
 */
#pragma once

#include "collect/symbols/names/file_names.h"
#include "collect/symbols/names/jit_names.h"
#include "collect/symbols/names/kernel_names.h"
#include "model/annotation.h"
#include "os/worker_pool.h"

/* What is loaded for a DSO. It goes out with each job for names, and comes back. */
struct tables {
    struct file_names file;
    struct jit_names *jit;
    struct kernel_names *kernel;
};

/* Leaves them empty. */
void tables_fini(struct tables *tables);

enum job_kind {
    JOB_FILE_NAMES,
    JOB_JIT_NAMES,
    JOB_KERNEL_NAMES,
    JOB_FETCH,
    JOB_ANNOTATE,
};

struct annotated_function {
    uint64_t file_key;
    uint64_t start;
    uint64_t size;
};

struct symbol_job {
    /* The collector's, at all times. */
    struct dso *dso;
    uint64_t started_ns;
    bool is_overdue;
    struct worker *worker; /* NULL if there was none to be had */

    /* Both sides may read these. */
    enum job_kind kind;
    struct questions questions;
    atomic_bool is_cancelled;
    atomic_bool is_done;
    atomic_bool is_let_go;

    /* The worker's while it runs. */
    int wake_fd;
    struct binary binary;
    int fetched_fd;
    struct tables tables;
    uint64_t lock_key;
    bool wants_lines;
    struct jit_source jit;
    struct kernel_identity kernel;
    struct annotated_function function;

    struct answers answers;
    struct annotation *annotation;
    bool wants_debug_file;
    bool is_code_replaced;
};

/* Counts 1 on the eventfd `wake_fd` once the job is done. */
void job_start(struct symbol_job *job, struct worker_pool *worker_pool, int wake_fd);

/* Takes the job back if it is done. */
bool job_has_ended(struct symbol_job *job, struct worker_pool *worker_pool);

/*
 * Cancels it and waits until that wall-clock time. False if it has not ended by then: it is then no
 * longer the caller's, and frees itself when it does.
 */
bool job_stop(struct symbol_job *job, uint64_t deadline_ns);

/* Once it has ended. */
void job_free(struct symbol_job *job);
