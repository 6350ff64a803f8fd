#include "collect/replay/perf_stream.h"

#include "collect/dso/elf_file.h"
#include "collect/replay/byte_order.h"
#include "collect/replay/perf_header.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

#define CHUNK_BYTES ((size_t)512 << 10)
#define MAPPED_BYTES ((size_t)4 << 20)
#define MAPPING_ALIGNMENT ((size_t)2 << 20) /* of any page size, and lets large pages be used */
#define LONGEST_RECORD UINT16_MAX

/*
 * For each compressed byte, past the first FREE_PACKED_BYTES. A real record has a time of its own,
 * which takes some bits, so even the largest copies of an unchanging stack stay well below these.
 */
#define EXPANDED_BYTES_LIMIT 8192
#define EXPANDED_RECORDS_LIMIT 8
#define FREE_PACKED_BYTES 32768

struct chunk {
    size_t holds;
    struct chunk *next_spare;
    uint8_t *bytes;
    size_t size;
    bool is_mapped;
};

void stream_hold(struct chunk *chunk)
{
    chunk->holds++;
}

void stream_release(struct record_stream *stream, struct chunk *chunk)
{
    if (!chunk || --chunk->holds)
        return;
    if (chunk->is_mapped) {
        munmap(chunk->bytes, chunk->size);
        free(chunk);
    } else {
        stream->held_bytes -= chunk->size;
        chunk->next_spare = stream->spare;
        stream->spare = chunk;
    }
}

static size_t unused(const struct stream_window *window)
{
    return window->end - window->start;
}

/* Sees to it that the record which the window starts with will fit, whatever its size. */
static void make_room(struct record_stream *stream, struct stream_window *window)
{
    if (window->chunk && window->start + LONGEST_RECORD <= CHUNK_BYTES)
        return;

    struct chunk *chunk = stream->spare;

    if (chunk)
        stream->spare = chunk->next_spare;
    else
        chunk = xmalloc(sizeof *chunk + CHUNK_BYTES);
    *chunk = (struct chunk){.holds = 1, .bytes = (uint8_t *)(chunk + 1), .size = CHUNK_BYTES};
    stream->held_bytes += CHUNK_BYTES;
    if (window->chunk)
        memcpy(chunk->bytes, window->chunk->bytes + window->start, unused(window));
    stream_release(stream, window->chunk);
    *window = (struct stream_window){.chunk = chunk, .end = unused(window)};
}

/* Most of a stack copy is never looked at, so a file is mapped and not read. -1 if it cannot be. */
static int map_more(struct record_stream *stream)
{
    struct input *input = stream->input;
    uint64_t start = stream_offset(stream);
    uint64_t from = start - start % MAPPING_ALIGNMENT;
    uint64_t to = MIN(MIN(stream->end_offset, input->size), from + MAPPED_BYTES);

    if (to <= input->offset)
        return 0;

    struct chunk chunk = {.holds = 1, .size = to - from, .is_mapped = true};

    chunk.bytes = mmap(NULL, chunk.size, PROT_READ, MAP_PRIVATE, input->fd, (off_t)from);
    if (chunk.bytes == MAP_FAILED)
        return -1;
    stream_release(stream, stream->plain.chunk);
    stream->plain = (struct stream_window){xmemdup(&chunk, sizeof chunk), start - from, chunk.size};
    input->offset = to;
    return 1;
}

static bool read_more(struct record_stream *stream)
{
    struct stream_window *window = &stream->plain;

    if (stream->maps) {
        int mapped = map_more(stream);

        /* A file system that cannot map says so at once, and is read instead. */
        if (mapped >= 0 || window->chunk) {
            stream->input->error_number = mapped < 0 ? errno : 0;
            return mapped > 0;
        }
        stream->maps = false;
    }
    make_room(stream, window);

    uint64_t left = stream->end_offset - stream->input->offset;
    size_t room = MIN(left, CHUNK_BYTES - window->end);
    size_t size = left ? input_read(stream->input, window->chunk->bytes + window->end, 1, room) : 0;

    window->end += size;
    return size;
}

