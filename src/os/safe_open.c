#include "os/safe_open.h"

#include "base/clock.h"
#include "base/hash.h"
#include "os/file.h"
#include "os/file_copy.h"
#include "os/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct open_request {
    struct file_query query; /* its path and its root's descriptor are not the helper's */
    char path[PATH_MAX];
};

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
    if (fstat(handle, status)) {
        fd = -errno;
    } else if (S_ISREG(status->st_mode)) {
        snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
        /* Without O_NONBLOCK, the holder of a lease could keep us waiting. */
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        fd = fd < 0 ? -errno : fd;
    }
    close(handle);
    return fd;
}

static int locate_query(const struct file_query *query)
{
    char path[96];

    if (!query->proc_pid)
        return locate(query->fs_view.root_fd, query->path, query->links);
    snprintf(path, sizeof path, "/proc/%d/%s", query->proc_pid, query->path);
    return open(path, O_PATH | O_CLOEXEC);
}

static int open_with_rights(const struct file_query *query, struct stat *status)
{
    const struct fs_view *fs_view = &query->fs_view;

    if (!fs_view->uid || geteuid())
        return open_located(locate_query(query), status);

    int group_count = getgroups(0, NULL);
    gid_t *groups = xcalloc((size_t)group_count + 1, sizeof *groups);
    int fd = -EACCES;

    group_count = getgroups(group_count, groups);
    if (take_rights(fs_view->uid, fs_view->gid, fs_view->groups, fs_view->group_count))
        fd = open_located(locate_query(query), status);
    take_rights(0, getegid(), groups, (size_t)group_count);
    free(groups);
    return fd;
}

/* Gives the copy, with its original's times, or else closes it and gives the error. */
static int finish_copy(int copy, int error, const struct stat *status)
{
    if (error) {
        fd_close(&copy);
        return error;
    }
    futimens(copy, (struct timespec[]){status->st_atim, status->st_mtim});
    return copy;
}

/* In a child of the helper's, for there is no way back. Takes the handle, if there is one. */
static int fill_as_user(const struct file_query *query, const struct fs_view *user, int handle,
                        int copy, struct stat *status)
{
    if (syscall(SYS_setgroups, user->group_count, user->groups) ||
        syscall(SYS_setresgid, user->gid, user->gid, user->gid) ||
        syscall(SYS_setresuid, user->uid, user->uid, user->uid))
        return -EACCES;
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    int fd = open_located(handle >= 0 ? handle : locate_query(query), status);

    if (fd < 0)
        return fd;
    return file_version(status) == query->known_version ? -EALREADY
                                                        : file_copy_fill(copy, fd, status);
}

/* A user's FUSE mount refuses root, and any process that has an id of another user's left. */
static int copy_as_user(const struct file_query *query, struct stat *status)
{
    struct fs_view user = query->proc_pid ? fs_view_without_root(query->proc_pid) : query->fs_view;

    /* Where a user's processes may trace one that has changed its ids, it would lend them ours. */
    char dumpable[8];

    if (!user.uid || file_read(dumpable, sizeof dumpable, "/proc/sys/fs/suid_dumpable") <= 0 ||
        dumpable[0] == '1')
        return -EACCES;

    struct stat *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (shared == MAP_FAILED)
        return -ENOMEM;

    int handle = query->proc_pid ? locate_query(query) : -1;
    int copy = file_copy_new(handle);
    int pid = copy < 0 ? -1 : fork();
    int end = 0;

    if (pid == 0)
        _exit(-fill_as_user(query, &user, handle, copy, shared));

    int result =
        pid > 0 && waitpid(pid, &end, 0) == pid && WIFEXITED(end) ? -WEXITSTATUS(end) : -EACCES;

    *status = *shared;
    munmap(shared, sizeof *shared);
    fd_close(&handle);
    return finish_copy(copy, result, status);
}

/* Takes the descriptor. */
static int copy_of(int fd, const struct stat *status)
{
    int copy = file_copy_new(fd);
    int result = copy < 0 ? copy : file_copy_fill(copy, fd, status);

    close(fd);
    return finish_copy(copy, result, status);
}

static int serve_open(const struct message_body *request, struct message_body *reply)
{
    const struct open_request *wanted = (const struct open_request *)request->bytes.items;
    struct file_query query = wanted->query;
    struct stat status = {0};

    query.path = wanted->path;
    query.fs_view.root_fd = request->fd;

    int fd = open_with_rights(&query, &status);

    if (fd == -EACCES && helper_is_current() && !geteuid()) {
        fd = copy_as_user(&query, &status);
    } else if (fd >= 0 && file_version(&status) == query.known_version) {
        close(fd);
        fd = -EALREADY;
    } else if (fd >= 0 && !file_is_local(fd)) {
        fd = copy_of(fd, &status);
    }
    message_body_add(reply, &status, sizeof status);
    reply->fd = fd < 0 ? -1 : fd;
    return fd < 0 ? fd : 0;
}

int safe_open_query(const struct file_query *query, struct stat *status)
{
    struct open_request request;
    struct message_body reply;
    size_t path_size = strlen(query->path) + 1;

    if (path_size > sizeof request.path)
        return -ENAMETOOLONG;
    request.query = *query;
    memcpy(request.path, query->path, path_size);

    struct helper_call call = {
        .function = serve_open,
        .request = &request,
        .request_size = offsetof(struct open_request, path) + path_size,
        .fd = &query->fs_view.root_fd,
        .key = query->key,
        .takes_late_reply = true,
    };
    int result = helper_call(&call, &reply);

    if (reply.bytes.count == sizeof *status)
        memcpy(status, reply.bytes.items, sizeof *status);
    vec_free(&reply.bytes);
    return result ? result : reply.fd;
}

int safe_open(const struct fs_view *fs_view, const char *path, enum links links,
              struct stat *status)
{
    uint64_t root = fs_view->root_fd < 0 ? 0 : (uint64_t)fs_view->pid + 1;
    uint64_t key = hash_pair(hash_pair(hash_text(path), links), hash_pair(root, fs_view->uid));

    return safe_open_query(&(struct file_query){*fs_view, path, links, .key = key}, status);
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
