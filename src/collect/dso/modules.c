#include "collect/dso/modules.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "collect/dso/dso.h"

#include <stdio.h>

#define MODULE_LIMIT 4096
#define READ_GAP_NS (20 * NS_PER_MS)

/* While the kernel's names are hidden or not loaded, every page of its own looks like a module's.
 */
#define BLIND_READ_GAP_NS (5 * NS_PER_S)

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct module *)a)->start, ((const struct module *)b)->start);
}

static void add_module(struct module_list *modules, const char *name, uint64_t start, uint64_t size)
{
    struct module module = {.start = start, .end = start + size};

    snprintf(module.path, sizeof module.path, "[%.60s]", name);
    module.key = hash_pair(hash_text(module.path), start);
    if (start && modules->count < MODULE_LIMIT)
        vec_push(modules, module);
}

void modules_read(struct module_list *modules)
{
    FILE *file = fopen("/proc/modules", "re");
    char *line = NULL;
    size_t room = 0;

    if (!file)
        return;
    /* "xfs 1953792 1 - Live 0xffffffffc0a00000" */
    while (getline(&line, &room, file) > 0) {
        char *size = strchr(line, ' ');
        const char *start = strstr(line, " 0x");

        if (size && start) {
            *size++ = '\0';
            add_module(modules, line, strtoull(start, NULL, 16), strtoull(size, NULL, 10));
        }
    }
    vec_sort(modules, by_start);
    free(line);
    fclose(file);
}

static void refresh(struct images *images)
{
    vec_each (module, &images->modules.list)
        image_release(images, module->image);
    images->modules.list.count = 0;
    images->modules.read_at_ns = monotonic_ns();
    images->modules.is_checked = true;
    modules_read(&images->modules.list);
}

static struct image *module_at(struct images *images, uint64_t address)
{
    size_t after = COUNT_UP_TO(&images->modules.list, start, address);
    struct module *module = after ? &images->modules.list.items[after - 1] : NULL;

    if (!module || address >= module->end)
        return NULL;
    if (!module->image)
        module->image = image_hold(images_add(images, module->key, IMAGE_MODULE, module->path));
    return module->image;
}

/* Code on a page that was not seen before may be that of a module that has just been loaded. */
static bool may_be_new_module(struct images *images, uint64_t address)
{
    struct map *seen = &images->modules.seen_pages;
    uint64_t read_at_ns = images->modules.read_at_ns;
    uint64_t gap_ns = images->modules.core_end ? READ_GAP_NS : BLIND_READ_GAP_NS;

    if (map_find(seen, address >> 12) || (read_at_ns && monotonic_ns() - read_at_ns < gap_ns))
        return false;
    map_insert(seen, address >> 12);
    return true;
}

struct place images_kernel_place(struct images *images, uint64_t address)
{
    struct image *module = NULL;

    if (address < images->modules.core_start || address >= images->modules.core_end) {
        module = module_at(images, address);
        /* Once an interval, check that no other module has taken the place of one. */
        if (!images->offline.is_on &&
            (module ? !images->modules.is_checked : may_be_new_module(images, address))) {
            refresh(images);
            module = module_at(images, address);
        }
    }
    return (struct place){.file = module ? &module->file : &images->kernel->file,
                          .offset = address};
}

void modules_cut(struct images *images)
{
    images->modules.is_checked = false;
    map_clear(&images->modules.seen_pages);
}

void images_map_kernel(struct images *images, const struct record_mmap *mmap)
{
    size_t length = strlen(KERNEL_RECORDED_PATH);

    if (!strncmp(mmap->path, KERNEL_RECORDED_PATH, length)) {
        free(images->offline.anchor_name);
        images->offline.anchor_name = xstrdup(mmap->path + length);
        images->offline.anchor_address = mmap->file_offset;
        if (mmap->build_id_size)
            images_expect(images, KERNEL_RECORDED_PATH, mmap->build_id, mmap->build_id_size);
        return;
    }

    /* "[xfs]" or "/lib/modules/.../nf-nat.ko.xz"; other names are BPF programs and trampolines. */
    if (mmap->path[0] != '[' && !strstr(mmap->path, ".ko"))
        return;

    char *name = xstrdup(basename(mmap->path) + (mmap->path[0] == '['));

    name[strcspn(name, ".]")] = '\0';
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    add_module(&images->modules.list, name, mmap->start, mmap->length);
    vec_sort(&images->modules.list, by_start);
    free(name);
}
