#include "collect/replay/perf_header.h"

#include "collect/events/generic.h"
#include "collect/replay/perf_features.h"

#include <inttypes.h>

#define PIPE_HEADER_SIZE 16
#define ID_LIMIT 4000000
#define UPDATE_OF_NAME 2

struct file_section {
    uint64_t offset;
    uint64_t size;
};

struct file_header {
    uint64_t magic;
    uint64_t size;
    uint64_t attr_entry_size; /* an attr, then the section of its ids */
    struct file_section attrs;
    struct file_section data;
    struct file_section event_types;
    uint64_t features[FEATURE_BITS / 64];
};

static bool add_event(struct perf_header *header, struct byte_reader attr, struct byte_reader ids)
{
    struct recorded_event event = {0};

    if (attr.left < PERF_ATTR_SIZE_VER0 || header->events.count >= PERF_EVENT_LIMIT ||
        header->event_by_id.count + ids.left / sizeof(uint64_t) > ID_LIMIT)
        return false;
    memcpy(&event.attr, attr.at, attr.left < sizeof event.attr ? attr.left : sizeof event.attr);
    event.layout = record_layout_of(&event.attr);
    vec_push(&header->events, event);
    while (ids.left >= sizeof(uint64_t))
        map_insert(&header->event_by_id, reader_u64(&ids))->value = header->events.count;
    return true;
}

/* The section's bytes, for the caller to free. NULL if it is too large or not all in the file. */
static uint8_t *load(const struct input *input, struct file_section section)
{
    if (section.size > PERF_SECTION_LIMIT || section.size > input->size)
        return NULL;

    uint8_t *bytes = xmalloc(section.size + 1);

    if (input_read_at(input, bytes, section.size, section.offset))
        return bytes;
    free(bytes);
    return NULL;
}

static bool read_events(struct perf_header *header, const struct input *input,
                        const struct file_header *file)
{
    uint8_t *entries = load(input, file->attrs);
    struct byte_reader fields = {.at = entries, .left = file->attrs.size};
    uint64_t id_bytes_left = ID_LIMIT * sizeof(uint64_t);
    bool is_sound = entries;

    while (is_sound && fields.left) {
        struct byte_reader attr =
            reader_part(&fields, file->attr_entry_size - sizeof(struct file_section));
        struct file_section place;

        reader_copy(&fields, &place, sizeof place);

        uint8_t *ids = place.size <= id_bytes_left ? load(input, place) : NULL;

        id_bytes_left -= place.size;
        is_sound = ids && !fields.overran &&
                   add_event(header, attr, (struct byte_reader){.at = ids, .left = place.size});
        free(ids);
    }
    free(entries);
    return is_sound && header->events.count;
}

/* A table of sections follows the data, with an entry for each bit that is set. */
static void read_features(struct perf_header *header, const struct input *input,
                          const struct file_header *file)
{
    uint64_t entry = file->data.offset + file->data.size;

    for (unsigned number = 0; number < FEATURE_BITS; number++) {
        struct file_section section;

        if (!(file->features[number / 64] >> number % 64 & 1))
            continue;
        if (!file->data.size || !input_read_at(input, &section, sizeof section, entry)) {
            header->lacks_features = true;
            return;
        }
        entry += sizeof section;
        if (!feature_is_used(number))
            continue;

        uint8_t *bytes = load(input, section);

        if (bytes)
            feature_read(header, number, (struct byte_reader){.at = bytes, .left = section.size});
        header->lacks_features |= !bytes;
        free(bytes);
    }
}

int perf_header_read(struct perf_header *header, struct input *input, struct error *error)
{
    struct file_header file = {0};

    memcpy(&file, input->start, PIPE_HEADER_SIZE);
    if (file.size == PIPE_HEADER_SIZE) {
        header->is_pipe_form = true;
        header->data_offset = PIPE_HEADER_SIZE;
        return 0;
    }
    if (!input->is_regular && input_make_regular(input, error) < 0)
        return -1;
    if (!input_read_at(input, &file, sizeof file, 0) ||
        (file.size == sizeof file && file.data.offset > input->size))
        return error_set(error, "%s is cut short at byte %" PRIu64 ", inside its header",
                         input->name, input->size);
    if (file.size != sizeof file || file.data.offset < sizeof file ||
        !read_events(header, input, &file))
        return error_set(error, "%s is damaged: its header does not describe from 1 to %d events",
                         input->name, PERF_EVENT_LIMIT);
    header->data_offset = file.data.offset;
    header->data_size = file.data.size;
    read_features(header, input, &file);
    if (header->is_folder_index)
        return error_set(error,
                         "%s is part of a folder from 'perf record --threads', which is not "
                         "supported; record without --threads",
                         input->name);
    return 0;
}

