#include "collect/replay/perf_features.h"

#include <stdio.h>

#define MISC_HAS_BUILD_ID_SIZE (1U << 15)
#define BUILD_ID_LIMIT 1000000

char *feature_text(struct byte_reader fields)
{
    return must(strndup((const char *)fields.at, fields.left));
}

/* Text that follows its padded length. The caller frees it. */
static char *take_string(struct byte_reader *fields)
{
    return feature_text(reader_part(fields, reader_u32(fields)));
}

void feature_read_build_ids(struct perf_header *header, struct byte_reader *fields)
{
    while (fields->left && header->build_ids.count < BUILD_ID_LIMIT) {
        struct perf_event_header record;
        struct recorded_build_id entry;

        reader_copy(fields, &record, sizeof record);

        struct byte_reader body = reader_part(fields, record.size - sizeof record);
        unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
        uint8_t size[4];

        reader_u32(&body); /* the pid of a guest */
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

static void replace_string(char **text, struct byte_reader *fields)
{
    free(*text);
    *text = take_string(fields);
    if (!**text) {
        free(*text);
        *text = NULL;
    }
}

static void read_host(struct perf_header *header, struct byte_reader *fields)
{
    replace_string(&header->machine.host, fields);
}

static void read_arch(struct perf_header *header, struct byte_reader *fields)
{
    replace_string(&header->arch, fields);
}

static void read_cpu_model(struct perf_header *header, struct byte_reader *fields)
{
    replace_string(&header->machine.cpu_model, fields);
}

static void read_cpu_count(struct perf_header *header, struct byte_reader *fields)
{
    uint32_t count = reader_u32(fields);

    header->machine.cpus.count = 0;
    for (int32_t cpu = 0; count <= CPU_LIMIT && cpu < (int32_t)count; cpu++)
        vec_push(&header->machine.cpus, (struct machine_cpu){cpu, {cpu, -1, -1, -1, -1}, ""});
}

static void read_event_names(struct perf_header *header, struct byte_reader *fields)
{
    uint32_t count = reader_u32(fields);
    uint32_t attr_size = reader_u32(fields);

    for (size_t i = 0; i < count && i < header->events.count && !fields->overran; i++) {
        reader_part(fields, attr_size);

        uint64_t id_count = reader_u32(fields);

        replace_string(&header->events.items[i].name, fields);
        reader_part(fields, id_count * sizeof(uint64_t));
    }
}

/* Reads a list of CPUs, and puts them in a group. `kind` may be NULL. */
static void read_group(struct perf_header *header, struct byte_reader *fields,
                       enum cpu_grouping grouping, uint32_t group, const char *kind)
{
    char *list = take_string(fields);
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
    uint32_t packages = reader_u32(fields);

    while (has_more(fields, &packages))
        reader_part(fields, reader_u32(fields));
    for (uint32_t left = reader_u32(fields), core = 0; has_more(fields, &left); core++)
        read_group(header, fields, BY_CORE, core, NULL);
}

static void read_nodes(struct perf_header *header, struct byte_reader *fields)
{
    for (uint32_t left = reader_u32(fields); has_more(fields, &left);) {
        uint32_t node = reader_u32(fields);

        reader_part(fields, 2 * sizeof(uint64_t)); /* its memory */
        read_group(header, fields, BY_NODE, node, NULL);
    }
}

/* They come by rising level, so the last level's groups are those that stay. */
static void read_caches(struct perf_header *header, struct byte_reader *fields)
{
    uint32_t level = 0;
    uint32_t group = 0;

    if (reader_u32(fields) != 1) /* the section's version */
        return;
    for (uint32_t left = reader_u32(fields); has_more(fields, &left);) {
        uint32_t own_level = reader_u32(fields);

        reader_part(fields, 3 * sizeof(uint32_t)); /* line size, sets and ways */
        reader_part(fields, reader_u32(fields));   /* type */
        reader_part(fields, reader_u32(fields));   /* size */
        if (own_level > level) {
            level = own_level;
            group = 0;
        }
        read_group(header, fields, BY_CACHE, own_level == level ? group++ : CPU_LIMIT, NULL);
    }
}

static void read_core_kinds(struct perf_header *header, struct byte_reader *fields)
{
    for (uint32_t left = reader_u32(fields), group = 0; has_more(fields, &left); group++) {
        char *kind = take_string(fields);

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
    uint32_t version = reader_u32(fields);

    reader_u32(fields); /* which clock */

    uint64_t wall_ns = reader_u64(fields);
    uint64_t own_ns = reader_u64(fields);

    if (version == 1 && wall_ns >= own_ns && wall_ns <= INT64_MAX / 2)
        header->wall_offset_ns = wall_ns - own_ns;
}

static void (*const readers[])(struct perf_header *, struct byte_reader *) = {
    [2] = feature_read_build_ids,
    [3] = read_host,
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
