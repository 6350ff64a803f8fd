/* Reads pmutop's own recordings, block by block. */
#include "collect/replay/readers.h"
#include "model/recording/block.h"

#include <inttypes.h>

struct recording_reader {
    struct input *input;
    struct range_filter *filter;
    struct block_codec codec;
    size_t definition_bytes; /* since the ids were reset */
    uint64_t latest_start_ns;
    const char *fault;
};

/* False where the input ends, and for a fault. */
static bool read_payload(struct recording_reader *reader)
{
    struct bytes *block = &reader->codec.block;
    size_t size;

    vec_reserve(&block->data, BLOCK_HEADER_SIZE);
    if (input_read(reader->input, block->data.items, BLOCK_HEADER_SIZE, BLOCK_HEADER_SIZE) <
            BLOCK_HEADER_SIZE ||
        (reader->fault = block_measure(block->data.items, &size)))
        return false;
    vec_reserve(&block->data, BLOCK_HEADER_SIZE + size);
    block->data.count = BLOCK_HEADER_SIZE + size;
    return input_read(reader->input, block->data.items + BLOCK_HEADER_SIZE, size, size) == size &&
           !(reader->fault = block_unpack(&reader->codec));
}

static const char *fault_in_sequence(struct recording_reader *reader, const struct update *update,
                                     size_t definition_bytes)
{
    const struct interval *interval = update->interval;

    reader->definition_bytes =
        (update->resets_ids ? 0 : reader->definition_bytes) + definition_bytes;
    if (reader->definition_bytes > RECORDING_DEFINITION_LIMIT)
        return "over 512 MiB of names and stacks in use at once";
    if (!interval)
        return NULL;
    if (interval->start_ns < reader->latest_start_ns || interval->end_ns <= interval->start_ns)
        return "an interval out of the order of time";
    reader->latest_start_ns = interval->start_ns;
    return NULL;
}

/* NULL where the input ends, and for a fault. */
static struct update *read_update(struct recording_reader *reader)
{
    struct payload_decoding decoding = {.skips_until_ns =
                                            range_filter_wanted_from_ns(reader->filter)};
    const struct bytes *payload = &reader->codec.payload;

    if (!read_payload(reader))
        return NULL;

    struct update *update = payload_decode(payload->data.items, payload->data.count, &decoding);

    reader->fault =
        update ? fault_in_sequence(reader, update, decoding.cost.definition_bytes) : decoding.fault;
    if (!reader->fault)
        return update;
    update_free(update);
    return NULL;
}

/* Takes the update, which is the last. */
static int finish(struct recording_reader *reader, struct update *update, struct error *error)
{
    const struct input *input = reader->input;
    int result = update->failure
                     ? error_set(error, "%s ended with a failure: %s", input->name, update->failure)
                     : 0;

    update->ends = false;
    free(update->failure);
    update->failure = NULL;
    range_filter_put(reader->filter, update);
    if (input->is_regular && input->size > input->offset) {
        char *text = xasprintf("%s ends at byte %" PRIu64 "; the %" PRIu64
                               " bytes after that are not part of the recording",
                               input->name, input->offset, input->size - input->offset);

        range_filter_notice(reader->filter, text);
        free(text);
    }
    return result;
}

static int read_blocks(struct recording_reader *reader, struct error *error)
{
    const struct input *input = reader->input;
    struct range_filter *filter = reader->filter;
    uint64_t block_offset = input->offset;

    for (struct update *update; (update = read_update(reader)); block_offset = input->offset) {
        if (update->ends || update->failure)
            return finish(reader, update, error);
        if (!range_filter_put(filter, update))
            return 0;
    }
    if (reader->fault)
        return error_set(error,
                         "%s is damaged at byte %" PRIu64 ", after %" PRIu64
                         " good interval%s: it has %s",
                         input->name, block_offset, filter->offered,
                         filter->offered == 1 ? "" : "s", reader->fault);
    if (input->error_number || input->was_stopped)
        return input_check(input, error);

    char *text = describe_truncation(input, filter);
    int result = filter->offered ? 0 : error_set(error, "%s", text);

    if (result == 0)
        range_filter_notice(filter, text);
    free(text);
    return result;
}

int read_recording(struct input *input, struct range_filter *filter, struct error *error)
{
    struct recording_reader reader = {.input = input, .filter = filter};
    uint8_t header[RECORDING_HEADER_SIZE];

    input_read(input, header, sizeof header, sizeof header);

    uint32_t version = recording_header_read(header);

    if (!version)
        return error_set(error, "%s is damaged: its header fails its checksum", input->name);
    if (version > RECORDING_VERSION)
        return error_set(error,
                         "%s is in format version %" PRIu32 ", and this pmutop reads up to "
                         "version %d; open it with a newer pmutop",
                         input->name, version, RECORDING_VERSION);
    if (filter->config->interval_ns)
        range_filter_merge(filter);

    int result = read_blocks(&reader, error);

    block_codec_fini(&reader.codec);
    return result;
}
