/*
 * Reads a perf.data's records and puts them in order of time.
 *
 * perf copies each CPU's ring in turn and then writes a mark. A record after a mark can be older
 * than one before it, but not than any before the mark before that. So records wait for one round.
 */
#include "collect/replay/perf_session.h"
#include "collect/replay/perf_stream.h"
#include "collect/replay/readers.h"

#include <inttypes.h>
#include <stdio.h>

/* Past this, as in old files that have no marks, the older half of what waits is let through. */
#define WAITING_BYTES_LIMIT ((size_t)256 << 20)

/* Later times are not real ones: perf gives them to records that it wants last. */
#define TIME_LIMIT_NS ((uint64_t)INT64_MAX / 4)

#define RECORD_DEFERRED_CALLCHAIN 22
#define RECORD_TYPE_LIMIT 128

struct waiting {
    uint64_t time_ns;
    uint64_t arrival;
    const uint8_t *bytes;
    struct chunk *chunk;
    size_t event;
};

struct perf_reader {
    struct input *input;
    struct range_filter *filter;
    struct perf_header header;
    struct record_stream stream;
    struct session *session; /* NULL until the time of the start is known */
    VEC(struct waiting) waiting;
    uint64_t arrivals;
    uint64_t latest_ns;
    uint64_t round_ns; /* the latest time at the last mark */
    uint64_t lost_in_all;
    uint64_t samples;
    uint64_t undecoded;
    bool lacks_times;
    bool has_met[RECORD_TYPE_LIMIT]; /* the last stands for all above */
    uint64_t aligned[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static const struct perf_event_header *align(struct perf_reader *reader, const uint8_t *bytes)
{
    struct perf_event_header header;

    if ((uintptr_t)bytes % sizeof(uint64_t) == 0)
        return (const void *)bytes;
    memcpy(&header, bytes, sizeof header);
    return memcpy(reader->aligned, bytes, header.size);
}

static int by_time(const void *first, const void *second)
{
    const struct waiting *a = first;
    const struct waiting *b = second;

    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->arrival, b->arrival);
}

/* Passes on the oldest records: those up to a time, and at least `least` of them. */
static void let_through(struct perf_reader *reader, uint64_t until_ns, size_t least)
{
    size_t count = 0;

    if (!reader->waiting.count)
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
        struct record record;

        if (next->time_ns > until_ns && count >= least)
            break;
        if (!reader->filter->is_full &&
            record_decode(&record, &reader->header.events.items[next->event].layout,
                          align(reader, next->bytes))) {
            record.time_ns = next->time_ns;
            session_record(reader->session, &record, next->event);
        }
        stream_release(&reader->stream, next->chunk);
        count++;
    }
    reader->waiting.count -= count;
    memmove(reader->waiting.items, reader->waiting.items + count,
            reader->waiting.count * sizeof *reader->waiting.items);
}

static size_t waiting_bytes(const struct perf_reader *reader)
{
    return reader->stream.held_bytes + reader->waiting.count * sizeof(struct waiting);
}

static void take_kernel_record(struct perf_reader *reader, const struct raw_record *raw)
{
    const struct perf_event_header *bytes = align(reader, raw->bytes);
    int event = perf_header_event_of(&reader->header, bytes);
    const struct record_layout *layout =
        event < 0 ? NULL : &reader->header.events.items[event].layout;
    struct record record;

    if (!layout || !record_decode(&record, layout, bytes)) {
        reader->undecoded++;
        return;
    }
    if (record.type == PERF_RECORD_LOST_SAMPLES && !record.time_ns) {
        reader->lost_in_all += record.lost;
        return;
    }

    bool is_sample = record.type == PERF_RECORD_SAMPLE;
    bool is_timed =
        (layout->sample_type & PERF_SAMPLE_TIME) && (is_sample || layout->sample_id_all);

    reader->samples += is_sample;
    reader->lacks_times |= is_sample && !is_timed;
    if (!is_timed || record.time_ns > TIME_LIMIT_NS)
        record.time_ns = reader->latest_ns;
    if (record.time_ns > reader->latest_ns)
        reader->latest_ns = record.time_ns;
    stream_hold(raw->chunk);
    vec_push(&reader->waiting, (struct waiting){record.time_ns, reader->arrivals++, raw->bytes,
                                                raw->chunk, (size_t)event});
    while (waiting_bytes(reader) > WAITING_BYTES_LIMIT)
        let_through(reader, 0, (reader->waiting.count + 1) / 2);
}

