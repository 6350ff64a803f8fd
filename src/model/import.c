#include "model/import.h"

#include "base/cpu_set.h"
#include "model/deep_stacks.h"

#define OUT_OF_ORDER "a definition out of order"
#define TOO_DEEP "a stack deeper than 4096 frames"

struct import_job {
    struct importer *importer;
    struct catalog *catalog;
    const char *fault; /* the first thing found wrong */
};

static void check(struct import_job *job, bool holds, const char *fault)
{
    if (!holds && !job->fault)
        job->fault = fault;
}

static uint32_t translate(void *context, enum id_kind kind, uint32_t id)
{
    struct import_job *job = context;

    if (id >= 1 && id <= job->importer->ids[kind].count)
        return job->importer->ids[kind].items[id - 1];
    check(job, false, "a reference to something that was never defined");
    return 0;
}

static uint32_t translate_optional(struct import_job *job, enum id_kind kind, uint32_t id)
{
    return id ? translate(job, kind, id) : 0;
}

static void bind(struct import_job *job, enum id_kind kind, uint32_t id, uint32_t own_id)
{
    size_t count = job->importer->ids[kind].count;

    if (id == count + 1)
        vec_push(&job->importer->ids[kind], own_id);
    else if (id >= 1 && id <= count)
        job->importer->ids[kind].items[id - 1] = own_id;
    else
        check(job, false, OUT_OF_ORDER);
}

static void define_tasks(struct import_job *job, const struct update *update)
{
    struct catalog *catalog = job->catalog;

    vec_each (counter, &update->counters) {
        bind(job, ID_COUNTER, counter->id, catalog_add_counter(catalog, counter));
        check(job, catalog->counters.count <= COUNTER_LIMIT + 1, "more than 255 different events");
    }
    vec_each (cgroup, &update->cgroups)
        bind(job, ID_CGROUP, cgroup->id, catalog_add_cgroup(catalog, cgroup));
    vec_each (process, &update->processes)
        bind(job, ID_PROCESS, process->id, catalog_add_process(catalog, process));
    vec_each (given, &update->threads) {
        struct thread thread = *given;

        thread.process = translate(job, ID_PROCESS, thread.process);
        thread.cgroup = translate_optional(job, ID_CGROUP, thread.cgroup);
        check(job, (unsigned)thread.kind < THREAD_KIND_COUNT, "an unknown kind of thread");
        if (!job->fault)
            bind(job, ID_THREAD, thread.id, catalog_add_thread(catalog, &thread));
    }
}

static void define_code(struct import_job *job, const struct update *update)
{
    struct catalog *catalog = job->catalog;

    vec_each (file, &update->files) {
        check(job, (unsigned)file->kind < FILE_KIND_COUNT, "an unknown kind of file");
        if (!job->fault)
            bind(job, ID_FILE, file->id, catalog_add_file(catalog, file));
    }
    vec_each (frame, &update->frames) {
        uint32_t file = translate(job, ID_FILE, frame->file);

        if (!job->fault)
            bind(job, ID_FRAME, frame->id, catalog_add_frame(catalog, file, frame->offset));
    }
    vec_each (stack, &update->stacks) {
        uint32_t parent = translate_optional(job, ID_STACK, stack->parent);
        uint32_t frame = translate(job, ID_FRAME, stack->frame);

        check(job, catalog->stacks.items[parent].depth < STACK_DEPTH_LIMIT, TOO_DEEP);
        check(job, stack->id >= 1 && stack->id <= job->importer->ids[ID_STACK].count + 1,
              OUT_OF_ORDER);
        if (!job->fault)
            bind(job, ID_STACK, stack->id,
                 deep_stacks_defer(job->importer, catalog, stack)
                     ? 0
                     : catalog_add_stack(catalog, parent, frame));
    }
    vec_each (name, &update->names)
        catalog_name_frame(catalog, name);
    vec_each (advice, &update->advice)
        catalog_advise(catalog, advice);
}

static bool is_cpu(int cpu)
{
    return cpu >= 0 && cpu < CPU_LIMIT;
}

