#include "collect/dso/binary.h"

#include "base/alloc.h"
#include "os/file_copy.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define CHECKSUM_SIZE_LIMIT (INT64_C(1) << 30)
#define QUICK_CHECKSUM_SIZE (INT64_C(4) << 20) /* a few milliseconds */

struct binary binary_copy(const struct binary *binary)
{
    return (struct binary){
        .fd = fd_copy(binary->fd),
        .version = binary->version,
        .size = binary->size,
        .path = xstrdup(binary->path),
        .build_id = xstrdup(binary->build_id),
        .fs_view = fs_view_copy(&binary->fs_view),
    };
}

void binary_fini(struct binary *binary)
{
    fd_close(&binary->fd);
    fs_view_fini(&binary->fs_view);
    free(binary->path);
    free(binary->build_id);
}

bool binary_is_intact(const struct binary *binary)
{
    struct stat status;

    return binary->fd >= 0 && !fstat(binary->fd, &status) &&
           (file_version(&status) == binary->version || file_is_sealed(binary->fd) ||
            (status.st_size == binary->size && file_has_build_id(binary->fd, binary->build_id)));
}

int binary_open_related(const struct binary *binary, const char *path, struct stat *status)
{
    struct fs_view fs_view = binary->fs_view;
    int fd = safe_open(&fs_view, path, fs_view.uid ? LINKS_FOLLOWED : LINKS_REFUSED, status);
    /* Root's own binary may name a place, such as under /tmp, where anyone can put a link. */
    bool may_be_link = !fs_view.uid && (fd == -ELOOP || fd == -ENOTDIR || fd == -ENOTSUP);

    fs_view_limit_to_anyone(&fs_view);
    if (may_be_link)
        fd = safe_open(&fs_view, path, LINKS_FOLLOWED, status);
    if (fd != -ENOENT || fs_view.root_fd < 0)
        return fd;
    fs_view.root_fd = -1;
    return safe_open(&fs_view, path, LINKS_FOLLOWED, status);
}

bool file_has_build_id(int fd, const char *wanted)
{
    char *build_id = file_build_id(fd);
    bool matches = build_id_matches(wanted, build_id);

    free(build_id);
    return matches;
}

/* What a debug file must have: the build id or, for none, the checksum. */
struct debug_search {
    const struct binary *binary;
    const char *build_id;
    GElf_Word checksum;
    off_t checksum_size_limit;
    atomic_bool *is_cancelled;
    bool is_slow; /* a file was passed over, as too large or for want of an answer */
};

static bool has_checksum(struct debug_search *search, int fd, off_t size)
{
    uint8_t block[16384];
    uLong checksum = 0;
    ssize_t length;

    if (size > search->checksum_size_limit) {
        search->is_slow = true;
        return false;
    }
    for (off_t at = 0; at < size && (length = pread(fd, block, sizeof block, at)) > 0;
         at += length) {
        if (search->is_cancelled && atomic_load(search->is_cancelled))
            return false;
        checksum = crc32(checksum, block, (uInt)length);
    }
    return checksum == search->checksum;
}

/* Takes the path, and gives the file there if it is the one sought. */
static int try_debug_file(struct debug_search *search, char *path)
{
    struct stat status;
    int fd = binary_open_related(search->binary, path, &status);

    search->is_slow |= fd == -ETIMEDOUT;
    if (fd < 0 || file_version(&status) == search->binary->version ||
        !(search->build_id ? file_has_build_id(fd, search->build_id)
                           : has_checksum(search, fd, status.st_size)))
        fd_close(&fd);
    free(path);
    return fd;
}

int binary_find_by_build_id(const struct binary *binary, const char *build_id, const char *path)
{
    struct debug_search search = {.binary = binary, .build_id = build_id};
    int fd = try_debug_file(
        &search, xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id, build_id + 2));

    return fd < 0 && path ? try_debug_file(&search, xstrdup(path)) : fd;
}

static int find_debug_file(struct debug_search *search, Elf *elf)
{
    /* As in gdb's manual, "Debugging Information in Separate Files". */
    static const struct {
        const char *before;
        const char *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_DIRECTORY, ""}};
    const struct binary *binary = search->binary;
    int fd = binary->build_id ? binary_find_by_build_id(binary, binary->build_id, NULL) : -1;
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &search->checksum) : NULL;
    int directory_length = (int)(basename(binary->path) - binary->path);

    search->build_id = binary->build_id;
    for (size_t i = 0; fd < 0 && link && i < LENGTH(places); i++)
        fd = try_debug_file(search, xasprintf("%s%.*s%s%s", places[i].before, directory_length,
                                              binary->path, places[i].after, link));
    return fd;
}

int binary_find_debug_file(const struct binary *binary, Elf *elf, atomic_bool *is_cancelled)
{
    struct debug_search search = {.binary = binary, .checksum_size_limit = CHECKSUM_SIZE_LIMIT};

    search.is_cancelled = is_cancelled;
    return find_debug_file(&search, elf);
}

int binary_find_debug_file_quickly(const struct binary *binary, Elf *elf)
{
    struct debug_search search = {.binary = binary, .checksum_size_limit = QUICK_CHECKSUM_SIZE};
    int fd = find_debug_file(&search, elf);

    return fd < 0 && search.is_slow ? -EAGAIN : fd;
}
