#include "collect/symbols/dso_symbols.h"

#include "base/clock.h"
#include "base/hash.h"
#include "collect/dso/system.h"

#include <inttypes.h>

#define NAMED_LIMIT (1 << 17)

/* How long before a perf.data file was written a process in it may last have compiled code. */
#define RECORDED_MAP_AGE_NS (86400 * NS_PER_S)

/* Lets go of all that can be loaded again. */
static void dso_symbols_unload(struct dso_symbols *symbols)
{
    tables_fini(&symbols->tables);
    symbols->polls_left = 0;
    symbols->has_fetched &= symbols->fetched_fd < 0;
    fd_close(&symbols->fetched_fd);
}

static void dso_symbols_free(struct dso_symbols *symbols)
{
    dso_symbols_unload(symbols);
    vec_free(&symbols->waiting);
    map_fini(&symbols->named);
    free(symbols);
}

struct dso_symbols *dso_symbols_of(struct dso *dso)
{
    if (!dso->symbols) {
        dso->symbols = xmemdup(&(struct dso_symbols){.fetched_fd = -1}, sizeof(struct dso_symbols));
        dso->unload_symbols = dso_symbols_unload;
        dso->free_symbols = dso_symbols_free;
    }
    return dso->symbols;
}

struct symbol_job *dso_job(struct dso *dso, enum job_kind kind)
{
    struct symbol_job *job = xcalloc(1, sizeof *job);

    job->kind = kind;
    job->dso = dso_hold(dso);
    job->binary = binary_copy(&dso->binary);
    job->fetched_fd = fd_copy(dso_symbols_of(dso)->fetched_fd);
    return job;
}

static struct jit_source jit_source_of(const struct dsos *dsos, const struct dso *dso)
{
    uint64_t written_ns = dsos->recorded.time.written_ns;
    const char *kernel = dsos_expected(dsos, KERNEL_RECORDED_PATH);
    uint64_t since_ns = !dsos->system->is_recorded             ? dso->jit.since_ns
                        : kernel && !kernel_is_running(kernel) ? UINT64_MAX /* another machine's */
                                                               : written_ns - RECORDED_MAP_AGE_NS;

    return (struct jit_source){
        .pid = dso->jit.pid,
        .since_ns = since_ns,
        .until_ns = written_ns,
        .dump_path = xstrdup(dso->jit.dump_path),
        .program = xstrdup(dso->jit.program),
    };
}

static int by_place(const void *a, const void *b)
{
    const struct unnamed_frame *first = a;
    const struct unnamed_frame *second = b;

    return first->file_key != second->file_key ? COMPARE(first->file_key, second->file_key)
                                               : COMPARE(first->offset, second->offset);
}

struct symbol_job *dso_names_job(struct dsos *dsos, struct dso *dso, bool wants_lines)
{
    struct dso_symbols *symbols = dso_symbols_of(dso);
    struct symbol_job *job = dso_job(dso, dso->kind == DSO_FILE  ? JOB_FILE_NAMES
                                          : dso->kind == DSO_JIT ? JOB_JIT_NAMES
                                                                 : JOB_KERNEL_NAMES);

    if (job->kind == JOB_JIT_NAMES)
        job->jit = jit_source_of(dsos, dso);
    if (job->kind == JOB_KERNEL_NAMES)
        job->kernel = (struct kernel_identity){
            .file_key = dsos->kernel->file.key,
            .is_recorded = dsos->system->is_recorded,
            .build_id = xstrdup(dsos_expected(dsos, KERNEL_RECORDED_PATH)),
            .anchor_name = xstrdup(dsos->recorded.anchor_name),
            .anchor_address = dsos->recorded.anchor_address,
            .may_be_of_this_boot = dsos->recorded.may_be_of_this_boot,
        };
    job->lock_key = dso->lock_file.key;
    job->wants_lines = wants_lines;
    if (symbols->are_tables_stale)
        tables_fini(&symbols->tables);
    symbols->are_tables_stale = false;
    job->tables = symbols->tables;
    vec_copy(&job->questions.frames, &symbols->waiting);
    vec_sort(&job->questions.frames, by_place);
    vec_free(&symbols->waiting);
    symbols->stood_in = 0;
    symbols->tables = (struct tables){0};
    symbols->job = job;
    return job;
}

void dso_symbols_stand_in(struct dsos *dsos, struct builder *builder, struct unnamed_frame frame)
{
    const struct dso *dso = dsos_find(dsos, frame.file_key);
    const char *file = dso ? basename(dso->file.path) : JIT_PATH;
    struct frame_name name = {
        .file_key = frame.file_key, .offset = frame.offset, .lacks_symbol = true};

    if (dso && dso->symbols && map_get(&dso->symbols->named, frame.offset) == frame.file_key)
        return;
    if (!dso || dso->kind != DSO_FILE)
        name.function = xstrdup(file);
    else if (frame.file_key == dso->lock_file.key)
        name.function = xasprintf("[lock %s+0x%" PRIx64 "]", file, frame.offset);
    else
        name.function = xasprintf("%s+0x%" PRIx64, file, frame.offset);
    vec_push(&builder->update->names, name);
}

void dso_symbols_advise(struct dso *dso, struct builder *builder, const char *text)
{
    struct dso_symbols *symbols = dso_symbols_of(dso);
    uint64_t hash = text ? hash_pair(hash_text(text), dso->file.key + builder->epoch) : 0;

    if (hash != symbols->advice_hash)
        vec_push(&builder->update->advice, (struct file_advice){dso->file.key, xstrdup(text)});
    symbols->advice_hash = hash;
}

void dso_symbols_take(struct dsos *dsos, struct builder *builder, struct symbol_job *job)
{
    struct dso *dso = job->dso;
    struct dso_symbols *symbols = dso->symbols;
    const struct answers *answers = &job->answers;

    vec_each (name, &answers->names) {
        if (!name->function) {
            dso_symbols_stand_in(dsos, builder,
                                 (struct unnamed_frame){name->file_key, name->offset});
            continue;
        }
        vec_push(&builder->update->names, *name);
        if (dso->kind == DSO_FILE && symbols->named.count < NAMED_LIMIT)
            map_insert(&symbols->named, name->offset)->value = name->file_key;
    }
    job->answers.names.count = 0;
    symbols->tables = job->tables;
    job->tables = (struct tables){0};
    symbols->job = NULL;
    symbols->used_ns = monotonic_ns();
    if (!answers->may_improve || dsos->system->is_recorded)
        symbols->polls_left = 0;
    if (answers->advice || dso->kind == DSO_JIT)
        dso_symbols_advise(dso, builder, answers->advice);
    if (dso->kind == DSO_KERNEL) {
        builder_notice(builder, NOTICE_KERNEL_SYMBOLS, answers->advice);
        kernel_names_core(symbols->tables.kernel, &dsos->modules.core_start,
                          &dsos->modules.core_end);
    }
}
