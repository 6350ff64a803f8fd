#include "os/file_copy.h"

#include "base/text.h"
#include "os/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

#define COPY_PREFIX "/memfd:"
#define COPY_NAME_SIZE 250

#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e

bool file_is_local(int fd)
{
    static const uint32_t types[] = {
        EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,    F2FS_SUPER_MAGIC,
        ZFS_MAGIC,        BCACHEFS_MAGIC,  TMPFS_MAGIC,          RAMFS_MAGIC,
        HUGETLBFS_MAGIC,  SQUASHFS_MAGIC,  EROFS_SUPER_MAGIC_V1, OVERLAYFS_SUPER_MAGIC,
    };
    struct statfs system;

    if (fstatfs(fd, &system))
        return false;
    for (size_t i = 0; i < LENGTH(types); i++)
        if ((uint32_t)system.f_type == types[i])
            return true;
    return false;
}

void file_path(int fd, char *path, size_t size)
{
    char link[64];

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);

    ssize_t length = readlink(link, path, size - 1);

    path[MAX(length, 0)] = '\0';
    if (text_starts_with(path, COPY_PREFIX "/"))
        memmove(path, path + strlen(COPY_PREFIX), (size_t)length + 1 - strlen(COPY_PREFIX));
}

int file_copy_new(int handle)
{
    char name[COPY_NAME_SIZE];

    file_path(handle, name, sizeof name);

    int copy = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

    return copy < 0 ? -errno : copy;
}

int file_copy_fill(int copy, int fd, const struct stat *status)
{
    uint8_t block[128 << 10];

    if (status->st_size > FILE_COPY_LIMIT)
        return -EFBIG;
    for (off_t at = 0; at < status->st_size;) {
        ssize_t length = read(fd, block, MIN(sizeof block, (size_t)(status->st_size - at)));

        if (length < 0)
            return -errno;
        if (!length)
            break;
        if (write(copy, block, (size_t)length) != length)
            return -ENOMEM;
        at += length;
        helper_report_progress();
    }
    return fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) ? -errno : 0;
}

bool file_is_sealed(int fd)
{
    int seals = fcntl(fd, F_GET_SEALS);

    return seals >= 0 && seals & F_SEAL_WRITE && seals & F_SEAL_SHRINK;
}
