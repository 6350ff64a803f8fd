#include "collect/symbols/symbolizer.h"

#include "base/clock.h"
#include "collect/dso/debuginfod.h"
#include "collect/symbols/annotate/annotate.h"
#include "collect/symbols/dso_symbols.h"

#include <sys/eventfd.h>

/* A job that has run for SLOW_NS gives its turn to another, up to JOB_LIMIT in all. */
#define TURNS 3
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

struct namer {
    struct images *images;
    struct builder *builder;
    int wake_fd;
    VEC(struct image *) queue;   /* each is held, and needs a job for names */
    VEC(struct image *) fetches; /* each is held, and needs its debug file */
    VEC(struct job *) jobs;
    struct crew crew;
    bool wants_lines;
    bool spares_kernel;
    struct {
        uint64_t file_key;
        uint64_t start;
        uint64_t size;
        bool is_due;
    } annotate;
};

struct namer *namer_new(struct images *images, struct builder *builder)
{
    struct namer namer = {images, builder, .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

    return xmemdup(&namer, sizeof namer);
}

void namer_free(struct namer *namer)
{
    uint64_t deadline_ns = clock_ns(CLOCK_REALTIME) + STOP_WAIT_NS;
    bool has_all_stopped = true;

    vec_each (job, &namer->jobs) {
        if (job_stop(*job, deadline_ns))
            job_free(*job);
        else
            has_all_stopped = false;
    }
    if (has_all_stopped)
        fd_close(&namer->wake_fd);
    crew_fini(&namer->crew);
    vec_free(&namer->jobs);
    vec_free(&namer->queue);
    vec_free(&namer->fetches);
    free(namer);
}

int namer_fd(const struct namer *namer)
{
    return namer->wake_fd;
}

static void enqueue(struct namer *namer, struct image *image)
{
    if (!naming_of(image)->is_queued)
        vec_push(&namer->queue, image_hold(image));
    image->naming->is_queued = true;
}

static void take_unnamed(struct namer *namer)
{
    vec_each (frame, &namer->builder->unnamed) {
        struct image *image = images_find(namer->images, frame->file_key);

        if (!image) {
            naming_stand_in(namer->images, namer->builder, *frame);
            continue;
        }
        if (image->kind == IMAGE_MODULE)
            image = namer->images->kernel;
        enqueue(namer, image);
        vec_push(&image->naming->waiting, *frame);
        if (image->kind == IMAGE_KERNEL)
            image->naming->polls_left = LATE_POLLS;
    }
    namer->builder->unnamed.count = 0;
}

static void start(struct namer *namer, struct job *job)
{
    vec_push(&namer->jobs, job);
    job_start(job, &namer->crew, namer->wake_fd);
}

static size_t count_jobs(const struct namer *namer, enum job_kind kind)
{
    size_t count = 0;

    vec_each (job, &namer->jobs)
        count += (*job)->kind == kind;
    return count;
}

static bool has_turn(const struct namer *namer, uint64_t now_ns)
{
    size_t taken = 0;

    vec_each (job, &namer->jobs)
        taken += (*job)->kind != JOB_FETCH && (*job)->started_ns + SLOW_NS > now_ns;
    return taken < TURNS && namer->jobs.count < JOB_LIMIT;
}

static void stand_in_for_waiting(struct namer *namer, struct naming *naming)
{
    while (naming->stood_in < naming->waiting.count)
        naming_stand_in(namer->images, namer->builder, naming->waiting.items[naming->stood_in++]);
}

/* False if the image has to wait. */
static bool serve(struct namer *namer, struct image *image, uint64_t now_ns)
{
    struct naming *naming = image->naming;

    if (image->kind == IMAGE_KERNEL && namer->spares_kernel)
        return false;
    if (naming->job || !has_turn(namer, now_ns)) {
        if (naming->job ? naming->job->is_overdue : namer->jobs.count >= JOB_LIMIT)
            stand_in_for_waiting(namer, naming);
        return false;
    }
    image_reopen(image);
    if (image->problem) {
        stand_in_for_waiting(namer, naming);
        vec_free(&naming->waiting);
        naming->stood_in = 0;
        naming_advise(image, namer->builder, image->problem);
    } else {
        start(namer, naming_names_job(namer->images, image, namer->wants_lines));
    }
    return true;
}

static const char *why_no_code(const struct image *image)
{
    if (!image)
        return "Its code is in no file that is still known.";
    if (image->kind == IMAGE_JIT)
        return "Code that a runtime compiles is in no file, so it cannot be shown.";
    return image->kind == IMAGE_FILE ? image->problem : "The kernel's code cannot be shown.";
}

static void publish(struct namer *namer, struct annotation *annotation)
{
    annotation_free(namer->builder->update->annotation);
    namer->builder->update->annotation = annotation;
}

static void start_annotation(struct namer *namer)
{
    struct image *image = images_find(namer->images, namer->annotate.file_key);

    namer->annotate.is_due = false;
    if (image)
        image_reopen(image);

    const char *problem = why_no_code(image);

    if (problem) {
        publish(namer,
                annotation_of_problem(namer->annotate.file_key, namer->annotate.start, problem));
        eventfd_write(namer->wake_fd, 1);
        return;
    }

    struct job *job = naming_job(image, JOB_ANNOTATE);

    job->function.file_key = namer->annotate.file_key;
    job->function.start = namer->annotate.start;
    job->function.size = namer->annotate.size;
    start(namer, job);
}

static void start_jobs(struct namer *namer)
{
    uint64_t now_ns = monotonic_ns();
    size_t kept = 0;

    vec_each (image, &namer->queue) {
        if (serve(namer, *image, now_ns)) {
            (*image)->naming->is_queued = false;
            image_release(namer->images, *image);
        } else {
            namer->queue.items[kept++] = *image;
        }
    }
    namer->queue.count = kept;
    while (namer->fetches.count && count_jobs(namer, JOB_FETCH) < FETCH_LIMIT) {
        struct image *image = namer->fetches.items[--namer->fetches.count];

        start(namer, naming_job(image, JOB_FETCH));
        image_release(namer->images, image);
    }
    /* capstone sets itself up on first use, without a lock. */
    if (namer->annotate.is_due && !count_jobs(namer, JOB_ANNOTATE))
        start_annotation(namer);
}

/* Looks for late names, and unloads the tables of files that have had no new frame for long. */
static void tend(struct namer *namer, struct image *image, uint64_t now_ns)
{
    struct naming *naming = image->naming;

    if (image->kind == IMAGE_JIT && image->jit.was_sampled) {
        image->jit.was_sampled = false;
        naming->polls_left = LATE_POLLS;
    }
    if (naming->polls_left) {
        naming->polls_left--;
        enqueue(namer, image);
    } else if (image->kind == IMAGE_FILE && now_ns > naming->used_ns + TABLES_KEPT_NS) {
        tables_fini(&naming->tables);
    }
}

void namer_submit(struct namer *namer)
{
    uint64_t now_ns = monotonic_ns();

    take_unnamed(namer);
    map_each (entry, &namer->images->by_key) {
        struct image *image = entry->pointer;

        if (entry->key == image->first_key && image->naming)
            tend(namer, image, now_ns);
    }
    start_jobs(namer);
}

static void redo(struct namer *namer, struct image *image)
{
    if (!image->naming || !image->naming->named.count)
        return;
    naming_redo(image->naming);
    enqueue(namer, image);
}

static void take_debug_file(struct namer *namer, struct job *job)
{
    struct naming *naming = job->image->naming;

    fd_close(&naming->fetched_fd);
    naming->fetched_fd = fd_copy(job->fetched_fd);
    naming->are_tables_stale = true;
    redo(namer, job->image);
    namer->annotate.is_due |= namer->annotate.file_key == job->image->file.key;
}

static void finish(struct namer *namer, struct job *job)
{
    struct image *image = job->image;

    if (job->kind == JOB_FETCH) {
        if (job->fetched_fd >= 0)
            take_debug_file(namer, job);
    } else if (job->kind == JOB_ANNOTATE) {
        if (job->function.file_key == namer->annotate.file_key &&
            job->function.start == namer->annotate.start) {
            publish(namer, job->annotation);
            job->annotation = NULL;
        }
    } else {
        naming_take(namer->images, namer->builder, job);
        if (job->kind == JOB_FILE_NAMES && namer->wants_lines && !job->wants_lines)
            redo(namer, image);
    }
    if (job->is_code_replaced) {
        take_unnamed(namer);
        image_renew_key(namer->images, image);
    }
    if (job->wants_debug_file && !image->naming->has_fetched && image->binary.build_id &&
        debuginfod_is_configured()) {
        image->naming->has_fetched = true;
        vec_push(&namer->fetches, image_hold(image));
    }
    image_release(namer->images, image);
    job_free(job);
}

static void check_deadline(struct namer *namer, struct job *job, uint64_t now_ns)
{
    if (job->is_overdue ||
        now_ns < job->started_ns + (job->kind == JOB_FETCH ? FETCH_OVERDUE_NS : OVERDUE_NS))
        return;
    job->is_overdue = true;
    vec_each (frame, &job->questions.frames)
        naming_stand_in(namer->images, namer->builder, *frame);
}

bool namer_collect(struct namer *namer)
{
    uint64_t now_ns = monotonic_ns();
    size_t kept = 0;
    eventfd_t wakes;

    eventfd_read(namer->wake_fd, &wakes);
    vec_each (job, &namer->jobs) {
        if (job_has_ended(*job, &namer->crew)) {
            finish(namer, *job);
        } else {
            check_deadline(namer, *job, now_ns);
            namer->jobs.items[kept++] = *job;
        }
    }
    namer->jobs.count = kept;
    start_jobs(namer);
    /* An image waits in the queue only while some job runs, or is spared and so not awaited. */
    vec_each (job, &namer->jobs)
        if (!(*job)->is_overdue)
            return true;
    return false;
}

void namer_wish(struct namer *namer, const struct wishes *wishes)
{
    bool is_switched = wishes->source_lines != namer->wants_lines;

    namer->wants_lines = wishes->source_lines;
    namer->spares_kernel = wishes->spares_kernel_names;
    map_each (entry, &namer->images->by_key) {
        struct image *image = entry->pointer;

        if (!is_switched || entry->key != image->first_key || !image->naming)
            continue;
        if (namer->wants_lines)
            redo(namer, image);
        else
            file_names_fini(&image->naming->tables.file);
    }
    if (wishes->annotate_file_key != namer->annotate.file_key ||
        wishes->annotate_start != namer->annotate.start ||
        wishes->annotate_size != namer->annotate.size) {
        namer->annotate =
            (typeof(namer->annotate)){wishes->annotate_file_key, wishes->annotate_start,
                                      wishes->annotate_size, wishes->annotate_file_key != 0};
        vec_each (job, &namer->jobs)
            if ((*job)->kind == JOB_ANNOTATE)
                atomic_store(&(*job)->is_cancelled, true);
    }
    start_jobs(namer);
}
