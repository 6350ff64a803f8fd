#include "os/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct header {
    int64_t word;
    size_t size;
};

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

void message_body_add(struct message_body *body, const void *bytes, size_t size)
{
    vec_reserve(&body->bytes, body->bytes.count + size);
    memcpy(body->bytes.items + body->bytes.count, bytes, size);
    body->bytes.count += size;
}

void message_body_fini(struct message_body *body)
{
    vec_free(&body->bytes);
    if (body->fd >= 0)
        close(body->fd);
    *body = EMPTY_MESSAGE_BODY;
}

int message_send(int socket, int64_t word, const void *bytes, size_t size, int fd)
{
    struct header header = {word, size};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)(uintptr_t)bytes, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = LENGTH(parts)};
    union control control = {.room = {0}};

    if (fd >= 0) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }

    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));

    return sent < 0 ? -errno : (size_t)sent == sizeof header + size ? 0 : -EPIPE;
}

int message_receive(int socket, int64_t *word, struct message_body *body)
{
    struct header header;
    union control control;
    struct msghdr message = {.msg_iov = &(struct iovec){&header, sizeof header},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};

    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != sizeof header)
        return -EPIPE;
    if (CMSG_FIRSTHDR(&message))
        memcpy(&body->fd, CMSG_DATA(&control.header), sizeof body->fd);
    *word = header.word;
    vec_reserve(&body->bytes, header.size);
    while (body->bytes.count < header.size) {
        ssize_t length = TEMP_FAILURE_RETRY(
            read(socket, body->bytes.items + body->bytes.count, header.size - body->bytes.count));

        if (length <= 0)
            return -EPIPE;
        body->bytes.count += (size_t)length;
    }
    return message.msg_flags & MSG_CTRUNC ? -EMFILE : 0;
}
