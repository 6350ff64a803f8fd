/* Files of code, each known by its identity and shared by all processes that map it. */
#pragma once

#include "base/map.h"
#include "collect/perf/record.h"
#include "model/definitions.h"

#include <gelf.h>

struct unwind_table;

struct image {
    struct file file;
    int fd; /* -1 until image_open(), and if that failed */
    bool was_opened;
    struct unwind_table *unwind_table; /* the unwinder's; freed with unwind_table_free() */
};

struct images {
    struct map by_key;
    struct image *kernel; /* offsets in it are addresses */
};

void images_init(struct images *images);
void images_fini(struct images *images);
struct image *images_add(struct images *images, const struct record_mmap *mmap);
struct image *images_find(const struct images *images, uint64_t key);

/* Opens the file, as process `pid` sees it, on first need. False if it cannot be had. */
bool image_open(struct image *image, int pid);

/* The address that the file's own tables use for an offset. False outside its segments. */
bool elf_address_of(Elf *elf, uint64_t offset, uint64_t *address);
