#include "model/catalog.h"

#include "base/hash.h"
#include "base/text.h"

void catalog_init(struct catalog *catalog)
{
    *catalog = (struct catalog){0};
    vec_resize(&catalog->counters, 1);
    vec_resize(&catalog->cgroups, 1);
    vec_resize(&catalog->processes, 1);
    vec_resize(&catalog->threads, 1);
    vec_resize(&catalog->files, 1);
    vec_resize(&catalog->frames, 1);
    vec_resize(&catalog->stacks, 1);
    vec_push(&catalog->functions, (struct function){.name = "", .library = "", .kind = FILE_MARK});
    vec_resize(&catalog->paths, 1);
}

#define EACH_ARRAY(apply)   \
    do {                    \
        apply(counters);    \
        apply(cgroups);     \
        apply(processes);   \
        apply(threads);     \
        apply(files);       \
        apply(frames);      \
        apply(stacks);      \
        apply(functions);   \
        apply(paths);       \
        apply(provisional); \
    } while (0)

void catalog_fini(struct catalog *catalog)
{
    vec_each (process, &catalog->processes)
        free(process->args);
    map_each (entry, &catalog->strings)
        free(entry->pointer);
    for (int kind = 0; kind < ID_KIND_COUNT; kind++)
        numbering_fini(&catalog->ids[kind]);
    numbering_fini(&catalog->function_ids);
    numbering_fini(&catalog->path_ids);
    map_fini(&catalog->strings);
#define FREE(array) vec_free(&catalog->array)
    EACH_ARRAY(FREE);
}

size_t catalog_bytes(const struct catalog *catalog)
{
    size_t bytes = catalog->text_bytes + numbering_bytes(&catalog->function_ids) +
                   numbering_bytes(&catalog->path_ids) + map_bytes(&catalog->strings);

    for (int kind = 0; kind < ID_KIND_COUNT; kind++)
        bytes += numbering_bytes(&catalog->ids[kind]);
#define COUNT(array) bytes += vec_bytes(&catalog->array)
    EACH_ARRAY(COUNT);
    return bytes;
}

/* The catalog's one clean copy of a text. NULL gives NULL. */
static char *intern(struct catalog *catalog, const char *text)
{
    if (!text)
        return NULL;

    struct map_entry *entry = map_insert(&catalog->strings, hash_text(text));

    if (!entry->pointer) {
        entry->pointer = text_clean(text);
        catalog->text_bytes += strlen(text) + 2 * sizeof(void *);
    }
    return entry->pointer;
}

static char *intern_or_empty(struct catalog *catalog, const char *text)
{
    return intern(catalog, text ? text : "");
}

uint32_t catalog_add_counter(struct catalog *catalog, const struct counter *counter)
{
    char *name = intern_or_empty(catalog, counter->name);
    uint32_t id = numbering_claim(&catalog->ids[ID_COUNTER], hash_text(name));

    if (id == catalog->counters.count)
        vec_push(&catalog->counters, (struct counter){id, counter->is_time, name});
    return id;
}

uint32_t catalog_add_cgroup(struct catalog *catalog, const struct cgroup *cgroup)
{
    struct cgroup kept = {
        .path = intern_or_empty(catalog, cgroup->path),
        .label = intern_or_empty(catalog, cgroup->label ? cgroup->label : cgroup->path),
    };

    kept.id = numbering_claim(&catalog->ids[ID_CGROUP], cgroup_key(&kept));
    if (kept.id == catalog->cgroups.count)
        vec_push(&catalog->cgroups, kept);
    return kept.id;
}

static void set_args(struct catalog *catalog, struct process *kept, const struct process *given)
{
    catalog->text_bytes -= kept->args_size;
    free(kept->args);
    kept->args = NULL;
    kept->args_size = 0;
    if (!given->args || !given->args_size)
        return;

    char *args = xcalloc(given->args_size + (size_t)1, 1);
    char *out = args;

    memcpy(args, given->args, given->args_size);
    /* Cleaning never lengthens a text, so it can be done in place. */
    for (char *arg = args; arg < args + given->args_size;) {
        char *clean = text_clean(arg);

        arg += strlen(arg) + 1;
        out = stpcpy(out, clean) + 1;
        free(clean);
    }
    kept->args = args;
    kept->args_size = (uint32_t)(out - args);
    catalog->text_bytes += kept->args_size;
}

uint32_t catalog_add_process(struct catalog *catalog, const struct process *process)
{
    uint32_t id = numbering_claim(&catalog->ids[ID_PROCESS], process->key);

    if (id == catalog->processes.count)
        vec_push(&catalog->processes, (struct process){.id = id, .key = process->key});

    struct process *kept = &catalog->processes.items[id];

    kept->pid = process->pid;
    kept->parent_key = process->parent_key;
    kept->name = intern_or_empty(catalog, process->name);
    kept->user = intern(catalog, process->user);
    kept->revision++;
    set_args(catalog, kept, process);
    return id;
}

uint32_t catalog_add_thread(struct catalog *catalog, const struct thread *thread)
{
    struct thread kept = *thread;

    kept.comm = intern_or_empty(catalog, thread->comm);

    uint64_t key = hash_pair(hash_pair(kept.key, hash_text(kept.comm)), kept.cgroup);

    kept.id = numbering_claim(&catalog->ids[ID_THREAD], key);
    if (kept.id == catalog->threads.count)
        vec_push(&catalog->threads, kept);
    return kept.id;
}

