#include "os/safe_open.h"

#include "base/clock.h"
#include "base/hash.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534

/* Reads the numbers on one line of /proc/PID/status, and gives how many there were. */
static size_t status_numbers(const char *status, const char *label, uint32_t *numbers, size_t limit)
{
    const char *at = strstr(status, label);
    size_t count = 0;

    for (at = at ? at + strlen(label) : ""; count < limit;) {
        char *end;

        at += strspn(at, " \t");
        if (*at < '0' || *at > '9')
            break;
        numbers[count++] = (uint32_t)strtoul(at, &end, 10);
        at = end;
    }
    return count;
}

static bool shares_with_us(int pid, const char *link)
{
    char theirs[64];
    char ours[64];
    struct stat their_status;
    struct stat our_status;

    snprintf(theirs, sizeof theirs, "/proc/%d/%s", pid, link);
    snprintf(ours, sizeof ours, "/proc/self/%s", link);
    return !stat(theirs, &their_status) && !stat(ours, &our_status) &&
           their_status.st_dev == our_status.st_dev && their_status.st_ino == our_status.st_ino;
}

struct fs_view fs_view_of_process(int pid)
{
    struct fs_view fs_view = OWN_FS_VIEW;
    char text[4096];
    uint32_t uids[4];
    uint32_t gids[4];
    uint32_t pids[33];

    if (file_read(text, sizeof text, "/proc/%d/status", pid) <= 0 ||
        status_numbers(text, "\nUid:", uids, 4) != 4 ||
        status_numbers(text, "\nGid:", gids, 4) != 4)
        return fs_view;

    size_t depth = status_numbers(text, "\nNSpid:", pids, LENGTH(pids));

    fs_view.inner_pid = depth ? (int)pids[depth - 1] : pid;
    fs_view.uid = uids[3];
    fs_view.gid = gids[3];
    fs_view.group_count = status_numbers(text, "\nGroups:", fs_view.groups, FS_GROUP_LIMIT);
    if (!shares_with_us(pid, "ns/mnt") || !shares_with_us(pid, "root")) {
        snprintf(text, sizeof text, "/proc/%d/root", pid);
        fs_view.root_fd = open(text, O_PATH | O_DIRECTORY | O_CLOEXEC);
        /* It is exiting, and its rights may have held only inside a container. */
        if (fs_view.root_fd < 0 && !fs_view.uid)
            fs_view_limit_to_anyone(&fs_view);
    }
    return fs_view;
}

struct fs_view fs_view_copy(const struct fs_view *fs_view)
{
    struct fs_view copy = *fs_view;

    copy.root_fd = fd_copy(fs_view->root_fd);
    return copy;
}

void fs_view_fini(struct fs_view *fs_view)
{
    fd_close(&fs_view->root_fd);
}

void fs_view_limit_to_owner(struct fs_view *fs_view, const struct stat *status)
{
    if (fs_view->uid || !status->st_uid)
        return;
    fs_view->uid = status->st_uid;
    fs_view->gid = status->st_gid ? status->st_gid : NOBODY;
    fs_view->group_count = 0;
}

void fs_view_limit_to_anyone(struct fs_view *fs_view)
{
    fs_view->uid = NOBODY;
    fs_view->gid = NOBODY;
    fs_view->group_count = 0;
}

/*
 * Sets the rights with which this thread reaches files. The C library's setgroups() would change
 * every thread. False if the kernel did not take them.
 */
static bool take_rights(uid_t uid, gid_t gid, const gid_t *groups, size_t group_count)
{
    bool has_groups = !syscall(SYS_setgroups, group_count, groups);

    setfsgid(gid);
    setfsuid(uid);
    return has_groups && (uid_t)setfsuid((uid_t)-1) == uid;
}

/* Before Linux 5.6 only a walk that follows no link and never goes up is sure to stay inside. */
static int walk(int root_fd, const char *path)
{
    char *copy = xstrdup(path);
    char *rest = copy;
    int fd = root_fd < 0 ? open("/", O_PATH | O_CLOEXEC) : fd_copy(root_fd);

    for (const char *name; fd >= 0 && (name = strsep(&rest, "/"));) {
        int parent = fd;

        if (!*name)
            continue;
        fd = openat(parent, strcmp(name, "..") ? name : "", O_PATH | O_NOFOLLOW | O_CLOEXEC);
        close(parent);
    }
    free(copy);
    return fd;
}

/* A handle that only locates the file: getting it has no effect on a FIFO or a device. */
static int locate(int root_fd, const char *path, enum links links)
{
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC | (links == LINKS_FOLLOWED ? 0 : O_NOFOLLOW),
        .resolve = (root_fd < 0 ? 0 : RESOLVE_IN_ROOT) |
                   (links == LINKS_REFUSED ? RESOLVE_NO_SYMLINKS : RESOLVE_NO_MAGICLINKS),
    };
    int fd = (int)syscall(SYS_openat2, root_fd < 0 ? AT_FDCWD : root_fd, path, &how, sizeof how);

    if (fd >= 0 || (errno != ENOSYS && errno != EPERM))
        return fd;
    return root_fd < 0 && links != LINKS_REFUSED ? open(path, (int)how.flags) : walk(root_fd, path);
}

/* Trades the handle for a descriptor to read from. */
static int open_located(int handle, struct stat *status)
{
    char path[64];
    int fd = -ENOTSUP;

    if (handle < 0)
        return -errno;
    if (!fstat(handle, status) && S_ISREG(status->st_mode)) {
        snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
        /* Without O_NONBLOCK, the holder of a lease could keep us waiting. */
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        fd = fd < 0 ? -errno : fd;
    }
    close(handle);
    return fd;
}

int safe_open(const struct fs_view *fs_view, const char *path, enum links links,
              struct stat *status)
{
    if (!fs_view->uid || geteuid())
        return open_located(locate(fs_view->root_fd, path, links), status);

    int group_count = getgroups(0, NULL);
    gid_t *groups = xcalloc((size_t)group_count + 1, sizeof *groups);
    int fd = -EACCES;

    group_count = getgroups(group_count, groups);
    if (take_rights(fs_view->uid, fs_view->gid, fs_view->groups, fs_view->group_count))
        fd = open_located(locate(fs_view->root_fd, path, links), status);
    take_rights(0, getegid(), groups, (size_t)group_count);
    free(groups);
    return fd;
}

int safe_open_proc(int pid, const char *link, struct stat *status)
{
    char path[96];

    snprintf(path, sizeof path, "/proc/%d/%s", pid, link);
    return open_located(open(path, O_PATH | O_CLOEXEC), status);
}

int fd_copy(int fd)
{
    return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

uint64_t modified_ns(const struct stat *status)
{
    return timespec_ns(status->st_mtim);
}

uint64_t file_version(const struct stat *status)
{
    return hash_pair(hash_pair(status->st_dev, status->st_ino),
                     hash_pair(modified_ns(status), (uint64_t)status->st_size));
}
