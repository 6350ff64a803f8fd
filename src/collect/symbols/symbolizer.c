#include "collect/symbols/symbolizer.h"

#include "base/clock.h"
#include "collect/dso/debuginfod.h"
#include "collect/symbols/annotate/annotate.h"
#include "collect/symbols/dso_symbols.h"

#include <sys/eventfd.h>

/* A job that has run for SLOW_NS makes room for another, up to JOB_LIMIT in all. */
#define ACTIVE_JOB_LIMIT 3
#define JOB_LIMIT 32
#define FETCH_LIMIT 4
#define SLOW_NS (300 * NS_PER_MS)

/* After this nobody waits for a job: its frames get stand-ins, and their names if it ever ends. */
#define OVERDUE_NS (10 * NS_PER_S)
#define FETCH_OVERDUE_NS (3 * NS_PER_S)

#define STOP_WAIT_NS (200 * NS_PER_MS)
#define TABLES_KEPT_NS (60 * NS_PER_S)

/* After its last sample, for how many intervals a late name is still looked for. */
#define LATE_POLLS 60

struct symbolizer {
    struct dsos *dsos;
    struct builder *builder;
    int wake_fd;
    VEC(struct dso *) queue;   /* each is held, and needs a job for names */
    VEC(struct dso *) fetches; /* each is held, and needs its debug file */
    VEC(struct symbol_job *) jobs;
    struct worker_pool worker_pool;
    bool wants_lines;
    bool spares_kernel;
    bool downloads;
    struct annotated_function annotate;
    bool is_annotation_due;
};

struct symbolizer *symbolizer_new(struct dsos *dsos, struct builder *builder)
{
    struct symbolizer symbolizer = {dsos, builder,
                                    .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

    return xmemdup(&symbolizer, sizeof symbolizer);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    uint64_t deadline_ns = clock_ns(CLOCK_REALTIME) + STOP_WAIT_NS;
    bool has_all_stopped = true;

