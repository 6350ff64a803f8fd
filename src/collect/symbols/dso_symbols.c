#include "collect/symbols/dso_symbols.h"

#include "base/clock.h"
#include "base/hash.h"

#include <inttypes.h>

#define NAMED_LIMIT (1 << 17)

/* How long before a perf.data file was written a process in it may last have compiled code. */
#define RECORDED_MAP_AGE_NS (86400 * NS_PER_S)

/* Lets go of all that can be loaded again. */
static void naming_unload(struct naming *naming)
{
    tables_fini(&naming->tables);
    naming->polls_left = 0;
    naming->has_fetched &= naming->fetched_fd < 0;
    fd_close(&naming->fetched_fd);
}

static void naming_free(struct naming *naming)
{
    naming_unload(naming);
    vec_free(&naming->waiting);
    map_fini(&naming->named);
    free(naming);
}

struct naming *naming_of(struct image *image)
{
    if (!image->naming) {
        image->naming = xmemdup(&(struct naming){.fetched_fd = -1}, sizeof(struct naming));
        image->unload_symbols = naming_unload;
        image->free_symbols = naming_free;
    }
    return image->naming;
}

void naming_redo(struct naming *naming)
{
    map_each (entry, &naming->named)
        vec_push(&naming->waiting, (struct unnamed_frame){entry->value, entry->key});
}

struct job *naming_job(struct image *image, enum job_kind kind)
{
    struct job *job = xcalloc(1, sizeof *job);

    job->kind = kind;
    job->image = image_hold(image);
    job->binary = binary_copy(&image->binary);
    job->fetched_fd = fd_copy(naming_of(image)->fetched_fd);
    return job;
}

static struct jit_source jit_source_of(const struct images *images, const struct image *image)
{
    uint64_t written_ns = images->offline.time.written_ns;
    const char *kernel = images_expected(images, KERNEL_RECORDED_PATH);
    uint64_t since_ns = !images->offline.is_on                 ? image->jit.since_ns
                        : kernel && !kernel_is_running(kernel) ? UINT64_MAX /* another machine's */
                                                               : written_ns - RECORDED_MAP_AGE_NS;

    return (struct jit_source){
        .pid = image->jit.pid,
        .since_ns = since_ns,
        .until_ns = written_ns,
        .dump_path = xstrdup(image->jit.dump_path),
        .program = xstrdup(image->jit.program),
    };
}

static struct kernel_identity kernel_identity_of(const struct images *images)
{
    return (struct kernel_identity){
        .file_key = images->kernel->file.key,
        .is_recorded = images->offline.is_on,
        .build_id = xstrdup(images_expected(images, KERNEL_RECORDED_PATH)),
        .anchor_name = xstrdup(images->offline.anchor_name),
        .anchor_address = images->offline.anchor_address,
    };
}

static int by_place(const void *a, const void *b)
{
    const struct unnamed_frame *first = a;
    const struct unnamed_frame *second = b;

    return first->file_key != second->file_key ? COMPARE(first->file_key, second->file_key)
                                               : COMPARE(first->offset, second->offset);
}

struct job *naming_names_job(struct images *images, struct image *image, bool wants_lines)
{
    struct naming *naming = naming_of(image);
    struct job *job = naming_job(image, image->kind == IMAGE_FILE  ? JOB_FILE_NAMES
                                        : image->kind == IMAGE_JIT ? JOB_JIT_NAMES
                                                                   : JOB_KERNEL_NAMES);

    if (job->kind == JOB_JIT_NAMES)
        job->jit = jit_source_of(images, image);
    if (job->kind == JOB_KERNEL_NAMES)
        job->kernel = kernel_identity_of(images);
    job->lock_key = image->lock_file.key;
    job->wants_lines = wants_lines;
    if (naming->are_tables_stale)
        tables_fini(&naming->tables);
    naming->are_tables_stale = false;
    job->tables = naming->tables;
    vec_copy(&job->questions.frames, &naming->waiting);
    vec_sort(&job->questions.frames, by_place);
    vec_free(&naming->waiting);
    naming->stood_in = 0;
    naming->tables = (struct tables){0};
    naming->job = job;
    return job;
}

void naming_stand_in(struct images *images, struct builder *builder, struct unnamed_frame frame)
{
    const struct image *image = images_find(images, frame.file_key);
    const char *file = image ? basename(image->file.path) : JIT_PATH;
    struct frame_name name = {
        .file_key = frame.file_key, .offset = frame.offset, .lacks_symbol = true};

    if (image && image->naming && map_get(&image->naming->named, frame.offset) == frame.file_key)
        return;
    if (!image || image->kind != IMAGE_FILE)
        name.function = xstrdup(file);
    else if (frame.file_key == image->lock_file.key)
        name.function = xasprintf("[lock %s+0x%" PRIx64 "]", file, frame.offset);
    else
        name.function = xasprintf("%s+0x%" PRIx64, file, frame.offset);
    vec_push(&builder->update->names, name);
}

void naming_advise(struct image *image, struct builder *builder, const char *text)
{
    struct naming *naming = naming_of(image);
    uint64_t hash = text ? hash_pair(hash_text(text), image->file.key + builder->epoch) : 0;

    if (hash != naming->advice_hash)
        vec_push(&builder->update->advice, (struct file_advice){image->file.key, xstrdup(text)});
    naming->advice_hash = hash;
}

void naming_take(struct images *images, struct builder *builder, struct job *job)
{
    struct image *image = job->image;
    struct naming *naming = image->naming;
    const struct answers *answers = &job->answers;

    vec_each (name, &answers->names) {
        if (!name->function) {
            naming_stand_in(images, builder, (struct unnamed_frame){name->file_key, name->offset});
            continue;
        }
        vec_push(&builder->update->names, *name);
        if (image->kind == IMAGE_FILE && naming->named.count < NAMED_LIMIT)
            map_insert(&naming->named, name->offset)->value = name->file_key;
    }
    job->answers.names.count = 0;
    naming->tables = job->tables;
    job->tables = (struct tables){0};
    naming->job = NULL;
    naming->used_ns = monotonic_ns();
    if (!answers->may_improve || images->offline.is_on)
        naming->polls_left = 0;
    if (answers->advice || image->kind == IMAGE_JIT)
        naming_advise(image, builder, answers->advice);
    if (image->kind == IMAGE_KERNEL) {
        builder_notice(builder, NOTICE_KERNEL_SYMBOLS, answers->advice);
        kernel_names_core(naming->tables.kernel, &images->modules.core_start,
                          &images->modules.core_end);
    }
}
