#include "os/channel.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

int channel_open(struct channel *channel)
{
    *channel = (struct channel){.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    return channel->fd < 0 ? -errno : 0;
}

void channel_close(struct channel *channel, void (*discard)(void *item))
{
    for (void *item; (item = queue_pop(&channel->queue));)
        discard(item);
    if (channel->fd >= 0)
        close(channel->fd);
}

void channel_wake(struct channel *channel)
{
    eventfd_write(channel->fd, 1);
}

bool channel_send(struct channel *channel, void *item)
{
    if (!queue_push(&channel->queue, item))
        return false;
    channel_wake(channel);
    return true;
}

void *channel_receive(struct channel *channel)
{
    void *item = queue_pop(&channel->queue);
    eventfd_t wakes;

    if (item)
        return item;
    /* Look again after clearing the descriptor, or an item sent in between would wake nobody. */
    eventfd_read(channel->fd, &wakes);
    return queue_pop(&channel->queue);
}
