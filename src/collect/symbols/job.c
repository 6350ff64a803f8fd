#include "collect/symbols/job.h"

#include "base/clock.h"
#include "collect/dso/debuginfod.h"
#include "collect/dso/kallsyms.h"
#include "collect/symbols/annotate/annotate.h"
#include "os/helper.h"

#include <malloc.h>
#include <sys/eventfd.h>

void tables_fini(struct tables *tables)
{
    file_names_fini(&tables->file);
    jit_names_free(tables->jit);
    kernel_names_free(tables->kernel);
    *tables = (struct tables){0};
}

static void work(struct symbol_job *job)
{
    struct tables *tables = &job->tables;

    switch (job->kind) {
    case JOB_FILE_NAMES:
        job->wants_debug_file =
            file_names_answer(&tables->file,
                              &(struct file_request){&job->binary, job->fetched_fd, job->lock_key,
                                                     job->wants_lines, &job->is_cancelled},
                              &job->questions, &job->answers);
        break;
    case JOB_JIT_NAMES:
        if (!tables->jit)
            tables->jit = jit_names_new();
        job->is_code_replaced = jit_names_answer(tables->jit, &job->jit, &job->binary.fs_view,
                                                 &job->questions, &job->answers);
        break;
    case JOB_KERNEL_NAMES:
        if (!tables->kernel)
            tables->kernel = kernel_names_new(KALLSYMS_PATH);
        kernel_names_answer(tables->kernel, &job->kernel, &job->questions, &job->answers);
        break;
    case JOB_FETCH:
        job->fetched_fd = debuginfod_fetch(job->binary.build_id, NULL, &job->is_cancelled);
        break;
    case JOB_ANNOTATE:
        job->annotation = annotate(&(struct annotate_request){
            &job->binary, job->fetched_fd, job->function.file_key, job->function.start,
            job->function.size, &job->is_cancelled});
        job->wants_debug_file =
            job->annotation->instructions.count && !job->annotation->lines.count;
        malloc_trim(0);
        break;
    }
}

/* The worker does this last, and the collector if it stops waiting. The second frees. */
static void let_go(struct symbol_job *job)
{
    if (atomic_exchange(&job->is_let_go, true))
        job_free(job);
}

static void run(struct symbol_job *job)
{
    work(job);
    atomic_store(&job->is_done, true);
    eventfd_write(job->wake_fd, 1);
    let_go(job);
}

static void run_on_worker(void *context)
{
    struct symbol_job *job = context;

    helper_wait_patiently(&job->is_cancelled);
    run(job);
}

void job_start(struct symbol_job *job, struct worker_pool *worker_pool, int wake_fd)
{
    job->wake_fd = wake_fd;
    job->started_ns = monotonic_ns();
    job->worker = worker_pool_assign(worker_pool, run_on_worker, job);
    /* A machine that has run out of threads is one that needs looking at. */
    if (!job->worker) {
        atomic_store(&job->is_cancelled, true);
        run(job);
    }
}

bool job_has_ended(struct symbol_job *job, struct worker_pool *worker_pool)
{
    if (!atomic_load(&job->is_done))
        return false;
    if (job->worker)
        worker_pool_take_back(worker_pool, job->worker);
    return true;
}

bool job_stop(struct symbol_job *job, uint64_t deadline_ns)
{
    atomic_store(&job->is_cancelled, true);
    if (!job->worker || worker_stop(job->worker, deadline_ns))
        return true;
    let_go(job);
    return false;
}

void job_free(struct symbol_job *job)
{
    vec_free(&job->questions.frames);
    binary_fini(&job->binary);
    fd_close(&job->fetched_fd);
    tables_fini(&job->tables);
    free(job->jit.dump_path);
    free(job->jit.program);
    free(job->kernel.build_id);
    free(job->kernel.anchor_name);
    vec_each (name, &job->answers.names) {
        free(name->function);
        free(name->source);
    }
    vec_free(&job->answers.names);
    free(job->answers.advice);
    annotation_free(job->annotation);
    free(job);
}
