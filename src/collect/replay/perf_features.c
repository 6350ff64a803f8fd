#include "collect/replay/perf_features.h"

#include "collect/replay/byte_order.h"

#include <stdio.h>

#define MISC_HAS_BUILD_ID_SIZE (1U << 15)
#define BUILD_ID_LIMIT 1000000

char *feature_text(struct byte_reader fields)
{
    return must(strndup((const char *)fields.at, fields.left));
}

/* Text that follows its padded length. The caller frees it. */
static char *take_string(const struct perf_header *header, struct byte_reader *fields)
{
    return feature_text(reader_part(fields, ordered_u32(fields, header->is_swapped)));
}

void feature_read_build_ids(struct perf_header *header, struct byte_reader *fields)
{
    while (fields->left && header->build_ids.count < BUILD_ID_LIMIT) {
        struct perf_event_header record;
        struct recorded_build_id entry;

        reader_copy(fields, &record, sizeof record);
        if (header->is_swapped)
            swap_record_header(&record);

        struct byte_reader body = reader_part(fields, record.size - sizeof record);
        unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
        uint8_t size[4];

        ordered_u32(&body, header->is_swapped); /* the pid of a guest */
        reader_copy(&body, entry.id, sizeof entry.id);
        reader_copy(&body, size, sizeof size);
        entry.size = record.misc & MISC_HAS_BUILD_ID_SIZE ? size[0] : BUILD_ID_SIZE;
        if (body.overran || entry.size > BUILD_ID_SIZE)
            return;
        if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER) {
            entry.path = feature_text(body);
            vec_push(&header->build_ids, entry);
        }
    }
}

static void replace_string(const struct perf_header *header, char **text,
                           struct byte_reader *fields)
{
    free(*text);
    *text = take_string(header, fields);
    if (!**text) {
        free(*text);
        *text = NULL;
    }
}

static void read_host(struct perf_header *header, struct byte_reader *fields)
{
    replace_string(header, &header->machine.host, fields);
}

static void read_release(struct perf_header *header, struct byte_reader *fields)
{
    replace_string(header, &header->release, fields);
}

static void read_arch(struct perf_header *header, struct byte_reader *fields)
{
    replace_string(header, &header->arch, fields);
}

static void read_cpu_model(struct perf_header *header, struct byte_reader *fields)
{
    replace_string(header, &header->machine.cpu_model, fields);
}

static void read_cpu_count(struct perf_header *header, struct byte_reader *fields)
{
    uint32_t count = ordered_u32(fields, header->is_swapped);

    header->machine.cpus.count = 0;
    for (int32_t cpu = 0; count <= CPU_LIMIT && cpu < (int32_t)count; cpu++)
        vec_push(&header->machine.cpus, (struct machine_cpu){cpu, {cpu, -1, -1, -1, -1}, ""});
}

static void read_event_names(struct perf_header *header, struct byte_reader *fields)
{
    uint32_t count = ordered_u32(fields, header->is_swapped);
    uint32_t attr_size = ordered_u32(fields, header->is_swapped);

    for (size_t i = 0; i < count && i < header->events.count && !fields->overran; i++) {
        reader_part(fields, attr_size);

        uint64_t id_count = ordered_u32(fields, header->is_swapped);

        replace_string(header, &header->events.items[i].name, fields);
        reader_part(fields, id_count * sizeof(uint64_t));
    }
}

/* Reads a list of CPUs, and puts them in a group. `kind` may be NULL. */
static void read_group(struct perf_header *header, struct byte_reader *fields,
                       enum cpu_grouping grouping, uint32_t group, const char *kind)
{
    char *list = take_string(header, fields);
    struct cpu_set cpus;

    if (group < CPU_LIMIT && cpu_set_parse(&cpus, list)) {
        cpu_set_each (number, &cpus) {
            if ((size_t)number >= header->machine.cpus.count)
                break;

            struct machine_cpu *cpu = &header->machine.cpus.items[number];

            cpu->group[grouping] = (int32_t)group;
            if (kind)
                snprintf(cpu->kind, sizeof cpu->kind, "%s", kind);
        }
    }
    free(list);
}

