#include "os/process_memory.h"

#include "os/helper.h"
#include "os/procfs.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct memory_request {
    size_t tid;
    size_t size;
    struct iovec ranges[IOV_MAX];
};

static ssize_t read_ranges(int fd, const struct iovec *ranges, size_t count, uint8_t *bytes)
{
    ssize_t total = 0;

    for (size_t i = 0; i < count; i++) {
        ssize_t length = pread(fd, bytes + total, ranges[i].iov_len, (off_t)ranges[i].iov_base);

        total += length > 0 ? length : 0;
        if (length != (ssize_t)ranges[i].iov_len)
            break;
    }
    errno = EFAULT;
    return total ? total : -1;
}

static int read_memory(const struct message_body *request, struct message_body *reply)
{
    const struct memory_request *wanted = (const struct memory_request *)request->bytes.items;
    size_t count =
        (request->bytes.count - offsetof(struct memory_request, ranges)) / sizeof *wanted->ranges;

    vec_reserve(&reply->bytes, wanted->size);

    struct iovec local = {reply->bytes.items, wanted->size};
    ssize_t length =
        request->fd >= 0
            ? read_ranges(request->fd, wanted->ranges, count, local.iov_base)
            : process_vm_readv((pid_t)wanted->tid, &local, 1, wanted->ranges, count, 0);

    if (length < 0)
        return -errno;
    reply->bytes.count = (size_t)length;
    return (int)length;
}

/* Under Yama only an ancestor may read, and the helper is none. Opening takes no mmap lock. */
static int call_as_ancestor(struct helper_call call, int tid, struct message_body *reply)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/mem", tid);

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return -EPERM;
    call.fd = &fd;
    message_body_fini(reply);

    int result = helper_call(&call, reply);

    close(fd);
    return result;
}

ssize_t process_read_memory(pid_t tid, const struct iovec *local, unsigned long local_count,
                            const struct iovec *remote, unsigned long remote_count,
                            unsigned long flags)
{
    static _Thread_local bool needs_ancestor; /* each refusal is written to the kernel's log */
    struct memory_request request;
    struct message_body reply = EMPTY_MESSAGE_BODY;
    struct helper_call call = {read_memory, &request,
                               offsetof(struct memory_request, ranges) +
                                   remote_count * sizeof *remote,
                               .key = (uint64_t)tid};

    assert(local_count == 1 && remote_count <= IOV_MAX && !flags);
    (void)local_count, (void)flags;
    request.tid = (size_t)tid;
    request.size = local->iov_len;
    memcpy(request.ranges, remote, remote_count * sizeof *remote);

    int result = needs_ancestor ? -EPERM : helper_call(&call, &reply);

    if (result == -EPERM && proc_is_ours()) {
        result = call_as_ancestor(call, tid, &reply);
        needs_ancestor = result != -EPERM;
    }
    if (result > 0)
        memcpy(local->iov_base, reply.bytes.items, (size_t)result);
    message_body_fini(&reply);
    if (result >= 0)
        return result;
    errno = -result;
    return -1;
}

static int read_cmdline(const struct message_body *request, struct message_body *reply)
{
    uint32_t size;
    char *args = proc_read_args(*(const int *)request->bytes.items, &size);

    if (args)
        message_body_add(reply, args, size);
    free(args);
    return (int)size;
}

char *process_read_cmdline(int pid, uint32_t *size)
{
    struct helper_call call = {read_cmdline, &pid, sizeof pid, .key = (uint64_t)pid};
    struct message_body reply = EMPTY_MESSAGE_BODY;
    /* Most brief processes are gone by now, and this is far cheaper than a call. */
    int result = proc_exists(pid, pid) ? helper_call(&call, &reply) : -ESRCH;
    char *args = result > 0 ? xmemdup(reply.bytes.items, (size_t)result) : NULL;

    *size = args ? (uint32_t)result : 0;
    message_body_fini(&reply);
    return args;
}

struct maps_request {
    size_t tid;
    size_t limit;
};

static int read_code_maps(const struct message_body *request, struct message_body *reply)
{
    struct maps_request wanted = *(const struct maps_request *)request->bytes.items;
    char path[64];
    char *line = NULL;
    size_t room = 0;
    int result = -ESRCH;

    snprintf(path, sizeof path, "/proc/%zu/maps", wanted.tid);

    FILE *file = fopen(path, "re");

    if (!file)
        return -errno;
    for (ssize_t length; wanted.limit && (length = getline(&line, &room, file)) > 0; result = 0) {
        const char *rights = strchrnul(line, ' ');

        if (strnlen(rights, 4) == 4 && rights[3] == 'x') {
            message_body_add(reply, line, (size_t)length);
            wanted.limit--;
        }
    }
    message_body_add(reply, "", 1);
    free(line);
    fclose(file);
    return result;
}

int process_read_code_maps(int tid, size_t limit, char **text)
{
    struct maps_request request = {(size_t)tid, limit};
    /* A process with very many mappings may never be read in time. */
    struct helper_call call = {read_code_maps, &request, sizeof request, .key = (uint64_t)tid,
                               .takes_late_reply = true};
    struct message_body reply;
    int result = helper_call(&call, &reply);

    *text = result ? NULL : xstrdup((const char *)reply.bytes.items);
    message_body_fini(&reply);
    return result;
}