static void take(struct perf_reader *reader, const struct raw_record *raw)
{
    uint32_t type = raw->header.type;

    reader->has_met[type < RECORD_TYPE_LIMIT ? type : RECORD_TYPE_LIMIT - 1] = true;
    if (type == TOOL_FINISHED_ROUND) {
        if (reader->round_ns)
            let_through(reader, reader->round_ns, 0);
        reader->round_ns = reader->latest_ns;
    } else if (type < RECORD_DEFERRED_CALLCHAIN) {
        take_kernel_record(reader, raw);
    } else if (raw->header.size &&
               !perf_header_note(&reader->header, type, raw->bytes, raw->header.size)) {
        reader->undecoded++;
    }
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
        {RECORD_DEFERRED_CALLCHAIN, RECORD_DEFERRED_CALLCHAIN, "deferred user callchains"},
        {RECORD_DEFERRED_CALLCHAIN + 1, TOOL_ATTR - 1, "records of a newer kernel"},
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

    if (reader->filter->is_full || reader->stream.fault)
        return;
    if (reader->stream.is_truncated) {
        char *text = describe_truncation(reader->input, reader->filter);

        fprintf(out, "%s\n", text);
        free(text);
    } else if (!header->is_pipe_form && !header->data_size) {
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
    if (reader->undecoded)
        fprintf(out, "%s has %" PRIu64 " damaged records, which were skipped\n", name,
                reader->undecoded);
    if (reader->lacks_times)
        fprintf(out, "%s has samples without times, so its rates mean nothing; record with -T\n",
                name);
    if (omissions & OMITTED_FOREIGN_STACKS)
        fprintf(out, "%s has stack copies from %s, which only a pmutop for that machine unwinds\n",
                name, reader->header.arch);
    if (omissions & OMITTED_EVENTS)
        fprintf(out, "%s has samples of over %d events; those of the others were skipped\n", name,
                COUNTER_LIMIT);
    fclose(out);
    if (size)
        text[size - 1] = '\0';
    return text;
}

static int conclude(struct perf_reader *reader, struct error *error)
{
    const struct input *input = reader->input;
    unsigned omissions = 0;

    /* Without a sample or a switch there is nothing to make an interval of. */
    if (!reader->samples && !reader->has_met[PERF_RECORD_SWITCH] &&
        !reader->has_met[PERF_RECORD_SWITCH_CPU_WIDE])
        reader->filter->is_full = true;
    let_through(reader, UINT64_MAX, 0);
    if (reader->session)
        omissions = session_end(reader->session, reader->lost_in_all);
    reader->filter->is_full &= reader->filter->offered > 0;

    char *text = remarks(reader, omissions);
    int result = input_check(input, error);

    if (reader->stream.fault)
        result = error_set(error, "%s is damaged at byte %" PRIu64 ": it has %s", input->name,
                           stream_offset(&reader->stream), reader->stream.fault);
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
    const struct perf_header *header = &reader->header;
    int result = perf_header_read(&reader->header, input, error);

    reader->input = input;
    reader->filter = filter;
    if (result == 0) {
        uint64_t end = header->data_offset + header->data_size;

        stream_init(&reader->stream, input, header->data_offset,
                    end > header->data_offset ? end : UINT64_MAX);
        for (struct raw_record raw; !filter->is_full && stream_next(&reader->stream, &raw);)
            take(reader, &raw);
        result = conclude(reader, error);
        stream_fini(&reader->stream);
    }
    vec_free(&reader->waiting);
    perf_header_fini(&reader->header);
    free(reader);
    return result;
}
