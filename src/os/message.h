/* Messages on a stream socket between pmutop and its helper: a header, bytes and a descriptor. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct message_body {
    VEC(uint8_t) bytes;
    int fd; /* or -1 */
};

#define EMPTY_MESSAGE_BODY ((struct message_body){.fd = -1})

void message_body_add(struct message_body *body, const void *bytes, size_t size);

/* Leaves it empty. */
void message_body_fini(struct message_body *body);

/* `word` is the sender's to choose. The descriptor, or -1, stays the caller's. 0 or -errno. */
int message_send(int socket, int64_t word, const void *bytes, size_t size, int fd);

/*
 * Fills an empty body. 0, or -EPIPE if the other side has gone, or -EMFILE if all came but the
 * descriptor.
 */
int message_receive(int socket, int64_t *word, struct message_body *body);