static void expand_more(struct record_stream *stream)
{
    struct stream_window *window = &stream->expanded;

    make_room(stream, window);

    ZSTD_outBuffer out = {window->chunk->bytes, CHUNK_BYTES, window->end};

    if (ZSTD_isError(ZSTD_decompressStream(stream->expander, &out, &stream->packed)))
        stream->fault = "compressed records that do not expand";
    window->end = out.pos;
    stream->expander_has_more = stream->packed.pos < stream->packed.size || out.pos == out.size;
}

static void skip(struct record_stream *stream, uint64_t size)
{
    struct stream_window *window = &stream->plain;

    while (size > unused(window)) {
        size -= unused(window);
        window->start = window->end;
        if (!read_more(stream)) {
            stream->is_truncated = true;
            return;
        }
    }
    window->start += size;
}

void stream_init(struct record_stream *stream, struct input *input, uint64_t start, uint64_t end,
                 bool is_swapped)
{
    *stream = (struct record_stream){
        .input = input, .end_offset = end, .maps = input->is_regular, .is_swapped = is_swapped};
    if (stream->maps)
        survive_truncated_maps();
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
static bool take(struct record_stream *stream, struct stream_window *window,
                 struct raw_record *record)
{
    if (unused(window) < sizeof record->header)
        return false;
    record->chunk = window->chunk;
    record->bytes = window->chunk->bytes + window->start;
    memcpy(&record->header, record->bytes, sizeof record->header);
    if (stream->is_swapped)
        swap_record_header(&record->header);
    if (record->header.size < sizeof record->header)
        stream->fault = "a record that is shorter than its own header";
    if (stream->fault || record->header.size > unused(window))
        return false;
    window->start += record->header.size;
    return true;
}

/* All compressed records together are one zstd stream, and a record may lie across two of them. */
static void begin_expanding(struct record_stream *stream, uint32_t type, struct byte_reader body)
{
    if (type == TOOL_COMPRESSED_PADDED)
        body = reader_part(&body, ordered_u64(&body, stream->is_swapped));
    if (!stream->expander)
        stream->expander = must(ZSTD_createDStream());
    stream->packed_bytes += body.left;
    stream->packed = (ZSTD_inBuffer){.src = body.at, .size = body.left};
    stream->expander_has_more = true;
}

/* False for a record that is only a wrapper. One that a payload follows keeps only its header. */
static bool unwrap(struct record_stream *stream, struct raw_record *record)
{
    struct byte_reader body = {.at = record->bytes + sizeof record->header,
                               .left = record->header.size - sizeof record->header};
    uint32_t type = record->header.type;

    if (type == TOOL_COMPRESSED || type == TOOL_COMPRESSED_PADDED) {
        begin_expanding(stream, type, body);
        return false;
    }
    if (type == TOOL_AUXTRACE || type == TOOL_TRACING_DATA) {
        record->header.size = 0;
        skip(stream, type == TOOL_AUXTRACE ? ordered_u64(&body, stream->is_swapped)
                                           : ordered_u32(&body, stream->is_swapped));
    }
    return true;
}

static bool admit_expanded(struct record_stream *stream, const struct raw_record *record)
{
    uint64_t packed_bytes = stream->packed_bytes + FREE_PACKED_BYTES;

    stream->expanded_bytes += record->header.size;
    if (stream->expanded_bytes > packed_bytes * EXPANDED_BYTES_LIMIT ||
        ++stream->expanded_records > packed_bytes * EXPANDED_RECORDS_LIMIT)
        stream->fault = "compressed data that expands to over 8 records or 8192 bytes a byte";
    return !stream->fault;
}

bool stream_next(struct record_stream *stream, struct raw_record *record)
{
    while (!stream->fault) {
        if (take(stream, &stream->expanded, record))
            return admit_expanded(stream, record);
        if (stream->expander_has_more && !stream->fault) {
            expand_more(stream);
        } else if (take(stream, &stream->plain, record)) {
            if (unwrap(stream, record))
                return true;
        } else if (!stream->fault && !read_more(stream)) {
            stream->is_truncated |=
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
