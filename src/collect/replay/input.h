/* A file or a pipe, read from its start by a thread that may wait but can be stopped. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define INPUT_PEEK_SIZE 16

struct input {
    const char *name; /* for messages */
    int fd;
    int stop_fd;     /* once it polls readable, the input seems to end; or -1 */
    bool is_regular; /* input_read_at() works, and `size` is known */
    uint64_t size;
    uint64_t written_ns; /* wall clock; for a pipe, when it was opened */

    uint64_t offset;  /* of the next byte */
    int error_number; /* why a read came short; 0 at the end */
    bool was_stopped;

    uint8_t start[INPUT_PEEK_SIZE]; /* set by input_peek() */
    size_t start_size;
};

/* "-" is standard input, which is duplicated. The path is borrowed. 0 or -1. */
int input_open(struct input *input, const char *path, int stop_fd, struct error *error);
void input_close(struct input *input);

/* Fills `start`, unless the input is shorter. Those bytes are still to be read. */
void input_peek(struct input *input);

/* Reads `least` to `most` bytes, or fewer if the input ends. Gives how many. */
size_t input_read(struct input *input, void *buffer, size_t least, size_t most);

/* False unless the file has all of those bytes. */
bool input_read_at(const struct input *input, void *buffer, size_t size, uint64_t offset);

/* Before any read: copies a pipe into a temporary file without a name, and reads that. 0 or -1. */
int input_make_regular(struct input *input, struct error *error);

/* After a short read: -1 and the error if it failed, 0 if the input just ended. */
int input_check(const struct input *input, struct error *error);
