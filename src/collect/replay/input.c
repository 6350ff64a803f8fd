#include "collect/replay/input.h"

#include "base/clock.h"
#include "os/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES 65536

int input_open(struct input *input, const char *path, int stop_fd, struct error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    struct stat status;

    /* Without O_NONBLOCK a FIFO would be waited for here, where nothing can stop it. */
    *input = (struct input){
        .name = is_standard ? "standard input" : path,
        .fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                          : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK),
        .stop_fd = stop_fd,
    };

    /* perf record --threads and --kcore write a folder, with the header in this file. */
    int inner_fd =
        input->fd < 0 ? -1 : openat(input->fd, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (inner_fd >= 0) {
        close(input->fd);
        input->fd = inner_fd;
    }
    if (input->fd < 0 || fstat(input->fd, &status) < 0) {
        error_set(error, "cannot open %s: %s", input->name, strerror(errno));
    } else if (S_ISDIR(status.st_mode)) {
        error_set(error, "%s is a folder; give a recording or a perf.data file", input->name);
    } else if (isatty(input->fd)) {
        error_usage(error, "%s is a terminal; give a file, or pipe a recording in", input->name);
    } else {
        input->is_regular = S_ISREG(status.st_mode) && lseek(input->fd, 0, SEEK_CUR) == 0;
        input->size = (uint64_t)status.st_size;
        input->written_ns = input->is_regular ? modified_ns(&status) : clock_ns(CLOCK_REALTIME);
        return 0;
    }
    input_close(input);
    return -1;
}

void input_close(struct input *input)
{
    fd_close(&input->fd);
}

static bool wait_for_bytes(struct input *input)
{
    struct pollfd fds[] = {{.fd = input->stop_fd, .events = POLLIN},
                           {.fd = input->fd, .events = POLLIN}};

    while (poll(fds, LENGTH(fds), -1) < 0 && errno == EINTR)
        continue;
    input->was_stopped |= fds[0].revents != 0;
    return !input->was_stopped;
}

static size_t read_between(struct input *input, uint8_t *buffer, size_t least, size_t most)
{
    size_t size = 0;

    while (size < least && wait_for_bytes(input)) {
        ssize_t done = read(input->fd, buffer + size, most - size);

        if (done > 0) {
            size += (size_t)done;
        } else if (done == 0 || (errno != EINTR && errno != EAGAIN)) {
            input->error_number = done ? errno : 0;
            break;
        }
    }
    return size;
}

void input_peek(struct input *input)
{
    input->start_size = read_between(input, input->start, INPUT_PEEK_SIZE, INPUT_PEEK_SIZE);
}

size_t input_read(struct input *input, void *buffer, size_t least, size_t most)
{
    size_t size = 0;

    for (; size < most && input->offset + size < input->start_size; size++)
        ((uint8_t *)buffer)[size] = input->start[input->offset + size];
    if (size < least)
        size += read_between(input, (uint8_t *)buffer + size, least - size, most - size);
    input->offset += size;
    return size;
}

bool input_read_at(const struct input *input, void *buffer, size_t size, uint64_t offset)
{
    return offset <= input->size && size <= input->size - offset &&
           pread(input->fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

int input_make_regular(struct input *input, struct error *error)
{
    const char *given = secure_getenv("TMPDIR");
    const char *folder = given && *given ? given : "/var/tmp";
    int fd = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    uint8_t *buffer = xmalloc(COPY_BYTES);
    bool has_failed = fd < 0;

    for (size_t size; !has_failed && (size = input_read(input, buffer, 1, COPY_BYTES));) {
        errno = ENOSPC; /* what a short write means */
        has_failed = write(fd, buffer, size) != (ssize_t)size;
    }
    if (has_failed)
        error_set(error, "cannot keep a copy of %s in %s: %s; give its path, or set TMPDIR",
                  input->name, folder, strerror(errno));
    free(buffer);
    input_close(input);
    input->fd = fd;
    input->is_regular = true;
    input->size = input->offset;
    input->offset = 0;
    if (has_failed)
        return -1;
    lseek(fd, (off_t)input->start_size, SEEK_SET);
    return input_check(input, error);
}

int input_check(const struct input *input, struct error *error)
{
    return input->error_number
               ? error_set(error, "cannot read %s: %s", input->name, strerror(input->error_number))
               : 0;
}
