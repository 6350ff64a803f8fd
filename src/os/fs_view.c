#include "os/fs_view.h"

#include "os/file.h"
#include "os/helper.h"
#include "os/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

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

/* Gives no descriptor where the root is ours. Looking at a root may ask its file system. */
static int open_root(const struct message_body *request, struct message_body *reply)
{
    int pid = *(const int *)request->bytes.items;
    char path[64];

    if (shares_with_us(pid, "ns/mnt") && shares_with_us(pid, "root"))
        return 0;
    snprintf(path, sizeof path, "/proc/%d/root", pid);
    reply->fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return reply->fd < 0 ? -errno : 0;
}

struct fs_view fs_view_without_root(int pid)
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

    fs_view.pid = pid;
    fs_view.inner_pid = depth ? (int)pids[depth - 1] : pid;
    fs_view.uid = uids[3];
    fs_view.gid = gids[3];
    fs_view.group_count = status_numbers(text, "\nGroups:", fs_view.groups, FS_GROUP_LIMIT);
    return fs_view;
}

struct fs_view fs_view_of_process(int pid)
{
    struct fs_view fs_view = fs_view_without_root(pid);
    struct helper_call call = {open_root, &pid, sizeof pid, .key = (uint64_t)pid};
    struct message_body reply;

    if (!fs_view.inner_pid)
        return fs_view;
    /* It is exiting, and its rights may have held only inside a container. */
    if (helper_call(&call, &reply) && !fs_view.uid)
        fs_view_limit_to_anyone(&fs_view);
    fs_view.root_fd = reply.fd;
    vec_free(&reply.bytes);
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
