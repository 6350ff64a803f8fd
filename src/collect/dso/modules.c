#include "collect/dso/modules.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "collect/dso/system.h"

#include <stdio.h>

#define MODULE_LIMIT 4096
#define READ_GAP_NS (20 * NS_PER_MS)

/* While the kernel's names are hidden or not loaded, each of its pages looks like a module's. */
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

static struct dso *module_at(struct dsos *dsos, uint64_t address)
{
    size_t after = COUNT_UP_TO(&dsos->modules.list, start, address);
    struct module *module = after ? &dsos->modules.list.items[after - 1] : NULL;

    if (!module || address >= module->end)
        return NULL;
    if (!module->dso)
        module->dso = dso_hold(dsos_add(dsos, module->key, DSO_MODULE, module->path));
    return module->dso;
}

/* Code on a page that was not seen before may be that of a module that has just been loaded. */
static bool may_be_new_module(struct dsos *dsos, uint64_t address)
{
    struct map *seen = &dsos->modules.seen_pages;
    uint64_t read_at_ns = dsos->modules.read_at_ns;
    uint64_t gap_ns = dsos->modules.core_end ? READ_GAP_NS : BLIND_READ_GAP_NS;

    if (map_find(seen, address >> 12) || (read_at_ns && monotonic_ns() - read_at_ns < gap_ns))
        return false;
    map_insert(seen, address >> 12);
    return true;
}

struct place dsos_kernel_place(struct dsos *dsos, uint64_t address)
{
    struct dso *module = NULL;

    if (address < dsos->modules.core_start || address >= dsos->modules.core_end) {
        module = module_at(dsos, address);
        /* Once an interval, check that no other module has taken the place of one. */
        if (dsos->system->read_modules &&
            (module ? !dsos->modules.is_checked : may_be_new_module(dsos, address))) {
            vec_each (old, &dsos->modules.list)
                dso_release(dsos, old->dso);
            dsos->modules.list.count = 0;
            dsos->modules.read_at_ns = monotonic_ns();
            dsos->modules.is_checked = true;
            dsos->system->read_modules(&dsos->modules.list);
            module = module_at(dsos, address);
        }
    }
    return (struct place){.file = module ? &module->file : &dsos->kernel->file, .offset = address};
}

void modules_map(struct module_list *modules, const struct record_mmap *mmap)
{
    /* "[xfs]" or "/lib/modules/.../nf-nat.ko.xz"; other names are BPF programs and trampolines. */
    if (mmap->path[0] != '[' && !strstr(mmap->path, ".ko"))
        return;

    char *name = xstrdup(basename(mmap->path) + (mmap->path[0] == '['));

    name[strcspn(name, ".]")] = '\0';
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    add_module(modules, name, mmap->start, mmap->length);
    vec_sort(modules, by_start);
    free(name);
}
