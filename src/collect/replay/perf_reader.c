/*
 * Reads a perf.data's records and puts them in order of time.
 *
 * perf copies each CPU's ring in turn and then writes a mark. A record after a mark can be older
 * than one before it, but not than any before the mark before that. So records wait for one round.
 * With --threads each ring has a file of its own and there are no marks: records wait until every
 * file has been read past their time.
 */
#include "collect/replay/byte_order.h"
#include "collect/replay/deferred_chains.h"
#include "collect/replay/perf_parts.h"
#include "collect/replay/perf_session.h"
#include "collect/replay/readers.h"

#include <inttypes.h>
#include <stdio.h>

/* Past this, as in old files that have no marks, the older half of what waits is let through. */
#define WAITING_BYTES_LIMIT ((size_t)256 << 20)

/* Later times are not real ones: perf gives them to records that it wants last. */
#define TIME_LIMIT_NS ((uint64_t)INT64_MAX / 4)

#define RECORDS_AT_A_TIME 256 /* from one of several files */
#define RECORD_TYPE_LIMIT 128

struct waiting {
    uint64_t time_ns;
    uint64_t arrival;
    const uint8_t *bytes;
    struct chunk *chunk;
    struct record_stream *stream;
    size_t event;
};

struct perf_reader {
    struct input *input;
    struct range_filter *filter;
    struct perf_header header;
    struct perf_parts parts;
    struct deferred_chains deferred;
    uint64_t awaited_cookie; /* of the chain that the oldest waiting record lacks; or 0 */
    struct session *session; /* NULL until the time of the start is known */
    VEC(struct waiting) waiting;
    uint64_t arrivals;
    uint64_t round_ns; /* the latest time at the last mark */
    uint64_t lost_in_all;
    uint64_t samples;
    uint64_t timed_samples;
    uint64_t undecoded;
    bool has_met[RECORD_TYPE_LIMIT]; /* the last stands for all above */
    uint64_t aligned[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* The record, aligned and with its header in this machine's order. It may be a copy. */
static const struct perf_event_header *align(struct perf_reader *reader, const uint8_t *bytes)
{
    struct perf_event_header header;

    if ((uintptr_t)bytes % sizeof(uint64_t) == 0 && !reader->header.is_swapped)
        return (const void *)bytes;
    memcpy(&header, bytes, sizeof header);
    if (reader->header.is_swapped)
        swap_record_header(&header);
    memcpy(reader->aligned, bytes, header.size);
    return memcpy(reader->aligned, &header, sizeof header);
}

/* Takes what align() gave. */
static bool decode(struct perf_reader *reader, struct record *record,
                   const struct record_layout *layout, const struct perf_event_header *aligned)
{
    if (!record_decode(record, layout, aligned))
        return false;
    if (layout->is_swapped)
        swap_record_arrays(record, reader->aligned);
    return true;
}

static int by_time(const void *first, const void *second)
{
    const struct waiting *a = first;
    const struct waiting *b = second;

    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->arrival, b->arrival);
}

/* False if the record may wait for the rest of its callchain, and has to. */
static bool pass_on(struct perf_reader *reader, const struct waiting *waiting, bool may_wait)
{
    struct record record;

    if (!decode(reader, &record, &reader->header.events.items[waiting->event].layout,
                align(reader, waiting->bytes)))
        return true;
    reader->awaited_cookie = may_wait ? deferred_missing(&reader->deferred, &record) : 0;
    if (reader->awaited_cookie)
        return false;
    if (record.type == RECORD_CALLCHAIN_DEFERRED) {
        deferred_remove(&reader->deferred, &record);
    } else if (!reader->filter->is_full) {
        deferred_join(&reader->deferred, &record);
        record.time_ns = waiting->time_ns;
        session_record(reader->session, &record, waiting->event);
    }
    return true;
}

/* Passes on the oldest records: those up to a time, and at least `least` of them. */
static void let_through(struct perf_reader *reader, uint64_t until_ns, size_t least)
{
    size_t count = 0;

    if (!reader->waiting.count || (reader->awaited_cookie && !least))
        return;
    vec_sort(&reader->waiting, by_time);
    if (!reader->session) {
        uint64_t start_ns = 0;

        for (size_t i = 0; !start_ns && i < reader->waiting.count; i++)
            start_ns = reader->waiting.items[i].time_ns;
        reader->session = session_new(&reader->header, reader->filter, start_ns ? start_ns : 1,
                                      reader->input->written_ns);
    }
    vec_each (next, &reader->waiting) {
        if ((next->time_ns > until_ns && count >= least) || !pass_on(reader, next, count >= least))
            break;
        stream_release(next->stream, next->chunk);
        count++;
    }
    reader->waiting.count -= count;
    memmove(reader->waiting.items, reader->waiting.items + count,
            reader->waiting.count * sizeof *reader->waiting.items);
}

static size_t waiting_bytes(const struct perf_reader *reader, const struct perf_part *part)
{
    return part->stream.held_bytes + reader->deferred.bytes +
           reader->waiting.count * sizeof(struct waiting);
}

static void take_kernel_record(struct perf_reader *reader, struct perf_part *part,
                               const struct raw_record *raw)
{
    const struct perf_event_header *bytes = align(reader, raw->bytes);
    int event = perf_header_event_of(&reader->header, bytes);
    const struct record_layout *layout =
        event < 0 ? NULL : &reader->header.events.items[event].layout;
    struct record record;

    if (!layout || !decode(reader, &record, layout, bytes)) {
        reader->undecoded++;
        return;
    }
    if (record.type == PERF_RECORD_LOST_SAMPLES && !record.time_ns) {
        reader->lost_in_all += record.lost;
        return;
    }
    if (record.type == RECORD_CALLCHAIN_DEFERRED) {
        deferred_add(&reader->deferred, &record);
        if (record.deferred.cookie == reader->awaited_cookie)
            reader->awaited_cookie = 0;
    }

    bool is_sample = record.type == PERF_RECORD_SAMPLE;
    bool is_timed =
        (layout->sample_type & PERF_SAMPLE_TIME) && (is_sample || layout->sample_id_all);

    reader->samples += is_sample;
    reader->timed_samples += is_sample && is_timed;
    if (!is_timed || record.time_ns > TIME_LIMIT_NS)
        record.time_ns = part->latest_ns;
    if (record.time_ns > part->latest_ns)
        part->latest_ns = record.time_ns;
    stream_hold(raw->chunk);
    vec_push(&reader->waiting, (struct waiting){record.time_ns, reader->arrivals++, raw->bytes,
                                                raw->chunk, &part->stream, (size_t)event});
    while (reader->waiting.count && waiting_bytes(reader, part) > WAITING_BYTES_LIMIT)
        let_through(reader, 0, (reader->waiting.count + 1) / 2);
}

static void take(struct perf_reader *reader, struct perf_part *part, const struct raw_record *raw)
{
    uint32_t type = raw->header.type;

    reader->has_met[type < RECORD_TYPE_LIMIT ? type : RECORD_TYPE_LIMIT - 1] = true;
    if (type == TOOL_FINISHED_ROUND) {
        if (reader->round_ns && reader->parts.all.count == 1)
            let_through(reader, reader->round_ns, 0);
        reader->round_ns = part->latest_ns;
    } else if (type <= RECORD_CALLCHAIN_DEFERRED) {
        take_kernel_record(reader, part, raw);
    } else if (raw->header.size &&
               !perf_header_note(&reader->header, type, raw->bytes, raw->header.size)) {
        reader->undecoded++;
    }
}

/* Gives the part that is damaged or cannot be read, or NULL. */
static const struct perf_part *take_all(struct perf_reader *reader)
{
    size_t count = reader->parts.all.count;
    size_t turns = 0;
    struct raw_record raw;

    for (struct perf_part *part;
         !reader->filter->is_full && (part = perf_parts_earliest(&reader->parts));) {
        bool is_first = part == reader->parts.all.items[0];

        if (!is_first && part->latest_ns && ++turns % count == 0)
            let_through(reader, part->latest_ns, 0);
        /* The first tells of what was there before, so it is read whole. */
        for (size_t i = 0;
             (is_first || i < RECORDS_AT_A_TIME) && !part->has_ended && !reader->filter->is_full;
             i++) {
            part->has_ended = !stream_next(&part->stream, &raw);
            if (!part->has_ended)
                take(reader, part, &raw);
        }
        if (part->stream.fault || part->stream.input->error_number)
            return part;
    }
    return NULL;
}

static void say_skipped(const struct perf_reader *reader, FILE *out)
{
    static const struct {
        uint32_t first;
        uint32_t last;
        const char *what;
    } unused[] = {
        {TOOL_AUXTRACE, TOOL_AUXTRACE, "AUX traces (such as Intel PT, CoreSight or SPE)"},
        {TOOL_STAT, TOOL_STAT, "counts from perf stat"},
        {PERF_RECORD_READ, PERF_RECORD_READ, "threads' final counts"},
        {RECORD_CALLCHAIN_DEFERRED + 1, TOOL_ATTR - 1, "records of a newer kernel"},
        {TOOL_COMPRESSED_PADDED + 1, RECORD_TYPE_LIMIT - 1, "records of a newer perf"},
    };

    for (size_t i = 0; i < LENGTH(unused); i++)
        if (memchr(&reader->has_met[unused[i].first], true, unused[i].last - unused[i].first + 1))
            fprintf(out, "%s has %s, which were skipped\n", reader->input->name, unused[i].what);
}

static void say_incomplete(const struct perf_reader *reader, FILE *out)
{
    const struct perf_header *header = &reader->header;
    const char *name = reader->input->name;

    if (reader->filter->is_full)
        return;
    vec_each (part, &reader->parts.all) {
        const struct record_stream *stream = &(*part)->stream;

        if (stream->is_truncated && !stream->fault) {
            char *text = describe_truncation(stream->input, reader->filter);

            fprintf(out, "%s\n", text);
            free(text);
        }
        if (stream->is_truncated || stream->fault)
            return;
    }
    if (!header->is_pipe_form && !header->data_size) {
        fprintf(out, "%s was not finished by perf, so it may lack its last samples\n", name);
    } else if (header->lacks_features) {
        fprintf(out, "%s is cut short or damaged after its samples, where its build ids are\n",
                name);
    }
}

/* A line for each thing that the figures lack. The caller frees it. */
static char *remarks(const struct perf_reader *reader, unsigned omissions)
{
    const char *name = reader->input->name;
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));

    say_incomplete(reader, out);
    say_skipped(reader, out);
    if (reader->header.is_folder_index && reader->parts.all.count == 1 && !reader->samples)
        fprintf(out,
                "%s is only the header of a folder from 'perf record --threads'; give the folder\n",
                name);
    if (reader->undecoded)
        fprintf(out, "%s has %" PRIu64 " damaged records, which were skipped\n", name,
                reader->undecoded);
    if (reader->samples && !reader->timed_samples)
        fprintf(out,
                "%s has samples without times, so CPU%% is missing and rates mean nothing; record "
                "with -T\n",
                name);
    if (omissions & OMITTED_FOREIGN_STACKS)
        fprintf(out, "%s has stack copies from %s, which only a pmutop for that machine unwinds\n",
                name, reader->header.arch ? reader->header.arch : "another architecture");
    if (omissions & OMITTED_EVENTS)
        fprintf(out, "%s has samples of over %d events; those of the others were skipped\n", name,
                COUNTER_LIMIT);
    fclose(out);
    if (size)
        text[size - 1] = '\0';
    return text;
}

