#include "support/mapped.h"

#include "support/shell.h"
#include "support/test.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define FILE_ROOM (UINT64_C(1) << 32)

struct mapped *mapped_new(int pid)
{
    struct mapped *mapped = xmalloc(sizeof *mapped);

    dsos_init(&mapped->dsos);
    builder_init(&mapped->builder, 0, 0);
    maps_init(&mapped->maps, &mapped->dsos, pid, false);
    mapped->symbolizer = symbolizer_new(&mapped->dsos, &mapped->builder);
    return mapped;
}

void mapped_free(struct mapped *mapped)
{
    symbolizer_free(mapped->symbolizer);
    maps_fini(&mapped->maps);
    dsos_fini(&mapped->dsos);
    builder_fini(&mapped->builder);
    free(mapped);
}

uint64_t mapped_file(struct mapped *mapped, const char *name)
{
    char *path = xasprintf("%s/%s", scratch_dir(), name);
    uint64_t start = ++mapped->dsos.counter * FILE_ROOM;
    struct stat status;

    require(stat(path, &status) == 0, "there is no %s", path);
    maps_map_at(&mapped->maps,
                &(struct record_mmap){
                    .start = start,
                    .length = FILE_ROOM,
                    .major = major(status.st_dev),
                    .minor = minor(status.st_dev),
                    .inode = status.st_ino,
                    .is_executable = true,
                    .path = path,
                },
                0);
    free(path);
    return start;
}

void mapped_anonymous(struct mapped *mapped, uint64_t start, uint64_t length)
{
    maps_map_at(&mapped->maps,
                &(struct record_mmap){
                    .start = start, .length = length, .is_executable = true, .path = "//anon"},
                0);
}

uint64_t mapped_address(struct mapped *mapped, const char *name, uint64_t address)
{
    char *path = xasprintf("%s/%s", scratch_dir(), name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = elf_open(fd);
    uint64_t offset;

    require(elf_offset_of(elf, address, &offset), "%s has nothing at %#lx", name, address);
    elf_end(elf);
    fd_close(&fd);
    free(path);
    return mapped_file(mapped, name) + offset;
}

uint64_t mapped_symbol(struct mapped *mapped, const char *name, const char *nm_file,
                       const char *symbol)
{
    return mapped_address(mapped, name,
                          strtoull(shell_ok("nm %s | grep ' %s$'", nm_file, symbol), NULL, 16));
}

static void wait_for_symbolizer(struct mapped *mapped)
{
    while (symbolizer_collect(mapped->symbolizer))
        poll(&(struct pollfd){.fd = symbolizer_fd(mapped->symbolizer), .events = POLLIN}, 1, 100);
}

const struct frame_name *mapped_place_name(struct mapped *mapped, struct place place)
{
    const struct update *update = mapped->builder.update;
    uint64_t key = place.file->key;

    builder_stack(&mapped->builder, &place, 1);
    symbolizer_submit(mapped->symbolizer);
    wait_for_symbolizer(mapped);
    for (size_t i = update->names.count; i-- > 0;)
        if (update->names.items[i].file_key == key && update->names.items[i].offset == place.offset)
            return &update->names.items[i];
    require(false, "the frame at %#lx got no name", place.offset);
}

const struct frame_name *mapped_name(struct mapped *mapped, uint64_t address)
{
    return mapped_place_name(mapped, maps_place(&mapped->maps, address));
}

const struct annotation *mapped_annotation(struct mapped *mapped, uint64_t address)
{
    const struct frame_name *name = mapped_name(mapped, address);
    struct collect_request request = {.annotate_file_key = name->file_key,
                                      .annotate_start = name->start,
                                      .annotate_size = name->size};

    symbolizer_request(mapped->symbolizer, &(struct collect_request){0});
    symbolizer_request(mapped->symbolizer, &request);
    wait_for_symbolizer(mapped);

    const struct annotation *annotation = mapped->builder.update->annotation;

    require(annotation && annotation->file_key == request.annotate_file_key &&
                annotation->start == request.annotate_start,
            "no annotation came");
    return annotation;
}

const char *mapped_advice(const struct mapped *mapped)
{
    const struct update *update = mapped->builder.update;
    const char *text = update->advice.count ? vec_last(&update->advice)->text : NULL;

    return text ? text : "";
}

int mapped_set_up(void **state)
{
    *state = mapped_new(0);
    return 0;
}

int mapped_tear_down(void **state)
{
    mapped_free(*state);
    unsetenv("DEBUGINFOD_URLS");
    return 0;
}
