#include "collect/replay/file_feed.h"

#include "collect/replay/local_code.h"
#include "collect/replay/readers.h"
#include "os/channel.h"
#include "os/safe_open.h"
#include "os/thread.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The reader stays so many updates ahead at most, which bounds the memory between the threads. */
#define UPDATES_AHEAD 8

struct file_feed {
    struct feed feed;
    const struct file_config *config;
    struct input input;     /* the reader's, once it runs */
    struct channel updates; /* from the reader */
    int room_fd;            /* a semaphore: how many more the reader may send */
    int stop_fd;
    pthread_t reader;
    bool is_running;
    bool has_ended;          /* the last update has been received */
    struct update *first;    /* received while opening */
    struct local_code *code; /* or NULL */
};

static bool send_update(void *context, struct update *update)
{
    struct file_feed *file = context;
    eventfd_t taken;

    /* The reader has all signals blocked, so this cannot be interrupted. */
    eventfd_read(file->room_fd, &taken);
    channel_send(&file->updates, update);
    return poll(&(struct pollfd){.fd = file->stop_fd, .events = POLLIN}, 1, 0) <= 0;
}

static void *run_reader(void *context)
{
    struct file_feed *file = context;

    read_updates(&file->input, file->config, (struct receiver){send_update, file});
    return NULL;
}

static struct update *receive(struct file_feed *file)
{
    struct update *update = channel_receive(&file->updates);

    if (update) {
        file->has_ended = update->ends;
        eventfd_write(file->room_fd, 1);
    }
    return update;
}

static struct update *next(struct feed *feed)
{
    struct file_feed *file = (struct file_feed *)feed;
    struct update *update = file->first ? file->first : receive(file);

    file->first = NULL;
    if (file->code && update)
        local_code_note(file->code, update);
    return update || !file->code ? update : local_code_answer(file->code);
}

static void request(struct feed *feed, const struct collect_request *request)
{
    struct file_feed *file = (struct file_feed *)feed;

    if (file->code)
        local_code_request(file->code, request);
    channel_wake(&file->updates);
}

static void finish(struct feed *feed)
{
    eventfd_write(((struct file_feed *)feed)->stop_fd, 1);
}

/* Asks for the end once `quit_fd` is readable, and waits on. */
static struct update *await_update(struct file_feed *file, int quit_fd)
{
    struct pollfd fds[] = {{.fd = quit_fd, .events = POLLIN},
                           {.fd = file->updates.fd, .events = POLLIN}};
    struct update *update;

    while (!(update = receive(file))) {
        if (poll(fds, LENGTH(fds), -1) > 0 && fds[0].revents) {
            finish(&file->feed);
            fds[0].fd = -1;
        }
    }
    return update;
}

static void discard(void *update)
{
    update_free(update);
}

static void close_feed(struct feed *feed)
{
    struct file_feed *file = (struct file_feed *)feed;

    if (file->is_running) {
        finish(feed);
        while (!file->has_ended)
            update_free(await_update(file, -1));
        pthread_join(file->reader, NULL);
    }
    update_free(file->first);
    channel_close(&file->updates, discard);
    input_close(&file->input);
    local_code_free(file->code);
    fd_close(&file->room_fd);
    fd_close(&file->stop_fd);
    fd_close(&file->feed.fd);
    free(file);
}

static bool watch(struct file_feed *file, int fd)
{
    return epoll_ctl(file->feed.fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) ==
           0;
}

static int start(struct file_feed *file, const char *path, struct error *error)
{
    if (channel_open(&file->updates) < 0 || file->room_fd < 0 || file->stop_fd < 0 ||
        !watch(file, file->updates.fd) || (file->code && !watch(file, local_code_fd(file->code))))
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    if (input_open(&file->input, path, file->stop_fd, error) < 0)
        return -1;

    int failure = thread_start(&file->reader, run_reader, file);

    file->is_running = !failure;
    return failure ? error_set(error, "cannot start a thread: %s", strerror(failure)) : 0;
}

struct feed *file_feed_open(const char *path, const struct file_config *config, int quit_fd,
                            struct error *error)
{
    struct file_feed *file = xmalloc(sizeof *file);

    *file = (struct file_feed){
        .feed = {.fd = epoll_create1(EPOLL_CLOEXEC),
                 .next = next,
                 .request = request,
                 .finish = finish,
                 .close = close_feed},
        .config = config,
        .input.fd = -1,
        .code = config->is_interactive ? local_code_new() : NULL,
        .room_fd = eventfd(UPDATES_AHEAD, EFD_CLOEXEC | EFD_SEMAPHORE),
        .stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    if (start(file, path, error) == 0) {
        file->first = await_update(file, quit_fd);
        channel_wake(&file->updates);
        if (!file->first->failure)
            return &file->feed;
        error_set(error, "%s", file->first->failure);
    }
    close_feed(&file->feed);
    return NULL;
}