/* Counts down a list's entries, for as long as there are bytes. */
static bool has_more(const struct byte_reader *fields, uint32_t *left)
{
    return !fields->overran && (*left)-- > 0;
}

static void read_cores(struct perf_header *header, struct byte_reader *fields)
{
    uint32_t packages = ordered_u32(fields, header->is_swapped);

    while (has_more(fields, &packages))
        reader_part(fields, ordered_u32(fields, header->is_swapped));
    for (uint32_t left = ordered_u32(fields, header->is_swapped), core = 0; has_more(fields, &left);
         core++)
        read_group(header, fields, BY_CORE, core, NULL);
}

static void read_nodes(struct perf_header *header, struct byte_reader *fields)
{
    for (uint32_t left = ordered_u32(fields, header->is_swapped); has_more(fields, &left);) {
        uint32_t node = ordered_u32(fields, header->is_swapped);

        reader_part(fields, 2 * sizeof(uint64_t)); /* its memory */
        read_group(header, fields, BY_NODE, node, NULL);
    }
}

/* They come by rising level, so the last level's groups are those that stay. */
static void read_caches(struct perf_header *header, struct byte_reader *fields)
{
    uint32_t level = 0;
    uint32_t group = 0;

    if (ordered_u32(fields, header->is_swapped) != 1) /* the section's version */
        return;
    for (uint32_t left = ordered_u32(fields, header->is_swapped); has_more(fields, &left);) {
        uint32_t own_level = ordered_u32(fields, header->is_swapped);

        reader_part(fields, 3 * sizeof(uint32_t));                    /* line size, sets and ways */
        reader_part(fields, ordered_u32(fields, header->is_swapped)); /* type */
        reader_part(fields, ordered_u32(fields, header->is_swapped)); /* size */
        if (own_level > level) {
            level = own_level;
            group = 0;
        }
        read_group(header, fields, BY_CACHE, own_level == level ? group++ : CPU_LIMIT, NULL);
    }
}

static void read_core_kinds(struct perf_header *header, struct byte_reader *fields)
{
    for (uint32_t left = ordered_u32(fields, header->is_swapped), group = 0;
         has_more(fields, &left); group++) {
        char *kind = take_string(header, fields);

        read_group(header, fields, BY_CORE_KIND, group, kind);
        free(kind);
    }
}

static void read_folder_format(struct perf_header *header, struct byte_reader *fields)
{
    (void)fields;
    header->is_folder_index = true;
}

static void read_clock(struct perf_header *header, struct byte_reader *fields)
{
    uint32_t version = ordered_u32(fields, header->is_swapped);

    ordered_u32(fields, header->is_swapped); /* which clock */

    uint64_t wall_ns = ordered_u64(fields, header->is_swapped);
    uint64_t own_ns = ordered_u64(fields, header->is_swapped);

    if (version == 1 && wall_ns >= own_ns && wall_ns <= INT64_MAX / 2)
        header->wall_offset_ns = wall_ns - own_ns;
}

static void (*const readers[])(struct perf_header *, struct byte_reader *) = {
    [2] = feature_read_build_ids,
    [FEATURE_HOST] = read_host,
    [4] = read_release,
    [6] = read_arch,
    [7] = read_cpu_count,
    [8] = read_cpu_model,
    [12] = read_event_names,
    [13] = read_cores,
    [14] = read_nodes,
    [20] = read_caches,
    [24] = read_folder_format,
    [29] = read_clock,
    [30] = read_core_kinds,
};

bool feature_is_used(uint64_t number)
{
    return number < LENGTH(readers) && readers[number];
}

void feature_read(struct perf_header *header, uint64_t number, struct byte_reader fields)
{
    if (feature_is_used(number))
        readers[number](header, &fields);
}
