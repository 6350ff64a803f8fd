#include "collect/symbols/image.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "collect/unwind/unwind.h"

#include <fcntl.h>
#include <unistd.h>

static struct image *add(struct images *images, uint64_t key, enum file_kind kind, const char *path)
{
    struct map_entry *entry = map_insert(&images->by_key, key);

    if (!entry->pointer)
        entry->pointer = xmemdup(
            &(struct image){.file = {.key = key, .kind = kind, .path = xstrdup(path)}, .fd = -1},
            sizeof(struct image));
    return entry->pointer;
}

void images_init(struct images *images)
{
    elf_version(EV_CURRENT);
    *images = (struct images){0};
    images->kernel = add(images, hash_text("[kernel]"), FILE_KERNEL, "[kernel]");
}

void images_fini(struct images *images)
{
    map_each (entry, &images->by_key) {
        struct image *image = entry->pointer;

        unwind_table_free(image->unwind_table);
        if (image->fd >= 0)
            close(image->fd);
        free(image->file.path);
        free(image);
    }
    map_fini(&images->by_key);
}

struct image *images_add(struct images *images, const struct record_mmap *mmap)
{
    return add(images, hash_pair(hash_text(mmap->path), mmap->inode), FILE_USER, mmap->path);
}

struct image *images_find(const struct images *images, uint64_t key)
{
    return map_pointer(&images->by_key, key);
}

bool image_open(struct image *image, int pid)
{
    if (!image->was_opened) {
        char *path = xasprintf("/proc/%d/root%s", pid, image->file.path);

        image->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        image->was_opened = true;
        free(path);
    }
    return image->fd >= 0;
}

bool elf_address_of(Elf *elf, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}