void perf_header_fini(struct perf_header *header)
{
    vec_each (event, &header->events)
        free(event->name);
    vec_each (build_id, &header->build_ids)
        free(build_id->path);
    vec_free(&header->events);
    vec_free(&header->build_ids);
    map_fini(&header->event_by_id);
    map_fini(&header->cpu_by_id);
    free(header->machine.host);
    free(header->machine.cpu_model);
    vec_free(&header->machine.cpus);
    free(header->arch);
}

static bool note_attr(struct perf_header *header, struct byte_reader *fields)
{
    struct byte_reader start = *fields;

    reader_u32(&start); /* its type */

    uint32_t size = reader_u32(&start);
    struct byte_reader attr = reader_part(fields, size ? size : PERF_ATTR_SIZE_VER0);

    return add_event(header, attr, *fields);
}

static void note_id_index(struct perf_header *header, struct byte_reader *fields)
{
    for (uint64_t left = reader_u64(fields); left; left--) {
        struct {
            uint64_t id, index, cpu, tid;
        } entry;

        reader_copy(fields, &entry, sizeof entry);
        if (fields->overran)
            return;
        if (entry.cpu < CPU_LIMIT && map_find(&header->event_by_id, entry.id)) {
            map_insert(&header->cpu_by_id, entry.id)->value = entry.cpu;
            cpu_set_add(&header->watched_cpus, (int)entry.cpu);
        }
    }
}

static void note_update(struct perf_header *header, struct byte_reader *fields)
{
    uint64_t kind = reader_u64(fields);
    uint64_t place = map_get(&header->event_by_id, reader_u64(fields));

    if (kind == UPDATE_OF_NAME && place && !header->events.items[place - 1].name)
        header->events.items[place - 1].name = feature_text(*fields);
}

bool perf_header_note(struct perf_header *header, uint32_t type, const uint8_t *bytes, size_t size)
{
    struct byte_reader whole = {.at = bytes, .left = size};
    struct byte_reader fields = whole;
    uint64_t number;

    reader_part(&fields, sizeof(struct perf_event_header));
    switch (type) {
    case TOOL_ATTR:
        return note_attr(header, &fields);
    case TOOL_BUILD_ID:
        feature_read_build_ids(header, &whole);
        break;
    case TOOL_ID_INDEX:
        note_id_index(header, &fields);
        break;
    case TOOL_THREAD_MAP:
        /* The one thread -1 stands for all. */
        number = reader_u64(&fields);
        header->is_whole_machine |= number == 1 && (int32_t)reader_u64(&fields) == -1;
        break;
    case TOOL_EVENT_UPDATE:
        note_update(header, &fields);
        break;
    case TOOL_FEATURE:
        number = reader_u64(&fields);
        feature_read(header, number, fields);
        break;
    default:
        break;
    }
    return !fields.overran;
}

/* perf keeps the id at the same place for all events of a file. 0 if there is none. */
static uint64_t id_of(const struct record_layout *layout, const struct perf_event_header *record)
{
    const uint64_t *words = (const void *)(record + 1);
    size_t count = (record->size - sizeof *record) / sizeof *words;
    uint64_t type = layout->sample_type;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    uint64_t between = is_sample
                           ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                           : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t distance =
        type & PERF_SAMPLE_IDENTIFIER ? 0 : (size_t)__builtin_popcountll(type & between);

    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || distance >= count ||
        !(is_sample || layout->sample_id_all))
        return 0;
    return words[is_sample ? distance : count - 1 - distance];
}

int perf_header_event_of(const struct perf_header *header, const struct perf_event_header *record)
{
    if (header->events.count <= 1)
        return (int)header->events.count - 1;

    uint64_t id = id_of(&header->events.items[0].layout, record);
    uint64_t place = map_get(&header->event_by_id, id);

    if (place)
        return (int)place - 1;
    /* Records that perf made up have no id, and the first event's shape. */
    return id && record->type == PERF_RECORD_SAMPLE ? -1 : 0;
}

char *recorded_event_name(const struct recorded_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    struct generic_event generic;

    if (event->name && *event->name)
        return xstrdup(event->name);
    for (size_t i = 0; generic_at(&generic, i); i++)
        if (generic.type == attr->type && generic.config == attr->config)
            return xstrdup(generic.name);
    if (attr->type == PERF_TYPE_RAW)
        return xasprintf("r%llx", attr->config);
    return xasprintf("pmu%" PRIu32 "/config=0x%llx/", attr->type, attr->config);
}
