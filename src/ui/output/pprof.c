/* A pprof profile: a gzipped protocol buffer, after proto/profile.proto in google/pprof. */
#include "base/hash.h"
#include "model/path.h"
#include "model/query/keyed.h"
#include "model/query/stack_tree.h"
#include "model/recording/payload.h"
#include "ui/output/writer.h"

#include <zlib.h>

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT,
    LABEL_NUMBER
};
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_PATH = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_NAMES
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_SOURCE = 4
};
enum {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2
};

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

static void put_number(struct bytes *message, unsigned field, uint64_t value)
{
    bytes_add_varint(message, field << 3 | WIRE_VARINT);
    bytes_add_varint(message, value);
}

static void put_bytes(struct bytes *message, unsigned field, const void *bytes, size_t size)
{
    bytes_add_varint(message, field << 3 | WIRE_BYTES);
    bytes_add_varint(message, size);
    bytes_add(message, bytes, size);
}

/* Takes the part. */
static void put_part(struct bytes *message, unsigned field, struct bytes *part)
{
    put_bytes(message, field, part->data.items, part->data.count);
    vec_free(&part->data);
}

struct pprof_chain {
    uint32_t thread;
    uint32_t stack;
    struct sample_sum sum;
};

/* Mappings and locations keep the catalog's ids of files and frames. */
struct pprof_encoder {
    struct catalog *catalog;
    struct bytes profile;
    VEC(struct pprof_chain) chains;
    struct map chain_index; /* index + 1, by thread and stack */
    struct map strings;     /* index + 1, by hash */
    struct map functions;   /* id, by the catalog's function and the source file */
    bool *has_mapping;
    struct map locations;
};

static uint64_t string_of(struct pprof_encoder *encoder, const char *text)
{
    text = text ? text : "";

    struct map_entry *entry = map_insert(&encoder->strings, hash_text(text));

    if (!entry->value) {
        entry->value = encoder->strings.count;
        put_bytes(&encoder->profile, PROFILE_STRING, text, strlen(text));
    }
    return entry->value - 1;
}

static uint32_t mapping_of(struct pprof_encoder *encoder, uint32_t id)
{
    const struct file *file = &encoder->catalog->files.items[id].file;
    struct bytes mapping = {0};

    if (!encoder->has_mapping[id]) {
        encoder->has_mapping[id] = true;
        put_number(&mapping, MAPPING_ID, id);
        put_number(&mapping, MAPPING_LIMIT, UINT64_MAX);
        put_number(&mapping, MAPPING_PATH, string_of(encoder, file->path));
        put_number(&mapping, MAPPING_BUILD_ID, string_of(encoder, file->build_id));
        put_number(&mapping, MAPPING_HAS_NAMES, true);
        put_part(&encoder->profile, PROFILE_MAPPING, &mapping);
    }
    return id;
}

static uint64_t function_of(struct pprof_encoder *encoder, const struct catalog_frame *frame)
{
    uint64_t source = string_of(encoder, frame->source);
    struct map_entry *entry =
        map_insert(&encoder->functions, id_pair(frame->function, (uint32_t)source));

    if (!entry->value) {
        char *name = exported_name(&encoder->catalog->functions.items[frame->function]);
        struct bytes function = {0};

        entry->value = encoder->functions.count;
        put_number(&function, FUNCTION_ID, entry->value);
        put_number(&function, FUNCTION_NAME, string_of(encoder, name));
        put_number(&function, FUNCTION_SOURCE, source);
        put_part(&encoder->profile, PROFILE_FUNCTION, &function);
        free(name);
    }
    return entry->value;
}

static uint64_t location_of(struct pprof_encoder *encoder, uint32_t stack)
{
    struct catalog *catalog = encoder->catalog;
    uint32_t path = catalog_path(catalog, stack);
    uint32_t id = catalog->stacks.items[stack].frame;
    struct catalog_frame frame = catalog->frames.items[id];

    /* A wait's name can depend on its callers. */
    frame.function = catalog->paths.items[path].function;

    struct map_entry *entry = map_insert(&encoder->locations, id_pair(id, frame.function));
    struct bytes location = {0};
    struct bytes line = {0};

    if (!entry->value) {
        entry->value = encoder->locations.count;
        put_number(&line, LINE_FUNCTION, function_of(encoder, &frame));
        put_number(&line, LINE_NUMBER, frame.line);
        put_number(&location, LOCATION_ID, entry->value);
        put_number(&location, LOCATION_MAPPING, mapping_of(encoder, frame.file));
        put_number(&location, LOCATION_ADDRESS, frame.offset);
        put_part(&location, LOCATION_LINE, &line);
        put_part(&encoder->profile, PROFILE_LOCATION, &location);
    }
    return entry->value;
}