uint32_t catalog_add_file(struct catalog *catalog, const struct file *file)
{
    uint32_t id = numbering_claim(&catalog->ids[ID_FILE], file->key);

    if (id == catalog->files.count) {
        char *path = intern_or_empty(catalog, file->path);
        const char *library = basename(path);
        char *pending = xasprintf("[loading%s%s]", *library ? " " : "", library);
        struct catalog_file kept = {
            .file = {.id = id, .kind = file->kind, .key = file->key, .path = path},
            .library = library,
            .pending_function =
                catalog_add_function(catalog, pending, library,
                                     (struct function){.kind = file->kind, .is_pending = true}),
        };

        vec_push(&catalog->files, kept);
        free(pending);
    }
    if (file->build_id)
        catalog->files.items[id].file.build_id = intern(catalog, file->build_id);
    return id;
}

uint32_t catalog_add_frame(struct catalog *catalog, uint32_t file, uint64_t offset)
{
    uint32_t id = numbering_claim(&catalog->ids[ID_FRAME], hash_pair(file, offset));

    if (id == catalog->frames.count)
        vec_push(&catalog->frames, (struct catalog_frame){
                                       .file = file,
                                       .function = catalog->files.items[file].pending_function,
                                       .offset = offset,
                                   });
    return id;
}

uint32_t catalog_add_stack(struct catalog *catalog, uint32_t parent, uint32_t frame)
{
    uint32_t id = numbering_claim(&catalog->ids[ID_STACK], id_pair(parent, frame));

    if (id == catalog->stacks.count) {
        uint32_t depth = catalog->stacks.items[parent].depth + 1;

        vec_push(&catalog->stacks,
                 (struct catalog_stack){.parent = parent, .frame = frame, .depth = depth});
        catalog->deep_stacks += depth > DEEP_STACK_DEPTH;
    }
    return id;
}

uint32_t catalog_add_function(struct catalog *catalog, const char *name, const char *library,
                              struct function like)
{
    like.name_key = hash_text(name);
    like.library_key = hash_text(library);
    like.key =
        hash_pair(like.name_key, like.library_key + like.kind + (like.is_kernel_step ? 0x100 : 0) +
                                     (like.is_pending ? 0x200 : 0));

    uint32_t id = numbering_claim(&catalog->function_ids, like.key);

    if (id == catalog->functions.count) {
        like.name = intern(catalog, name);
        like.library = intern(catalog, library);
        vec_push(&catalog->functions, like);
    }
    return id;
}

/* Paths are worked out again on demand. */
static void forget_paths(struct catalog *catalog, bool all)
{
    if (all && catalog->paths.count > 1) {
        vec_each (stack, &catalog->stacks)
            stack->path = 0;
        catalog->paths.count = 1;
        numbering_fini(&catalog->path_ids);
    }
    vec_each (stack, &catalog->provisional)
        catalog->stacks.items[*stack].path = 0;
    catalog->provisional.count = 0;
}

void catalog_name_frame(struct catalog *catalog, const struct frame_name *name)
{
    uint32_t file_id = numbering_find(&catalog->ids[ID_FILE], name->file_key);
    uint32_t id = numbering_find(&catalog->ids[ID_FRAME], hash_pair(file_id, name->offset));

    if (!id || !name->function)
        return;

    const struct catalog_file *file = &catalog->files.items[file_id];
    struct catalog_frame *frame = &catalog->frames.items[id];
    uint32_t function = catalog_add_function(
        catalog, intern(catalog, name->function), file->library,
        (struct function){.kind = file->file.kind, .lacks_symbol = name->lacks_symbol});
    bool is_rename = frame->function != file->pending_function && frame->function != function;

    forget_paths(catalog, is_rename);
    catalog->renames += is_rename;
    frame->function = function;
    frame->start = name->start;
    frame->size = name->size > UINT32_MAX ? 0 : (uint32_t)name->size;
    if (name->source) {
        frame->source = intern(catalog, name->source);
        frame->line = name->line;
    }
}

void catalog_advise(struct catalog *catalog, const struct file_advice *advice)
{
    uint32_t id = numbering_find(&catalog->ids[ID_FILE], advice->file_key);

    if (id)
        catalog->files.items[id].advice = intern(catalog, advice->text);
}

uint32_t catalog_find_counter(const struct catalog *catalog, const char *name)
{
    return numbering_find(&catalog->ids[ID_COUNTER], hash_text(name));
}

uint32_t catalog_find_process(const struct catalog *catalog, uint64_t key)
{
    return numbering_find(&catalog->ids[ID_PROCESS], key);
}

uint32_t catalog_find_stack(const struct catalog *catalog, uint32_t parent, uint32_t frame)
{
    return numbering_find(&catalog->ids[ID_STACK], id_pair(parent, frame));
}

uint32_t catalog_find_function(const struct catalog *catalog, uint64_t key)
{
    return numbering_find(&catalog->function_ids, key);
}

uint64_t cgroup_key(const struct cgroup *cgroup)
{
    return cgroup->path ? hash_text(cgroup->path) : NO_CGROUP_KEY;
}

char *process_command_line(const struct process *process)
{
    if (!process->args)
        return xstrdup(process->name ? process->name : "");

    char *line = xmemdup(process->args, process->args_size);

    for (uint32_t i = 0; i + 1 < process->args_size; i++)
        if (!line[i])
            line[i] = ' ';
    return line;
}
