/*
 * The records of a perf.data, one after another, with compressed ones expanded. Each is mapped or
 * read into a chunk of memory, and used where it lies for as long as someone holds the chunk.
 */
#pragma once

#include "collect/replay/input.h"

#include <linux/perf_event.h>
#include <zstd.h>

struct chunk;

struct raw_record {
    struct perf_event_header header; /* in this machine's byte order */
    const uint8_t *bytes;            /* from the header on, at any alignment */
    struct chunk *chunk;
};

struct stream_window {
    struct chunk *chunk;
    size_t start; /* of the bytes that are not used yet */
    size_t end;
};

struct record_stream {
    struct input *input;
    uint64_t end_offset;
    bool maps;
    bool is_swapped;
    struct stream_window plain;
    struct stream_window expanded;
    ZSTD_DStream *expander;
    ZSTD_inBuffer packed;
    bool expander_has_more;
    uint64_t packed_bytes; /* so far */
    uint64_t expanded_bytes;
    uint64_t expanded_records;
    struct chunk *spare;
    size_t held_bytes; /* of the chunks in use, but for mapped ones, which the kernel can reclaim */
    const char *fault; /* to follow "it has" */
    bool is_truncated; /* it ended inside a record */
};

/* The records lie from `start` up to `end`, or to the input's end for UINT64_MAX. */
void stream_init(struct record_stream *stream, struct input *input, uint64_t start, uint64_t end,
                 bool is_swapped);

/* Every hold must have been released. */
void stream_fini(struct record_stream *stream);

/* False at the end, and for a fault. The bytes last until the next call, unless they are held. */
bool stream_next(struct record_stream *stream, struct raw_record *record);

void stream_hold(struct chunk *chunk);
void stream_release(struct record_stream *stream, struct chunk *chunk);

/* Where in the input the next record lies. */
uint64_t stream_offset(const struct record_stream *stream);
