#include "collect/files/perf_data/stream.h"

#include "collect/files/perf_data/fields.h"
#include "collect/files/perf_data/header.h"

#define CHUNK_BYTES ((size_t)512 << 10)
#define LONGEST_RECORD UINT16_MAX

struct chunk {
    size_t holds;
    struct chunk *next_spare;
    uint8_t bytes[CHUNK_BYTES];
};

void stream_hold(struct chunk *chunk)
{
    chunk->holds++;
}

void stream_release(struct record_stream *stream, struct chunk *chunk)
{
    if (!chunk || --chunk->holds)
        return;
    chunk->next_spare = stream->spare;
    stream->spare = chunk;
    stream->held_bytes -= CHUNK_BYTES;
}

static size_t unused(const struct window *window)
{
    return window->end - window->start;
}

/* Sees to it that the record which the window starts with will fit, whatever its size. */
static void make_room(struct record_stream *stream, struct window *window)
{
    if (window->chunk && window->start + LONGEST_RECORD <= CHUNK_BYTES)
        return;

    struct chunk *chunk = stream->spare;

    if (chunk)
        stream->spare = chunk->next_spare;
    else
        chunk = xmalloc(sizeof *chunk);
    chunk->holds = 1;
    stream->held_bytes += CHUNK_BYTES;
    if (window->chunk)
        memcpy(chunk->bytes, window->chunk->bytes + window->start, unused(window));
    stream_release(stream, window->chunk);
    *window = (struct window){.chunk = chunk, .end = unused(window)};
}

static bool read_more(struct record_stream *stream)
{
    struct window *window = &stream->plain;

    make_room(stream, window);

    uint64_t left = stream->end_offset - stream->input->offset;
    size_t room = CHUNK_BYTES - window->end;
    size_t size = left ? input_read(stream->input, window->chunk->bytes + window->end, 1,
                                    left < room ? left : room)
                       : 0;

    window->end += size;
    return size;
}

static void expand_more(struct record_stream *stream)
{
    struct window *window = &stream->expanded;

    make_room(stream, window);

    ZSTD_outBuffer out = {window->chunk->bytes, CHUNK_BYTES, window->end};

    if (ZSTD_isError(ZSTD_decompressStream(stream->expander, &out, &stream->packed)))
        stream->fault = "compressed records that do not expand";
    window->end = out.pos;
    stream->expander_has_more = stream->packed.pos < stream->packed.size || out.pos == out.size;
}

static void skip(struct record_stream *stream, uint64_t size)
{
    struct window *window = &stream->plain;

    while (size > unused(window)) {
        size -= unused(window);
        window->start = window->end;
        if (!read_more(stream)) {
            stream->is_cut = true;
            return;
        }
    }
    window->start += size;
}

void stream_init(struct record_stream *stream, struct input *input, uint64_t start, uint64_t end)
{
    *stream = (struct record_stream){.input = input, .end_offset = end};
    skip(stream, start);
}

void stream_fini(struct record_stream *stream)
{
    stream_release(stream, stream->plain.chunk);
    stream_release(stream, stream->expanded.chunk);
    for (struct chunk *chunk; (chunk = stream->spare);) {
        stream->spare = chunk->next_spare;
        free(chunk);
    }
    ZSTD_freeDStream(stream->expander);
}

/* False unless the window starts with a whole record. */
static bool take(struct record_stream *stream, struct window *window, struct raw_record *record)
{
    if (unused(window) < sizeof record->header)
        return false;
    record->chunk = window->chunk;
    record->bytes = window->chunk->bytes + window->start;
    memcpy(&record->header, record->bytes, sizeof record->header);
    if (record->header.size < sizeof record->header)
        stream->fault = "a record that is shorter than its own header";
    if (stream->fault || record->header.size > unused(window))
        return false;
    window->start += record->header.size;
    return true;
}

/* All compressed records together are one zstd stream, and a record may lie across two of them. */
static void begin_expanding(struct record_stream *stream, uint32_t type, struct fields body)
{
    if (type == TOOL_COMPRESSED_PADDED)
        body = fields_part(&body, fields_u64(&body));
    if (!stream->expander)
        stream->expander = must(ZSTD_createDStream());
    stream->packed = (ZSTD_inBuffer){.src = body.at, .size = body.left};
    stream->expander_has_more = true;
}

/* False for a record that is only a wrapper. One that a payload follows keeps only its header. */
static bool unwrap(struct record_stream *stream, struct raw_record *record)
{
    struct fields body = {.at = record->bytes + sizeof record->header,
                          .left = record->header.size - sizeof record->header};
    uint32_t type = record->header.type;

    if (type == TOOL_COMPRESSED || type == TOOL_COMPRESSED_PADDED) {
        begin_expanding(stream, type, body);
        return false;
    }
    if (type == TOOL_AUXTRACE || type == TOOL_TRACING_DATA) {
        record->header.size = 0;
        skip(stream, type == TOOL_AUXTRACE ? fields_u64(&body) : fields_u32(&body));
    }
    return true;
}

bool stream_next(struct record_stream *stream, struct raw_record *record)
{
    while (!stream->fault) {
        if (take(stream, &stream->expanded, record))
            return true;
        if (stream->expander_has_more && !stream->fault) {
            expand_more(stream);
        } else if (take(stream, &stream->plain, record)) {
            if (unwrap(stream, record))
                return true;
        } else if (!stream->fault && !read_more(stream)) {
            stream->is_cut |=
                unused(&stream->plain) || unused(&stream->expanded) ||
                (stream->end_offset != UINT64_MAX && stream->input->offset < stream->end_offset);
            break;
        }
    }
    return false;
}

uint64_t stream_offset(const struct record_stream *stream)
{
    return stream->input->offset - unused(&stream->plain);
}