static void check_interval(struct import_job *job, const struct interval *interval)
{
    int64_t accounting = interval->health[HEALTH_ACCOUNTING];

    check(job, interval->start_ns < interval->end_ns && interval->end_ns <= INT64_MAX,
          "an interval that does not end after it starts");
    check(job, accounting == MISSING || (accounting >= 0 && accounting <= ACCOUNTING_PROC),
          "an unknown kind of accounting");
    for (enum entity entity = 0; entity < ENTITY_TABLE_COUNT; entity++) {
        const struct table *table = &interval->tables[entity];
        size_t width = entity_has_readings(entity) ? interval->counters.count : 0;

        check(job, table->readings.count == table->rows.count * width,
              "readings that do not match their rows");
        vec_each (row, &table->rows)
            check(job, is_cpu(row->cpu) || (row->cpu == CPU_UNKNOWN && entity != ENTITY_CPU),
                  "a row on an impossible CPU");
    }
    vec_each (sample, &interval->samples)
        check(job,
              sample->layer < LAYER_COUNT && (sample->cpu == CPU_UNKNOWN || is_cpu(sample->cpu)),
              "an impossible sample");
    vec_each (sample_time, &interval->sample_times)
        check(job, sample_time->sample < interval->samples.count, "a moment without its sample");
    vec_each (slice, &interval->slices)
        check(job,
              slice->start_ns <= slice->end_ns && is_cpu(slice->cpu) && slice->end <= SLICE_LOST,
              "an impossible slice");
}

void interval_visit_ids(struct interval *interval,
                        uint32_t (*visit)(void *context, enum id_kind kind, uint32_t id),
                        void *context)
{
    static const enum id_kind row_kinds[ENTITY_TABLE_COUNT] = {
        [ENTITY_THREAD] = ID_THREAD,
        [ENTITY_PROCESS] = ID_PROCESS,
        [ENTITY_CGROUP] = ID_CGROUP,
    };

    if (interval->sampled_counter)
        interval->sampled_counter = visit(context, ID_COUNTER, interval->sampled_counter);
    vec_each (counter, &interval->counters)
        *counter = visit(context, ID_COUNTER, *counter);
    for (enum entity entity = ENTITY_THREAD; entity < ENTITY_TABLE_COUNT; entity++)
        vec_each (row, &interval->tables[entity].rows)
            row->id = visit(context, row_kinds[entity], row->id);
    vec_each (sample, &interval->samples) {
        sample->thread = visit(context, ID_THREAD, sample->thread);
        sample->stack = visit(context, ID_STACK, sample->stack);
        if (sample->counter)
            sample->counter = (uint8_t)visit(context, ID_COUNTER, sample->counter);
    }
    vec_each (slice, &interval->slices)
        if (slice->thread)
            slice->thread = visit(context, ID_THREAD, slice->thread);
}

static void translate_stacks(struct import_job *job, struct interval *interval)
{
    vec_each (sample, &interval->samples) {
        uint32_t stack = translate(job, ID_STACK, sample->stack);

        if (!stack && !job->fault)
            stack = deep_stacks_resolve(job->importer, job->catalog, sample, interval->health);
        check(job, stack != 0, TOO_DEEP);
        sample->stack = stack;
    }
}

static uint32_t translate_but_stacks(void *context, enum id_kind kind, uint32_t id)
{
    return kind == ID_STACK ? id : translate(context, kind, id);
}

const char *importer_apply(struct importer *importer, struct catalog *catalog,
                           struct update *update)
{
    struct import_job job = {.importer = importer, .catalog = catalog};

    if (update->resets_ids)
        importer_fini(importer);
    define_tasks(&job, update);
    define_code(&job, update);
    if (update->interval) {
        check_interval(&job, update->interval);
        interval_visit_ids(update->interval, translate_but_stacks, &job);
        translate_stacks(&job, update->interval);
    }
    return job.fault;
}

void importer_fini(struct importer *importer)
{
    for (int kind = 0; kind < ID_KIND_COUNT; kind++)
        vec_free(&importer->ids[kind]);
    vec_free(&importer->waiting);
}
