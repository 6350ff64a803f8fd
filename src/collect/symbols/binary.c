#include "collect/symbols/binary.h"

#include "base/alloc.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define CHECKSUM_SIZE_LIMIT (INT64_C(1) << 30)

struct binary binary_copy(const struct binary *binary)
{
    return (struct binary){
        .fd = fd_copy(binary->fd),
        .version = binary->version,
        .size = binary->size,
        .path = xstrdup(binary->path),
        .build_id = xstrdup(binary->build_id),
        .view = view_copy(&binary->view),
    };
}

void binary_fini(struct binary *binary)
{
    fd_close(&binary->fd);
    view_fini(&binary->view);
    free(binary->path);
    free(binary->build_id);
}

bool binary_is_intact(const struct binary *binary)
{
    struct stat status;

    return binary->fd >= 0 && !fstat(binary->fd, &status) &&
           (file_version(&status) == binary->version ||
            (status.st_size == binary->size && file_has_build_id(binary->fd, binary->build_id)));
}

int binary_open_related(const struct binary *binary, const char *path, struct stat *status)
{
    struct view view = binary->view;
    int fd = guard_open(&view, path, view.uid ? LINKS_FOLLOWED : LINKS_REFUSED, status);
    /* Root's own binary may name a place, such as under /tmp, where anyone can put a link. */
    bool may_be_link = !view.uid && (fd == -ELOOP || fd == -ENOTDIR || fd == -ENOTSUP);

    view_limit_to_anyone(&view);
    if (may_be_link)
        fd = guard_open(&view, path, LINKS_FOLLOWED, status);
    if (fd != -ENOENT || view.root_fd < 0)
        return fd;
    view.root_fd = -1;
    return guard_open(&view, path, LINKS_FOLLOWED, status);
}

static bool has_checksum(int fd, off_t size, uint32_t wanted)
{
    uint8_t block[16384];
    uLong checksum = 0;
    ssize_t length;

    if (size > CHECKSUM_SIZE_LIMIT)
        return false;
    for (off_t at = 0; at < size && (length = pread(fd, block, sizeof block, at)) > 0; at += length)
        checksum = crc32(checksum, block, (uInt)length);
    return checksum == wanted;
}

bool file_has_build_id(int fd, const char *wanted)
{
    char *build_id = file_build_id(fd);
    bool matches = build_id_matches(wanted, build_id);

    free(build_id);
    return matches;
}

/* Takes the path, and gives the file there if it has the build id or, for none, the checksum. */
static int try_debug_file(const struct binary *binary, char *path, const char *build_id,
                          uint32_t checksum)
{
    struct stat status;
    int fd = binary_open_related(binary, path, &status);

    if (fd < 0 || file_version(&status) == binary->version ||
        !(build_id ? file_has_build_id(fd, build_id) : has_checksum(fd, status.st_size, checksum)))
        fd_close(&fd);
    free(path);
    return fd;
}

int binary_find_by_build_id(const struct binary *binary, const char *build_id, const char *path)
{
    int fd = try_debug_file(
        binary, xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id, build_id + 2),
        build_id, 0);

    return fd < 0 && path ? try_debug_file(binary, xstrdup(path), build_id, 0) : fd;
}

int binary_find_debug_file(const struct binary *binary, Elf *elf)
{
    /* As in gdb's manual, "Debugging Information in Separate Files". */
    static const struct {
        const char *before;
        const char *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_DIRECTORY, ""}};
    int fd = binary->build_id ? binary_find_by_build_id(binary, binary->build_id, NULL) : -1;
    GElf_Word checksum;
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &checksum) : NULL;
    int directory_length = (int)(basename(binary->path) - binary->path);

    for (size_t i = 0; fd < 0 && link && i < LENGTH(places); i++)
        fd = try_debug_file(binary,
                            xasprintf("%s%.*s%s%s", places[i].before, directory_length,
                                      binary->path, places[i].after, link),
                            binary->build_id, checksum);
    return fd;
}
