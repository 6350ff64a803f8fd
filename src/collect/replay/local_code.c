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
    struct map offsets;  /* of its frames without a line: 1 once asked for */
    struct image *image; /* held; NULL until needed */
};

struct local_code {
    struct images images;
    struct builder builder;
    struct namer *namer;
    struct map files;    /* by their recorded key */
    struct map by_image; /* by the key of their image here */
    size_t frame_count;
    struct wishes wishes;
    bool has_unasked;
};

struct local_code *local_code_new(void)
{
    struct local_code *code = xcalloc(1, sizeof *code);

    images_init(&code->images);
    images_set_offline(&code->images, (struct recorded_time){0});
    builder_init(&code->builder, 0, 0);
    code->namer = namer_new(&code->images, &code->builder);
    return code;
}

void local_code_free(struct local_code *code)
{
    if (!code)
        return;
    namer_free(code->namer);
    map_each (entry, &code->files) {
        struct recorded_file *file = entry->pointer;

        map_fini(&file->offsets);
        free(file->path);
        free(file);
    }
    map_fini(&code->files);
    map_fini(&code->by_image);
    images_fini(&code->images);
    builder_fini(&code->builder);
    free(code);
}

int local_code_fd(const struct local_code *code)
{
    return namer_fd(code->namer);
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
static struct image *image_of(struct local_code *code, struct recorded_file *file)
{
    const uint64_t address = UINT64_C(1) << 40;
    struct space space;

    if (file->image)
        return file->image;
    space_init(&space, &code->images, 0, false);
    space_map(&space, &(struct record_mmap){.start = address,
                                            .length = 1,
                                            .build_id = file->build_id,
                                            .build_id_size = file->build_id_size,
                                            .is_executable = true,
                                            .path = file->path});

    const struct mapping *mapping = space_find(&space, address);

    if (mapping && !mapping_is_jit(mapping)) {
        file->image = image_hold(mapping->image);
        map_insert(&code->by_image, file->image->file.key)->pointer = file;
    }
    space_fini(&space);
    return file->image;
}

static void ask_for_lines(struct local_code *code)
{
    code->has_unasked = false;
    map_each (entry, &code->files) {
        struct recorded_file *file = entry->pointer;

        map_each (offset, &file->offsets)
            if (!offset->value++ && image_of(code, file))
                vec_push(&code->builder.unnamed,
                         (struct unnamed_frame){file->image->file.key, offset->key});
    }
    namer_submit(code->namer);
}

void local_code_wish(struct local_code *code, const struct wishes *wishes)
{
    struct recorded_file *file = map_pointer(&code->files, wishes->annotate_file_key);
    const struct image *image = file ? image_of(code, file) : NULL;
    struct wishes own = *wishes;
    struct update *update = code->builder.update;

    if (!image && wishes->annotate_file_key &&
        (wishes->annotate_file_key != code->wishes.annotate_file_key ||
         wishes->annotate_start != code->wishes.annotate_start)) {
        annotation_free(update->annotation);
        update->annotation = annotation_of_problem(
            wishes->annotate_file_key, wishes->annotate_start,
            "In a replay, only code from a file with a build id can be shown.");
    }
    own.annotate_file_key = image ? image->file.key : 0;
    code->wishes = *wishes;
    namer_wish(code->namer, &own);
}

struct update *local_code_answer(struct local_code *code)
{
    if (code->wishes.source_lines && code->has_unasked)
        ask_for_lines(code);
    namer_collect(code->namer);

    struct update *update = builder_flush(&code->builder);
    size_t kept = 0;

    if (!update)
        return NULL;
    if (update->annotation && map_find(&code->by_image, update->annotation->file_key))
        update->annotation->file_key = code->wishes.annotate_file_key;
    /* The copy here may be stripped, so only a name that brings a line replaces the recorded one.
     */
    vec_each (name, &update->names) {
        const struct recorded_file *file = map_pointer(&code->by_image, name->file_key);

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
