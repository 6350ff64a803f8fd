#include "app/output_tail.h"

#include "base/alloc.h"
#include "os/safe_open.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TAIL_BYTES (256 << 10)

struct output_tail {
    int read_fd;
    int stop_fd;
    pthread_t reader;

    /* The reader's, until it is joined. */
    uint64_t total;
    char ring[TAIL_BYTES];
};

/* How many bytes came; 0 at the end. */
static size_t read_some(struct output_tail *tail)
{
    size_t at = tail->total % TAIL_BYTES;
    ssize_t size = read(tail->read_fd, tail->ring + at, TAIL_BYTES - at);

    if (size <= 0)
        return 0;
    tail->total += (size_t)size;
    return (size_t)size;
}

static void *run_reader(void *context)
{
    struct output_tail *tail = context;
    struct pollfd fds[] = {{.fd = tail->stop_fd, .events = POLLIN},
                           {.fd = tail->read_fd, .events = POLLIN}};
    int waiting = 0;

    while (poll(fds, LENGTH(fds), -1) < 0 || (!fds[0].revents && read_some(tail)))
        continue;
    /* Only what is there now: a process that the command left behind may write for ever. */
    ioctl(tail->read_fd, FIONREAD, &waiting);
    for (uint64_t end = tail->total + (uint64_t)waiting; tail->total < end && read_some(tail);)
        continue;
    return NULL;
}

static void output_tail_free(struct output_tail *tail)
{
    fd_close(&tail->read_fd);
    fd_close(&tail->stop_fd);
    free(tail);
}

struct output_tail *output_tail_open(int *write_fd)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;

    struct output_tail *tail = xcalloc(1, sizeof *tail);

    tail->read_fd = ends[0];
    tail->stop_fd = eventfd(0, EFD_CLOEXEC);

    int failure = tail->stop_fd < 0 ? errno : thread_start(&tail->reader, run_reader, tail);

    if (failure) {
        close(ends[1]);
        output_tail_free(tail);
        errno = failure;
        return NULL;
    }
    *write_fd = ends[1];
    return tail;
}

void output_tail_close(struct output_tail *tail, FILE *out)
{
    eventfd_write(tail->stop_fd, 1);
    pthread_join(tail->reader, NULL);

    size_t at = tail->total % TAIL_BYTES;

    if (tail->total > TAIL_BYTES)
        fprintf(out, "pmutop: the command's first %" PRIu64 " bytes of output were not kept\n",
                tail->total - TAIL_BYTES);
    if (tail->total >= TAIL_BYTES)
        fwrite(tail->ring + at, 1, TAIL_BYTES - at, out);
    fwrite(tail->ring, 1, at, out);
    fflush(out);
    output_tail_free(tail);
}
