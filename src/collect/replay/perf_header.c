#include "collect/replay/perf_header.h"

#include "collect/replay/byte_order.h"
#include "collect/replay/perf_features.h"

#include <inttypes.h>

#define MAGIC_NUMBER UINT64_C(0x32454c4946524550) /* "PERFILE2", lowest byte first */
#define PIPE_HEADER_SIZE 16
#define OLD_HEADER_SIZE offsetof(struct file_header, features)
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
    if (header->is_swapped)
        swap_attr(&event.attr);
    event.layout = record_layout_of(&event.attr);
    event.layout.is_swapped = header->is_swapped;
    vec_push(&header->events, event);
    while (ids.left >= sizeof(uint64_t))
        map_insert(&header->event_by_id, ordered_u64(&ids, header->is_swapped))->value =
            header->events.count;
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

static struct file_section take_section(const struct perf_header *header,
                                        struct byte_reader *fields)
{
    uint64_t offset = ordered_u64(fields, header->is_swapped);

    return (struct file_section){offset, ordered_u64(fields, header->is_swapped)};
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
        struct file_section place = take_section(header, &fields);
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
        uint8_t place[sizeof(struct file_section)];

        if (!(file->features[number / 64] >> number % 64 & 1))
            continue;
        if (!file->data.size || !input_read_at(input, place, sizeof place, entry)) {
            header->lacks_features = true;
            return;
        }
        entry += sizeof place;
        if (!feature_is_used(number))
            continue;

        struct file_section section =
            take_section(header, &(struct byte_reader){.at = place, .left = sizeof place});
        uint8_t *bytes = load(input, section);

        if (bytes)
            feature_read(header, number, (struct byte_reader){.at = bytes, .left = section.size});
        header->lacks_features |= !bytes;
        free(bytes);
    }
}

/* The bits are in longs, of either width. perf always writes the host's name, which tells which. */
static void swap_file_header(struct file_header *file)
{
    swap_words((uint64_t *)file, sizeof *file / sizeof(uint64_t));
    if (!(file->features[0] >> FEATURE_HOST & 1) && (file->features[0] >> (32 + FEATURE_HOST) & 1))
        for (size_t i = 0; i < LENGTH(file->features); i++)
            file->features[i] = file->features[i] << 32 | file->features[i] >> 32;
}

static bool read_file_header(const struct perf_header *header, const struct input *input,
                             struct file_header *file)
{
    /* The first versions ended before the features. */
    size_t size = file->size == OLD_HEADER_SIZE ? OLD_HEADER_SIZE : sizeof *file;

    if (!input_read_at(input, file, size, 0))
        return false;
    if (header->is_swapped)
        swap_file_header(file);
    return file->size != size || file->data.offset <= input->size;
}

int perf_header_read(struct perf_header *header, struct input *input, struct error *error)
{
    struct file_header file = {0};

    memcpy(&file, input->start, PIPE_HEADER_SIZE);
    /* The first magic was the same in both orders, so there the header's size has to tell. */
    header->is_swapped = file.magic == bswap_64(MAGIC_NUMBER) ||
                         (file.magic != MAGIC_NUMBER && file.size > UINT32_MAX);
    if (header->is_swapped)
        file.size = bswap_64(file.size);
    if (file.size == PIPE_HEADER_SIZE) {
        header->is_pipe_form = true;
        header->data_offset = PIPE_HEADER_SIZE;
        return 0;
    }
    if (!input->is_regular && input_make_regular(input, error) < 0)
        return -1;

    const char *order = header->is_swapped ? " (of the other byte order)" : "";

    if (!read_file_header(header, input, &file))
        return error_set(error, "%s is cut short at byte %" PRIu64 ", inside its header%s",
                         input->name, input->size, order);
    if ((file.size != sizeof file && file.size != OLD_HEADER_SIZE) ||
        file.data.offset < file.size || !read_events(header, input, &file))
        return error_set(error, "%s is damaged: its header%s does not describe from 1 to %d events",
                         input->name, order, PERF_EVENT_LIMIT);
    header->data_offset = file.data.offset;
    header->data_size = file.data.size;
    read_features(header, input, &file);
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
    free(header->release);
    free(header->arch);
}

static bool note_attr(struct perf_header *header, struct byte_reader *fields)
{
    struct byte_reader start = *fields;

    ordered_u32(&start, header->is_swapped); /* its type */

    uint32_t size = ordered_u32(&start, header->is_swapped);
    struct byte_reader attr = reader_part(fields, size ? size : PERF_ATTR_SIZE_VER0);

    return add_event(header, attr, *fields);
}

static void note_id_index(struct perf_header *header, struct byte_reader *fields)
{
    for (uint64_t left = ordered_u64(fields, header->is_swapped); left; left--) {
        uint64_t id = ordered_u64(fields, header->is_swapped);

        reader_u64(fields); /* its ring */

        uint64_t cpu = ordered_u64(fields, header->is_swapped);

        reader_u64(fields); /* its thread */
        if (fields->overran)
            return;
        if (cpu < CPU_LIMIT && map_find(&header->event_by_id, id)) {
            map_insert(&header->cpu_by_id, id)->value = cpu;
            cpu_set_add(&header->watched_cpus, (int)cpu);
        }
    }
}

static void note_update(struct perf_header *header, struct byte_reader *fields)
{
    uint64_t kind = ordered_u64(fields, header->is_swapped);
    uint64_t place = map_get(&header->event_by_id, ordered_u64(fields, header->is_swapped));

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
        number = ordered_u64(&fields, header->is_swapped);
        header->is_whole_machine |=
            number == 1 && (int32_t)ordered_u64(&fields, header->is_swapped) == -1;
        break;
    case TOOL_EVENT_UPDATE:
        note_update(header, &fields);
        break;
    case TOOL_FEATURE:
        number = ordered_u64(&fields, header->is_swapped);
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
    uint64_t place = map_get(&header->event_by_id, header->is_swapped ? bswap_64(id) : id);

    if (place)
        return (int)place - 1;
    /* Records that perf made up have no id, and the first event's shape. */
    return id && record->type == PERF_RECORD_SAMPLE ? -1 : 0;
}
