#include "collect/symbols/space.h"

#include <inttypes.h>
#include <stdio.h>

void space_init(struct space *space, struct images *images, int pid, bool needs_scan)
{
    *space = (struct space){.images = images, .pid = pid, .needs_scan = needs_scan};
}

void space_copy(struct space *child, struct space *parent, int pid)
{
    space_init(child, parent->images, pid, parent->needs_scan);
    vec_copy(&child->mappings, &parent->mappings);
}

void space_fini(struct space *space)
{
    vec_free(&space->mappings);
}

void space_map(struct space *space, const struct record_mmap *mmap)
{
    vec_push(&space->mappings,
             (struct mapping){mmap->start, mmap->start + mmap->length, mmap->file_offset,
                              images_add(space->images, mmap)});
}

static void scan(struct space *space)
{
    char *path = xasprintf("/proc/%d/maps", space->pid);
    FILE *maps = fopen(path, "re");
    char line[4352];

    while (maps && fgets(line, sizeof line, maps)) {
        struct record_mmap mmap = {0};
        uint64_t end;
        char mode[5];
        int path_at = 0;

        line[strcspn(line, "\n")] = '\0';
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mmap.start,
                   &end, mode, &mmap.file_offset, &mmap.inode, &path_at) == 5 &&
            mode[2] == 'x') {
            mmap.length = end - mmap.start;
            mmap.path = line + path_at;
            space_map(space, &mmap);
        }
    }
    if (maps)
        fclose(maps);
    free(path);
}

const struct mapping *space_find(struct space *space, uint64_t address)
{
    if (space->needs_scan)
        scan(space);
    space->needs_scan = false;
    for (size_t i = space->mappings.count; i-- > 0;)
        if (address >= space->mappings.items[i].start && address < space->mappings.items[i].end)
            return &space->mappings.items[i];
    return NULL;
}
