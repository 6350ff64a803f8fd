#include "collect/tasks/uid_changes.h"

#include "collect/tasks/registry.h"

#include <arpa/inet.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <stddef.h>
#include <sys/socket.h>
#include <unistd.h>

#define PAYLOAD_AT NLMSG_LENGTH(sizeof(struct cn_msg))
#define BUFFER_BYTES (4 << 20)

static bool send_operation(int fd, uint32_t operation)
{
    uint8_t bytes[PAYLOAD_AT + sizeof operation];
    struct nlmsghdr header = {.nlmsg_len = sizeof bytes, .nlmsg_type = NLMSG_DONE};
    struct cn_msg message = {.id = {CN_IDX_PROC, CN_VAL_PROC}, .len = sizeof operation};

    memcpy(bytes, &header, sizeof header);
    memcpy(bytes + NLMSG_HDRLEN, &message, sizeof message);
    memcpy(bytes + PAYLOAD_AT, &operation, sizeof operation);
    return send(fd, bytes, sizeof bytes, 0) > 0;
}

void uid_changes_open(struct uid_changes *changes)
{
    /* The kernel drops the other kinds of event, of which there is one for every fork. */
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, PAYLOAD_AT + offsetof(struct proc_event, what)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(PROC_EVENT_UID), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = {LENGTH(steps), steps};
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC};

    *changes = NO_UID_CHANGES;
    if (proc_in_pid_namespace())
        return;

    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_CONNECTOR);

    if (fd < 0)
        return;
    setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){BUFFER_BYTES}, sizeof(int));
    if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        send_operation(fd, PROC_CN_MCAST_LISTEN))
        *changes = (struct uid_changes){.fd = fd, .clock_offset_ns = proc_monotonic_offset_ns()};
    else
        close(fd);
}

void uid_changes_close(struct uid_changes *changes)
{
    if (changes->fd >= 0) {
        send_operation(changes->fd, PROC_CN_MCAST_IGNORE);
        close(changes->fd);
    }
    vec_free(&changes->pending);
}

void uid_changes_read(struct uid_changes *changes)
{
    uint8_t bytes[PAYLOAD_AT + sizeof(struct proc_event)] = {0};
    struct sockaddr_nl sender = {0};
    struct proc_event event;

    while (changes->fd >= 0 &&
           recvfrom(changes->fd, bytes, sizeof bytes, 0, (struct sockaddr *)&sender,
                    &(socklen_t){sizeof sender}) > 0) {
        memcpy(&event, bytes + PAYLOAD_AT, sizeof event);

        const struct id_proc_event *id = &event.event_data.id;

        /* A process's user is that of its first thread. Only the kernel has port 0. */
        if (!sender.nl_pid && event.what == PROC_EVENT_UID && id->process_pid == id->process_tgid)
            vec_push(&changes->pending,
                     (struct uid_change){event.timestamp_ns + changes->clock_offset_ns,
                                         id->process_tgid, id->e.euid});
    }
}

void uid_changes_apply(struct uid_changes *changes, struct tasks *tasks, uint64_t time_ns)
{
    for (; changes->next < changes->pending.count; changes->next++) {
        const struct uid_change *change = &changes->pending.items[changes->next];

        if (change->time_ns > time_ns)
            return;

        struct task_process *process = tasks_find_process(tasks, change->pid);

        if (process)
            process_set_user(tasks, process, change->uid);
    }
    changes->pending.count = changes->next = 0;
}