static int conclude(struct perf_reader *reader, const struct perf_part *damaged,
                    struct error *error)
{
    const struct input *input = reader->input;
    unsigned omissions = 0;

    /* Without a sample or a switch there is nothing to make an interval of. */
    if (!reader->samples && !reader->has_met[PERF_RECORD_SWITCH] &&
        !reader->has_met[PERF_RECORD_SWITCH_CPU_WIDE])
        reader->filter->is_full = true;
    let_through(reader, UINT64_MAX, reader->waiting.count);
    if (reader->session)
        omissions = session_end(reader->session, reader->lost_in_all);
    reader->filter->is_full &= reader->filter->offered > 0;

    char *text = remarks(reader, omissions);
    int result = damaged ? input_check(damaged->stream.input, error) : 0;

    if (damaged && damaged->stream.fault)
        result = error_set(error, "%s is damaged at byte %" PRIu64 ": it has %s",
                           damaged->stream.input->name, stream_offset(&damaged->stream),
                           damaged->stream.fault);
    else if (result == 0 && !reader->filter->offered)
        result = error_set(error, "%s holds no samples%s%s", input->name, *text ? "\n" : "", text);
    else if (*text && !input->was_stopped)
        range_filter_notice(reader->filter, text);
    free(text);
    return result;
}

int read_perf_data(struct input *input, struct range_filter *filter, struct error *error)
{
    struct perf_reader *reader = xcalloc(1, sizeof *reader);
    int result = perf_header_read(&reader->header, input, error);

    reader->input = input;
    reader->filter = filter;
    if (result == 0)
        result = perf_parts_open(&reader->parts, &reader->header, input, error);
    if (result == 0)
        result = conclude(reader, take_all(reader), error);
    perf_parts_close(&reader->parts);
    deferred_fini(&reader->deferred);
    vec_free(&reader->waiting);
    perf_header_fini(&reader->header);
    free(reader);
    return result;
}
