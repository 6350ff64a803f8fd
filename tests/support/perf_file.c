#include "support/perf_file.h"

#include "base/clock.h"
#include "collect/replay/perf_header.h"
#include "support/replayed.h"

#include <stdio.h>

#define PID_AND_TID ((uint64_t)PERF_FILE_PID << 32 | PERF_FILE_PID)
#define FILE_HEADER_SIZE 104

void perf_file_event(struct perf_file *file, struct perf_event_attr attr)
{
    attr.size = sizeof attr;
    attr.sample_id_all = 1;
    attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                        PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    vec_push(&file->events, attr);
}

static void add_record(struct bytes *out, uint32_t type, uint16_t misc, const void *first,
                       size_t first_size, const void *second, size_t second_size)
{
    struct perf_event_header header = {type, misc,
                                       (uint16_t)(sizeof header + first_size + second_size)};

    bytes_add(out, &header, sizeof header);
    bytes_add(out, first, first_size);
    bytes_add(out, second, second_size);
}

void perf_file_record(struct perf_file *file, uint32_t type, const void *body, size_t size)
{
    add_record(&file->records, type, 0, body, size, NULL, 0);
}

void perf_file_note(struct perf_file *file, uint32_t type, uint16_t misc, uint64_t time_ms,
                    const void *body, size_t size)
{
    add_record(&file->records, type, misc, body, size,
               WORDS(PID_AND_TID, time_ms * NS_PER_MS, 0, 1));
}

void perf_file_map(struct perf_file *file, uint64_t time_ms, uint64_t address, const char *path)
{
    struct {
        uint64_t words[4];
        char path[32];
    } body = {{PID_AND_TID, address, 0x1000, 0}, ""};

    snprintf(body.path, sizeof body.path, "%s", path);
    perf_file_note(file, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, time_ms, &body, sizeof body);
}

void perf_file_sample(struct perf_file *file, uint64_t id, uint64_t time_ms, uint64_t ip,
                      const void *rest, size_t size)
{
    add_record(&file->records, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
               WORDS(id, ip, PID_AND_TID, time_ms * NS_PER_MS, 0, 1000), rest, size);
}

void perf_file_feature_number(struct perf_file *file, int feature, uint32_t number)
{
    bytes_add(&file->features[feature], &number, sizeof number);
}

void perf_file_feature_string(struct perf_file *file, int feature, const char *text)
{
    perf_file_feature_number(file, feature, (uint32_t)strlen(text) + 1);
    bytes_add(&file->features[feature], text, strlen(text) + 1);
}

static void write_pipe_form(struct bytes *out, const struct perf_file *file)
{
    bytes_add(out, WORDS(16));
    for (uint64_t i = 0; i < file->events.count; i++)
        add_record(out, TOOL_ATTR, 0, &file->events.items[i], sizeof *file->events.items,
                   WORDS(i + 1));
    for (uint64_t i = 0; i < LENGTH(file->features); i++)
        if (file->features[i].data.count)
            add_record(out, TOOL_FEATURE, 0, WORDS(i), file->features[i].data.items,
                       file->features[i].data.count);
    bytes_add(out, file->records.data.items, file->records.data.count);
}

/* The header, the ids, the attrs, the records, the table of features, and the features. */
static void write_file_form(struct bytes *out, const struct perf_file *file)
{
    uint64_t count = file->events.count;
    uint64_t entry_size = sizeof *file->events.items + 16;
    uint64_t attrs_at = FILE_HEADER_SIZE + 8 * count;
    uint64_t data_at = attrs_at + entry_size * count;
    uint64_t bits = 0;

    for (size_t i = 0; i < LENGTH(file->features); i++)
        bits |= (uint64_t)(file->features[i].data.count > 0) << i;
    bytes_add(out, WORDS(FILE_HEADER_SIZE, entry_size, attrs_at, entry_size * count, data_at,
                         file->records.data.count, 0, 0, bits, 0, 0, 0));
    for (uint64_t i = 0; i < count; i++)
        bytes_add(out, WORDS(i + 1));
    for (uint64_t i = 0; i < count; i++) {
        bytes_add(out, &file->events.items[i], sizeof *file->events.items);
        bytes_add(out, WORDS(FILE_HEADER_SIZE + 8 * i, 8));
    }
    bytes_add(out, file->records.data.items, file->records.data.count);

    uint64_t at = out->data.count + 16 * (uint64_t)__builtin_popcountll(bits);

    for (size_t i = 0; i < LENGTH(file->features); at += file->features[i++].data.count)
        if (bits >> i & 1)
            bytes_add(out, WORDS(at, file->features[i].data.count));
    for (size_t i = 0; i < LENGTH(file->features); i++)
        bytes_add(out, file->features[i].data.items, file->features[i].data.count);
}

struct bytes perf_file_bytes(const struct perf_file *file, bool is_pipe_form)
{
    struct bytes out = {0};

    bytes_add(&out, "PERFILE2", 8);
    (is_pipe_form ? write_pipe_form : write_file_form)(&out, file);
    return out;
}

void perf_file_fini(struct perf_file *file)
{
    vec_free(&file->events);
    vec_free(&file->records.data);
    for (size_t i = 0; i < LENGTH(file->features); i++)
        vec_free(&file->features[i].data);
}
