#include "model/export.h"

#include "model/model.h"

struct export_job {
    struct exporter *exporter;
    const struct catalog *catalog;
    struct update *update;
};

static uint32_t reader_id(void *context, enum id_kind kind, uint32_t id);

static uint32_t next_id(struct export_job *job, enum id_kind kind)
{
    return ++job->exporter->counts[kind];
}

static uint32_t define_counter(struct export_job *job, uint32_t id)
{
    const struct counter *counter = &job->catalog->counters.items[id];

    vec_push(&job->update->counters,
             (struct counter){next_id(job, ID_COUNTER), counter->is_time, xstrdup(counter->name)});
    return vec_last(&job->update->counters)->id;
}

static uint32_t define_cgroup(struct export_job *job, uint32_t id)
{
    const struct cgroup *cgroup = &job->catalog->cgroups.items[id];

    vec_push(&job->update->cgroups, (struct cgroup){next_id(job, ID_CGROUP), xstrdup(cgroup->path),
                                                    xstrdup(cgroup->label)});
    return vec_last(&job->update->cgroups)->id;
}

/* Defines the process and its ancestors, or defines them again where they have changed. */
static void refresh_process(struct export_job *job, uint32_t id)
{
    struct exporter *exporter = job->exporter;

    for (int depth = 0; id && depth < TREE_DEPTH_LIMIT; depth++) {
        struct process process = job->catalog->processes.items[id];
        uint32_t *known = &exporter->ids[ID_PROCESS].items[id];

        if (exporter->process_revisions.items[id] == process.revision)
            return;
        exporter->process_revisions.items[id] = process.revision;
        if (!*known)
            *known = next_id(job, ID_PROCESS);
        process.id = *known;
        process.name = xstrdup(process.name);
        process.user = xstrdup(process.user);
        if (exporter->omits_args)
            process.args_size = 0;
        process.args = process.args_size ? xmemdup(process.args, process.args_size) : NULL;
        vec_push(&job->update->processes, process);
        id = catalog_parent(job->catalog, id);
    }
}

static uint32_t define_thread(struct export_job *job, uint32_t id)
{
    struct thread thread = job->catalog->threads.items[id];

    thread.process = reader_id(job, ID_PROCESS, thread.process);
    thread.cgroup = reader_id(job, ID_CGROUP, thread.cgroup);
    thread.comm = xstrdup(thread.comm);
    thread.id = next_id(job, ID_THREAD);
    vec_push(&job->update->threads, thread);
    return thread.id;
}

static uint32_t define_file(struct export_job *job, uint32_t id)
{
    const struct catalog_file *kept = &job->catalog->files.items[id];
    struct file file = kept->file;

    file.id = next_id(job, ID_FILE);
    file.path = xstrdup(file.path);
    file.build_id = xstrdup(file.build_id);
    vec_push(&job->update->files, file);
    if (kept->advice)
        vec_push(&job->update->advice, (struct file_advice){file.key, xstrdup(kept->advice)});
    return file.id;
}

struct frame_name frame_name_of(const struct catalog *catalog, const struct catalog_frame *frame)
{
    const struct function *function = &catalog->functions.items[frame->function];

    return (struct frame_name){
        .file_key = catalog->files.items[frame->file].file.key,
        .offset = frame->offset,
        .start = frame->start,
        .size = frame->size,
        .function = xstrdup(function->name),
        .source = xstrdup(frame->source),
        .line = frame->line,
        .lacks_symbol = function->lacks_symbol,
    };
}

static uint32_t define_frame(struct export_job *job, uint32_t id)
{
    const struct catalog_frame *kept = &job->catalog->frames.items[id];
    struct frame frame = {.file = reader_id(job, ID_FILE, kept->file), .offset = kept->offset};

    frame.id = next_id(job, ID_FRAME);
    vec_push(&job->update->frames, frame);
    if (!job->catalog->functions.items[kept->function].is_pending)
        vec_push(&job->update->names, frame_name_of(job->catalog, kept));
    return frame.id;
}

static uint32_t define_stack(struct export_job *job, uint32_t id)
{
    const struct catalog_stack *kept = &job->catalog->stacks.items[id];
    struct stack stack = {.parent = reader_id(job, ID_STACK, kept->parent)};

    stack.frame = reader_id(job, ID_FRAME, kept->frame);
    stack.id = next_id(job, ID_STACK);
    vec_push(&job->update->stacks, stack);
    return stack.id;
}

static uint32_t reader_id(void *context, enum id_kind kind, uint32_t id)
{
    static uint32_t (*const define[ID_KIND_COUNT])(struct export_job *, uint32_t) = {
        [ID_COUNTER] = define_counter, [ID_CGROUP] = define_cgroup, [ID_THREAD] = define_thread,
        [ID_FILE] = define_file,       [ID_FRAME] = define_frame,   [ID_STACK] = define_stack,
    };
    struct export_job *job = context;
    uint32_t *known = &job->exporter->ids[kind].items[id];

    if (!id)
        return 0;
    if (kind == ID_PROCESS)
        refresh_process(job, id);
    else if (!*known)
        *known = define[kind](job, id);
    else if (kind == ID_THREAD)
        refresh_process(job, job->catalog->threads.items[id].process);
    return *known;
}

static void make_room(struct exporter *exporter, const struct catalog *catalog)
{
    const size_t counts[ID_KIND_COUNT] = {
        [ID_COUNTER] = catalog->counters.count,  [ID_CGROUP] = catalog->cgroups.count,
        [ID_PROCESS] = catalog->processes.count, [ID_THREAD] = catalog->threads.count,
        [ID_FILE] = catalog->files.count,        [ID_FRAME] = catalog->frames.count,
        [ID_STACK] = catalog->stacks.count,
    };

    for (int kind = 0; kind < ID_KIND_COUNT; kind++)
        vec_resize(&exporter->ids[kind], counts[kind]);
    vec_resize(&exporter->process_revisions, counts[ID_PROCESS]);
}

uint32_t exporter_id(struct exporter *exporter, const struct catalog *catalog,
                     struct update *update, enum id_kind kind, uint32_t id)
{
    if (id >= exporter->ids[kind].count)
        make_room(exporter, catalog);
    return reader_id(&(struct export_job){exporter, catalog, update}, kind, id);
}

struct update *exporter_update(struct exporter *exporter, const struct model *model,
                               const struct interval *interval)
{
    struct export_job job = {exporter, &model->catalog, update_new()};

    if (!exporter->has_begun || exporter->catalog_epoch != model->catalog_epoch ||
        exporter->catalog_renames != model->catalog.renames) {
        exporter_fini(exporter);
        exporter->has_begun = true;
        exporter->catalog_epoch = model->catalog_epoch;
        exporter->catalog_renames = model->catalog.renames;
        job.update->resets_ids = true;
    }
    make_room(exporter, &model->catalog);
    job.update->interval = interval_copy(interval);
    interval_visit_ids(job.update->interval, reader_id, &job);
    return job.update;
}

void exporter_fini(struct exporter *exporter)
{
    for (int kind = 0; kind < ID_KIND_COUNT; kind++)
        vec_free(&exporter->ids[kind]);
    vec_free(&exporter->process_revisions);
    *exporter = (struct exporter){.omits_args = exporter->omits_args};
}
