#include "collect/dso/dso.h"

#include "base/hash.h"

/* Images that nothing maps are kept for the next short-lived process, and for annotation. */
#define UNUSED_OPEN_LIMIT 32
#define UNUSED_LIMIT 1024

#define CUTS_BETWEEN_RELEASES 8

struct image *images_add(struct images *images, uint64_t key, enum image_kind kind,
                         const char *path)
{
    static const enum file_kind file_kinds[] = {
        [IMAGE_FILE] = FILE_USER,
        [IMAGE_JIT] = FILE_JIT,
        [IMAGE_KERNEL] = FILE_KERNEL,
        [IMAGE_MODULE] = FILE_KERNEL,
    };
    struct image *image = images_find(images, key);

    if (!image) {
        image = xmalloc(sizeof *image);
        *image = (struct image){
            .file = {.key = key, .kind = file_kinds[kind]},
            .kind = kind,
            .binary = {.fd = -1, .path = xstrdup(path), .view = OWN_VIEW},
            .lock_file = {.key = hash_pair(key, FILE_WAIT), .kind = FILE_WAIT},
            .first_key = key,
        };
        image->file.path = image->binary.path;
        map_insert(&images->by_key, key)->pointer = image;
        map_insert(&images->by_key, image->lock_file.key)->pointer = image;
    }
    image->last_use = ++images->counter;
    return image;
}

struct image *images_find(const struct images *images, uint64_t key)
{
    return map_pointer(&images->by_key, key);
}

void image_renew_key(struct images *images, struct image *image)
{
    if (image->file.key != image->first_key)
        map_remove(&images->by_key, image->file.key);
    image->file.key = hash_mix(image->file.key);
    map_insert(&images->by_key, image->file.key)->pointer = image;
}

struct image *image_hold(struct image *image)
{
    if (image)
        image->references++;
    return image;
}

void image_release(struct images *images, struct image *image)
{
    if (image && !--image->references)
        image->last_use = ++images->counter;
}

static void close_image(struct image *image)
{
    if (image->unwind_table)
        image->free_unwind_table(image->unwind_table);
    elf_end(image->elf);
    image->unwind_table = NULL;
    image->elf = NULL;
    if (image->naming)
        image->unload_symbols(image->naming);
    fd_close(&image->binary.fd);
    view_fini(&image->binary.view);
}

static void put_away(struct image *image)
{
    close_image(image);
    image->problem = "Its process ended long ago, and it is no longer where it was.";
}

static void free_image(struct images *images, struct image *image)
{
    map_remove(&images->by_key, image->first_key);
    map_remove(&images->by_key, image->file.key);
    map_remove(&images->by_key, image->lock_file.key);
    close_image(image);
    if (image->naming)
        image->free_symbols(image->naming);
    binary_fini(&image->binary);
    free(image->jit.dump_path);
    free(image->jit.program);
    free(image);
}

void image_set_file(struct image *image, int fd, const struct stat *status, struct view view)
{
    close_image(image);
    view_limit_to_owner(&view, status);
    image->binary.fd = fd;
    image->binary.version = file_version(status);
    image->binary.size = status->st_size;
    image->binary.view = view;
    image->problem = NULL;
}

void image_reopen(struct image *image)
{
    struct stat status;

    if (image->binary.fd >= 0 || !image->binary.version)
        return;

    int fd = guard_open(&OWN_VIEW, image->binary.path, LINKS_FOLLOWED, &status);

    if (fd >= 0 && file_version(&status) == image->binary.version)
        image_set_file(image, fd, &status, image->binary.view);
    else
        fd_close(&fd);
}

Elf *image_elf(struct image *image)
{
    if (!image->elf)
        image->elf = elf_open(image->binary.fd);
    return image->elf;
}

void images_init(struct images *images)
{
    *images = (struct images){0};
    images->kernel =
        image_hold(images_add(images, hash_text("[kernel]"), IMAGE_KERNEL, "[kernel]"));
}

static int latest_first(const void *a, const void *b)
{
    return COMPARE((*(struct image *const *)b)->last_use, (*(struct image *const *)a)->last_use);
}

/* Of the unused images, leaves so many open and so many known. */
static void shed(struct images *images, size_t open_limit, size_t limit, bool takes_used)
{
    VEC(struct image *) unused = {0};
    size_t open_count = 0;

    map_each (entry, &images->by_key) {
        struct image *image = entry->pointer;

        if (entry->key == image->first_key && (takes_used || !image->references))
            vec_push(&unused, image);
    }
    vec_sort(&unused, latest_first);
    for (size_t i = 0; i < unused.count; i++) {
        struct image *image = unused.items[i];
        bool is_open = image->binary.fd >= 0 || (image->kind == IMAGE_JIT && !image->problem);

        if (i >= limit)
            free_image(images, image);
        else if (is_open && ++open_count > open_limit)
            put_away(image);
    }
    vec_free(&unused);
}

void images_cut(struct images *images)
{
    modules_cut(images);
    shed(images, UNUSED_OPEN_LIMIT, UNUSED_LIMIT, false);
    if (++images->cuts % CUTS_BETWEEN_RELEASES)
        return;
    map_each (entry, &images->by_key) {
        const struct image *image = entry->pointer;

        if (entry->key == image->first_key)
            elf_release_pages(image->elf);
    }
}

void images_fini(struct images *images)
{
    shed(images, 0, 0, true);
    map_each (entry, &images->offline.build_ids)
        free(entry->pointer);
    map_fini(&images->offline.build_ids);
    free(images->offline.anchor_name);
    map_fini(&images->modules.seen_pages);
    vec_free(&images->modules.list);
    map_fini(&images->claims);
    map_fini(&images->by_key);
}

void images_set_offline(struct images *images, struct recorded_time time)
{
    images->offline.is_on = true;
    images->offline.time = time;
}

void images_expect(struct images *images, const char *path, const uint8_t *build_id, size_t size)
{
    struct map_entry *entry = map_insert(&images->offline.build_ids, hash_text(path));

    free(entry->pointer);
    entry->pointer = build_id_text(build_id, size);
}

const char *images_expected(const struct images *images, const char *path)
{
    return map_pointer(&images->offline.build_ids, hash_text(path));
}
