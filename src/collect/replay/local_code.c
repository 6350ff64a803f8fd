#include "collect/replay/local_code.h"

#include "collect/dso/maps.h"
#include "collect/symbols/annotate/annotate.h"
#include "collect/symbols/symbolizer.h"

#include <ctype.h>

/* What comes after so many gets no source lines. */
#define FILE_LIMIT 20000
#define FRAME_LIMIT 500000

#define BUILD_ID_ROOM 32

struct recorded_file {
    uint64_t key;
    char *path;
    uint8_t build_id[BUILD_ID_ROOM];
    size_t build_id_size;
    struct map offsets; /* of its frames without a line: 1 once asked for */
    struct dso *dso;    /* held; NULL until needed */
};

struct local_code {
    struct dsos dsos;
    struct builder builder;
    struct symbolizer *symbolizer;
    struct map files;  /* by their recorded key */
    struct map by_dso; /* by the key of their DSO here */
    size_t frame_count;
    struct collect_request request;
    bool has_unasked;
};

struct local_code *local_code_new(void)
{
    struct local_code *code = xcalloc(1, sizeof *code);

    dsos_init(&code->dsos);
    dsos_set_recorded(&code->dsos, (struct recorded_time){0});
    builder_init(&code->builder, 0, 0);
    code->symbolizer = symbolizer_new(&code->dsos, &code->builder);
    return code;
}

void local_code_free(struct local_code *code)
{
    if (!code)
        return;
    symbolizer_free(code->symbolizer);
    map_each (entry, &code->files) {
        struct recorded_file *file = entry->pointer;

        map_fini(&file->offsets);
        free(file->path);
        free(file);
    }
    map_fini(&code->files);
    map_fini(&code->by_dso);
    dsos_fini(&code->dsos);
    builder_fini(&code->builder);
    free(code);
}

int local_code_fd(const struct local_code *code)
{
    return symbolizer_fd(code->symbolizer);
}

static void add_file(struct local_code *code, const struct file *given)
{
    struct recorded_file *file = xcalloc(1, sizeof *file);

    file->key = given->key;
    file->path = xstrdup(given->path);
    for (const char *hex = given->build_id; file->build_id_size < BUILD_ID_ROOM &&
                                            isxdigit((uint8_t)hex[0]) && isxdigit((uint8_t)hex[1]);
         hex += 2)
        file->build_id[file->build_id_size++] =
            (uint8_t)strtoul((const char[]){hex[0], hex[1], '\0'}, NULL, 16);
    map_insert(&code->files, file->key)->pointer = file;
}

void local_code_note(struct local_code *code, const struct update *update)
{
    vec_each (file, &update->files)
        if (file->kind == FILE_USER && file->path && file->path[0] == '/' && file->build_id &&
            code->files.count < FILE_LIMIT && !map_find(&code->files, file->key))
            add_file(code, file);
    vec_each (name, &update->names) {
        struct recorded_file *file = map_pointer(&code->files, name->file_key);

        if (file && !name->source && code->frame_count < FRAME_LIMIT &&
            !map_find(&file->offsets, name->offset)) {
            map_insert(&file->offsets, name->offset);
            code->frame_count++;
            code->has_unasked = true;
        }
    }
}

/* It is found as for a perf.data: by being mapped. NULL if the path is none of a file. */
static struct dso *dso_of(struct local_code *code, struct recorded_file *file)
{
    const uint64_t address = UINT64_C(1) << 40;
    struct maps maps;

    if (file->dso)
        return file->dso;
    maps_init(&maps, &code->dsos, 0, false);
    maps_map_at(&maps,
                &(struct record_mmap){.start = address,
                                      .length = 1,
                                      .build_id = file->build_id,
                                      .build_id_size = file->build_id_size,
                                      .is_executable = true,
                                      .path = file->path},
                0);

    const struct mapping *mapping = maps_find(&maps, address);

    if (mapping && !mapping_is_jit(mapping)) {
        file->dso = dso_hold(mapping->dso);
        map_insert(&code->by_dso, file->dso->file.key)->pointer = file;
    }
    maps_fini(&maps);
    return file->dso;
}

static void ask_for_lines(struct local_code *code)
{
    code->has_unasked = false;
    map_each (entry, &code->files) {
        struct recorded_file *file = entry->pointer;

        map_each (offset, &file->offsets)
            if (!offset->value++ && dso_of(code, file))
                vec_push(&code->builder.unnamed,
                         (struct unnamed_frame){file->dso->file.key, offset->key});
    }
    symbolizer_submit(code->symbolizer);
}

void local_code_request(struct local_code *code, const struct collect_request *request)
{
    struct recorded_file *file = map_pointer(&code->files, request->annotate_file_key);
    const struct dso *dso = file ? dso_of(code, file) : NULL;
    struct collect_request own = *request;
    struct update *update = code->builder.update;

    if (!dso && request->annotate_file_key &&
        (request->annotate_file_key != code->request.annotate_file_key ||
         request->annotate_start != code->request.annotate_start)) {
        annotation_free(update->annotation);
        update->annotation = annotation_of_problem(
            request->annotate_file_key, request->annotate_start,
            "In a replay, only code from a file with a build id can be shown.");
    }
    own.annotate_file_key = dso ? dso->file.key : 0;
    code->request = *request;
    symbolizer_request(code->symbolizer, &own);
}

struct update *local_code_answer(struct local_code *code)
{
    if (code->request.source_lines && code->has_unasked)
        ask_for_lines(code);
    symbolizer_collect(code->symbolizer);

    struct update *update = builder_take_pending(&code->builder);
    size_t kept = 0;

    if (!update)
        return NULL;
    if (update->annotation && map_find(&code->by_dso, update->annotation->file_key))
        update->annotation->file_key = code->request.annotate_file_key;
    /* The copy here may be stripped, so only a name with a line replaces the recorded one. */
    vec_each (name, &update->names) {
        const struct recorded_file *file = map_pointer(&code->by_dso, name->file_key);

        if (file && name->source) {
            name->file_key = file->key;
            update->names.items[kept++] = *name;
        } else {
            free(name->function);
            free(name->source);
        }
    }
    update->names.count = kept;
    vec_each (advice, &update->advice)
        free(advice->text);
    update->advice.count = 0;
    return update;
}