static void put_label(struct pprof_encoder *encoder, struct bytes *sample, const char *key,
                      unsigned field, uint64_t value)
{
    struct bytes label = {0};

    put_number(&label, LABEL_KEY, string_of(encoder, key));
    put_number(&label, field, value);
    put_part(sample, SAMPLE_LABEL, &label);
}

static void put_sample(struct pprof_encoder *encoder, const struct pprof_chain *chain)
{
    const struct catalog *catalog = encoder->catalog;
    const struct thread *thread = &catalog->threads.items[chain->thread];
    struct bytes sample = {0};
    struct bytes list = {0};

    for (uint32_t id = chain->stack; id; id = catalog->stacks.items[id].parent)
        bytes_add_varint(&list, location_of(encoder, id));
    put_part(&sample, SAMPLE_LOCATIONS, &list);
    bytes_add_varint(&list, chain->sum.count);
    bytes_add_varint(&list, chain->sum.weight);
    put_part(&sample, SAMPLE_VALUES, &list);
    put_label(encoder, &sample, "comm", LABEL_TEXT, string_of(encoder, thread->comm));
    put_label(encoder, &sample, "pid", LABEL_NUMBER,
              (uint64_t)catalog->processes.items[thread->process].pid);
    put_label(encoder, &sample, "tid", LABEL_NUMBER, (uint64_t)thread->tid);
    put_part(&encoder->profile, PROFILE_SAMPLE, &sample);
}

static void put_type(struct pprof_encoder *encoder, unsigned field, const char *name,
                     const char *unit)
{
    struct bytes type = {0};

    put_number(&type, TYPE_NAME, string_of(encoder, name));
    put_number(&type, TYPE_UNIT, string_of(encoder, unit));
    put_part(&encoder->profile, field, &type);
}

static void put_header(struct pprof_encoder *encoder, const struct scope *scope)
{
    struct unit unit = scope_unit(scope);
    const char *name = *unit.name ? unit.name : "events";
    const char *measure = unit.is_time ? "nanoseconds" : "count";
    struct sample_sum all = {0};

    vec_each (chain, &encoder->chains)
        sample_sum_add(&all, chain->sum);
    string_of(encoder, ""); /* the format wants it first */
    put_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_type(encoder, PROFILE_SAMPLE_TYPE, name, measure);
    put_type(encoder, PROFILE_PERIOD_TYPE, name, measure);
    put_number(&encoder->profile, PROFILE_PERIOD, all.count ? all.weight / all.count : 0);
    put_number(&encoder->profile, PROFILE_TIME_NANOS,
               span_wall_ns(history_all(&scope->model->history), span_start_ns(scope->span)));
    put_number(&encoder->profile, PROFILE_DURATION_NANOS, span_duration_ns(scope->span));
}

static void add_hit(void *context, const struct hit *hit)
{
    struct pprof_encoder *encoder = context;
    const struct sample *sample = hit->sample;
    struct pprof_chain *chain =
        keyed_item(&encoder->chains, &encoder->chain_index, id_pair(sample->thread, sample->stack),
                   (struct pprof_chain){.thread = sample->thread, .stack = sample->stack});

    sample_sum_add(&chain->sum, (struct sample_sum){hit->weight, sample->count});
}

static int write_gzipped(FILE *out, const struct bytes *message, struct error *error)
{
    z_stream stream = {.next_in = message->data.items, .avail_in = (uInt)message->data.count};
    int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                              MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    uint8_t chunk[16384];

    while (status == Z_OK) {
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = deflate(&stream, Z_FINISH);
        fwrite(chunk, 1, sizeof chunk - stream.avail_out, out);
    }
    deflateEnd(&stream);
    return status == Z_STREAM_END ? 0 : error_set(error, "cannot compress: %s", zError(status));
}

static int write_pprof(struct writer_run *run, const struct scope *scope, struct error *error)
{
    struct catalog *catalog = &scope->model->catalog;
    struct pprof_encoder encoder = {
        .catalog = catalog,
        .has_mapping = xcalloc(catalog->files.count, sizeof(bool)),
    };

    samples_visit(scope, add_hit, &encoder);
    put_header(&encoder, scope);
    vec_each (chain, &encoder.chains)
        put_sample(&encoder, chain);

    int result = write_gzipped(run->out, &encoder.profile, error);

    vec_free(&encoder.profile.data);
    vec_free(&encoder.chains);
    map_fini(&encoder.chain_index);
    map_fini(&encoder.strings);
    map_fini(&encoder.functions);
    free(encoder.has_mapping);
    map_fini(&encoder.locations);
    return result;
}

const struct writer pprof_writer = {
    .name = "pprof",
    .extensions = ".pb.gz .pprof",
    .delivery = DELIVER_WHOLE,
    .is_binary = true,
    .end = write_pprof,
};