    vec_each (job, &symbolizer->jobs) {
        if (job_stop(*job, deadline_ns))
            job_free(*job);
        else
            has_all_stopped = false;
    }
    if (has_all_stopped)
        fd_close(&symbolizer->wake_fd);
    worker_pool_fini(&symbolizer->worker_pool);
    vec_free(&symbolizer->jobs);
    vec_free(&symbolizer->queue);
    vec_free(&symbolizer->fetches);
    free(symbolizer);
}

int symbolizer_fd(const struct symbolizer *symbolizer)
{
    return symbolizer->wake_fd;
}

static void enqueue(struct symbolizer *symbolizer, struct dso *dso)
{
    if (!dso_symbols_of(dso)->is_queued)
        vec_push(&symbolizer->queue, dso_hold(dso));
    dso->symbols->is_queued = true;
}

static void take_unnamed(struct symbolizer *symbolizer)
{
    vec_each (frame, &symbolizer->builder->unnamed) {
        struct dso *dso = dsos_find(symbolizer->dsos, frame->file_key);

        if (!dso) {
            dso_symbols_stand_in(symbolizer->dsos, symbolizer->builder, *frame);
            continue;
        }
        if (dso->kind == DSO_MODULE)
            dso = symbolizer->dsos->kernel;
        enqueue(symbolizer, dso);
        vec_push(&dso->symbols->waiting, *frame);
        if (dso->kind == DSO_KERNEL)
            dso->symbols->polls_left = LATE_POLLS;
    }
    symbolizer->builder->unnamed.count = 0;
}

static void start(struct symbolizer *symbolizer, struct symbol_job *job)
{
    vec_push(&symbolizer->jobs, job);
    job_start(job, &symbolizer->worker_pool, symbolizer->wake_fd);
}

static size_t count_jobs(const struct symbolizer *symbolizer, enum job_kind kind)
{
    size_t count = 0;

    vec_each (job, &symbolizer->jobs)
        count += (*job)->kind == kind;
    return count;
}

static bool has_free_slot(const struct symbolizer *symbolizer, uint64_t now_ns)
{
    size_t taken = 0;

    vec_each (job, &symbolizer->jobs)
        taken += (*job)->kind != JOB_FETCH && (*job)->started_ns + SLOW_NS > now_ns;
    return taken < ACTIVE_JOB_LIMIT && symbolizer->jobs.count < JOB_LIMIT;
}

static void stand_in_for_waiting(struct symbolizer *symbolizer, struct dso_symbols *symbols)
{
    while (symbols->stood_in < symbols->waiting.count)
        dso_symbols_stand_in(symbolizer->dsos, symbolizer->builder,
                             symbols->waiting.items[symbols->stood_in++]);
}

/* False if the DSO has to wait. */
static bool serve(struct symbolizer *symbolizer, struct dso *dso, uint64_t now_ns)
{
    struct dso_symbols *symbols = dso->symbols;

    if (dso->kind == DSO_KERNEL && symbolizer->spares_kernel)
        return false;
    if (symbols->job || !has_free_slot(symbolizer, now_ns)) {
        if (symbols->job ? symbols->job->is_overdue : symbolizer->jobs.count >= JOB_LIMIT)
            stand_in_for_waiting(symbolizer, symbols);
        return false;
    }
    dso_reopen(dso);
    if (dso->problem) {
        stand_in_for_waiting(symbolizer, symbols);
        dso_symbols_advise(dso, symbolizer->builder, dso->problem);
        if (dso->is_awaited)
            return false;
        vec_free(&symbols->waiting);
        symbols->stood_in = 0;
    } else {
        /* Frames that had stand-ins are named after all. */
        if (symbols->stood_in && dso->kind == DSO_FILE)
            dso_symbols_advise(dso, symbolizer->builder, NULL);
        start(symbolizer, dso_names_job(symbolizer->dsos, dso, symbolizer->wants_lines));
    }
    return true;
}

static const char *why_no_code(const struct dso *dso)
{
    if (!dso)
        return "Its code is in no file that is still known.";
    if (dso->kind == DSO_JIT)
        return "Code that a runtime compiles is in no file, so it cannot be shown.";
    return dso->kind == DSO_FILE ? dso->problem : "The kernel's code cannot be shown.";
}

static void publish(struct symbolizer *symbolizer, struct annotation *annotation)
{
    annotation_free(symbolizer->builder->update->annotation);
    symbolizer->builder->update->annotation = annotation;
}

static void start_annotation(struct symbolizer *symbolizer)
{
    struct dso *dso = dsos_find(symbolizer->dsos, symbolizer->annotate.file_key);

    symbolizer->is_annotation_due = false;
    if (dso)
        dso_reopen(dso);

    const char *problem = why_no_code(dso);

    if (problem) {
        publish(symbolizer, annotation_of_problem(symbolizer->annotate.file_key,
                                                  symbolizer->annotate.start, problem));
        eventfd_write(symbolizer->wake_fd, 1);
        return;
    }

    struct symbol_job *job = dso_job(dso, JOB_ANNOTATE);

    job->function = symbolizer->annotate;
    start(symbolizer, job);
}

static void start_jobs(struct symbolizer *symbolizer)
{
    uint64_t now_ns = monotonic_ns();
    size_t kept = 0;

    vec_each (dso, &symbolizer->queue) {
        if (serve(symbolizer, *dso, now_ns)) {
            (*dso)->symbols->is_queued = false;
            dso_release(symbolizer->dsos, *dso);
        } else {
            symbolizer->queue.items[kept++] = *dso;
        }
    }
    symbolizer->queue.count = kept;
    while (symbolizer->fetches.count && count_jobs(symbolizer, JOB_FETCH) < FETCH_LIMIT) {
        struct dso *dso = symbolizer->fetches.items[--symbolizer->fetches.count];

        start(symbolizer, dso_job(dso, JOB_FETCH));
        dso_release(symbolizer->dsos, dso);
    }
    /* capstone sets itself up on first use, without a lock. */
    if (symbolizer->is_annotation_due && !count_jobs(symbolizer, JOB_ANNOTATE))
        start_annotation(symbolizer);
}

/* Looks for late names, and unloads the tables of files that have had no new frame for long. */
static void review_dso(struct symbolizer *symbolizer, struct dso *dso, uint64_t now_ns)
{
    struct dso_symbols *symbols = dso->symbols;

    if (dso->kind == DSO_JIT && dso->jit.was_sampled) {
        dso->jit.was_sampled = false;
        symbols->polls_left = LATE_POLLS;
    }
    if (symbols->polls_left) {
        symbols->polls_left--;
        enqueue(symbolizer, dso);
    } else if (dso->kind == DSO_FILE && now_ns > symbols->used_ns + TABLES_KEPT_NS) {
        tables_fini(&symbols->tables);
    }
}

void symbolizer_submit(struct symbolizer *symbolizer)
{
    uint64_t now_ns = monotonic_ns();

    take_unnamed(symbolizer);
    map_each (entry, &symbolizer->dsos->by_key) {
        struct dso *dso = entry->pointer;

        if (entry->key == dso->first_key && dso->symbols)
            review_dso(symbolizer, dso, now_ns);
    }
    start_jobs(symbolizer);
}

/* Puts all of a file's frames among the waiting again. */
static void redo(struct symbolizer *symbolizer, struct dso *dso)
{
    if (!dso->symbols || !dso->symbols->named.count)
        return;
    map_each (entry, &dso->symbols->named)
        vec_push(&dso->symbols->waiting, (struct unnamed_frame){entry->value, entry->key});
    enqueue(symbolizer, dso);
}

static void take_debug_file(struct symbolizer *symbolizer, struct symbol_job *job)
{
    struct dso_symbols *symbols = job->dso->symbols;

    fd_close(&symbols->fetched_fd);
    symbols->fetched_fd = fd_copy(job->fetched_fd);
    symbols->are_tables_stale = true;
    dso_symbols_advise(job->dso, symbolizer->builder, NULL);
    redo(symbolizer, job->dso);
    symbolizer->is_annotation_due |= symbolizer->annotate.file_key == job->dso->file.key;
}

static void finish(struct symbolizer *symbolizer, struct symbol_job *job)
{
    struct dso *dso = job->dso;

    if (job->kind == JOB_FETCH) {
        if (job->fetched_fd >= 0)
            take_debug_file(symbolizer, job);
    } else if (job->kind == JOB_ANNOTATE) {
        if (job->function.file_key == symbolizer->annotate.file_key &&
            job->function.start == symbolizer->annotate.start) {
            publish(symbolizer, job->annotation);
            job->annotation = NULL;
        }
    } else {
        dso_symbols_take(symbolizer->dsos, symbolizer->builder, job);
        if (job->kind == JOB_FILE_NAMES && symbolizer->wants_lines && !job->wants_lines)
            redo(symbolizer, dso);
    }
    if (job->is_code_replaced) {
        take_unnamed(symbolizer);
        dso_renew_key(symbolizer->dsos, dso);
    }
    if (job->wants_debug_file && !dso->symbols->has_fetched && dso->binary.build_id) {
        dso->symbols->has_fetched = true;
        vec_push(&symbolizer->fetches, dso_hold(dso));
    }
    dso_release(symbolizer->dsos, dso);
    job_free(job);
}

static void check_deadline(struct symbolizer *symbolizer, struct symbol_job *job, uint64_t now_ns)
{
    if (job->is_overdue ||
        now_ns < job->started_ns + (job->kind == JOB_FETCH ? FETCH_OVERDUE_NS : OVERDUE_NS))
        return;
    job->is_overdue = true;
    vec_each (frame, &job->questions.frames)
        dso_symbols_stand_in(symbolizer->dsos, symbolizer->builder, *frame);
}

bool symbolizer_collect(struct symbolizer *symbolizer)
{
    uint64_t now_ns = monotonic_ns();
    size_t kept = 0;
    eventfd_t wakes;

    eventfd_read(symbolizer->wake_fd, &wakes);
    vec_each (job, &symbolizer->jobs) {
        if (job_has_ended(*job, &symbolizer->worker_pool)) {
            finish(symbolizer, *job);
        } else {
            check_deadline(symbolizer, *job, now_ns);
            symbolizer->jobs.items[kept++] = *job;
        }
    }
    symbolizer->jobs.count = kept;
    start_jobs(symbolizer);
    /* A DSO waits in the queue only while some job runs, or for what nobody waits for. */
    vec_each (job, &symbolizer->jobs)
        if (!(*job)->is_overdue)
            return true;
    return false;
}

/* Files that the cache lacked are asked for again, once the servers may be. */
static void set_downloads(struct symbolizer *symbolizer, bool downloads)
{
    bool is_turned_on = downloads && !symbolizer->downloads;

    symbolizer->downloads = downloads;
    debuginfod_allow_downloads(downloads);
    map_each (entry, &symbolizer->dsos->by_key) {
        struct dso *dso = entry->pointer;

        if (is_turned_on && entry->key == dso->first_key && dso->symbols &&
            dso->symbols->has_fetched && dso->symbols->fetched_fd < 0)
            vec_push(&symbolizer->fetches, dso_hold(dso));
    }
}

void symbolizer_request(struct symbolizer *symbolizer, const struct collect_request *request)
{
    bool is_switched = request->source_lines != symbolizer->wants_lines;

    symbolizer->wants_lines = request->source_lines;
    symbolizer->spares_kernel = request->spares_kernel_names;
    set_downloads(symbolizer, request->downloads_debug_files);
    map_each (entry, &symbolizer->dsos->by_key) {
        struct dso *dso = entry->pointer;

        if (!is_switched || entry->key != dso->first_key || !dso->symbols)
            continue;
        if (symbolizer->wants_lines)
            redo(symbolizer, dso);
        else
            file_names_fini(&dso->symbols->tables.file);
    }
    if (request->annotate_file_key != symbolizer->annotate.file_key ||
        request->annotate_start != symbolizer->annotate.start ||
        request->annotate_size != symbolizer->annotate.size) {
        symbolizer->annotate = (struct annotated_function){
            request->annotate_file_key, request->annotate_start, request->annotate_size};
        symbolizer->is_annotation_due = request->annotate_file_key != 0;
        vec_each (job, &symbolizer->jobs)
            if ((*job)->kind == JOB_ANNOTATE)
                atomic_store(&(*job)->is_cancelled, true);
    }
    start_jobs(symbolizer);
}
