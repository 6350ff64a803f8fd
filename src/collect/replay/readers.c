#include "collect/replay/readers.h"

#include "base/clock.h"
#include "model/recording/block.h"

#include <inttypes.h>

#define MAGIC(bytes) .magic = bytes, .magic_size = sizeof bytes - 1

static const struct kind {
    const char *magic;
    size_t magic_size;
    int (*read)(struct input *input, struct range_filter *filter, struct error *error);
    const char *refusal; /* without a reader: what it is, and the fix */
} kinds[] = {
    {MAGIC(RECORDING_MAGIC), .read = read_recording},
    {MAGIC("PERFILE2"), .read = read_perf_data},
    {MAGIC("2ELIFREP"), .read = read_perf_data},
    {MAGIC("PERFFILE"), .read = read_perf_data},
    {MAGIC("\x1f\x8b"), .refusal = "is compressed with gzip; use: zcat FILE | pmutop replay -"},
    {MAGIC("\xfd"
           "7zXZ"),
     .refusal = "is compressed with xz; use: xzcat FILE | pmutop replay -"},
    {MAGIC("\x28\xb5\x2f\xfd"),
     .refusal = "is compressed with zstd; use: zstdcat FILE | pmutop replay -"},
    {MAGIC("\x89PMUTOP\r"), .refusal = "is a recording that was damaged by passing through a "
                                       "terminal or as text; use ssh without -t"},
};

static int read_any(struct input *input, struct range_filter *filter, struct error *error)
{
    input_peek(input);
    if (input->was_stopped || input->error_number)
        return input_check(input, error);
    if (!input->start_size)
        return error_set(error, "%s is empty", input->name);
    for (const struct kind *kind = kinds; kind < kinds + LENGTH(kinds); kind++) {
        size_t size = input->start_size < kind->magic_size ? input->start_size : kind->magic_size;

        if (memcmp(input->start, kind->magic, size) != 0 ||
            (!kind->read && size < kind->magic_size))
            continue;
        if (!kind->read)
            return error_set(error, "%s %s", input->name, kind->refusal);
        if (input->start_size < INPUT_PEEK_SIZE)
            return error_set(error, "%s is cut short at byte %zu, inside its header", input->name,
                             input->start_size);
        return kind->read(input, filter, error);
    }
    return error_set(error, "%s is neither a pmutop recording nor a perf.data file", input->name);
}

void read_updates(struct input *input, const struct file_config *config, struct receiver receiver)
{
    struct range_filter filter;
    struct error error;

    range_filter_init(&filter, input->name, config, receiver);

    int result = read_any(input, &filter, &error);

    filter.was_refused |= input->was_stopped;
    range_filter_end(&filter, result < 0 && !input->was_stopped ? error.text : NULL);
}

char *describe_truncation(const struct input *input, const struct range_filter *filter)
{
    if (!filter->offered)
        return xasprintf("%s is cut short at byte %" PRIu64 ", before its first interval",
                         input->name, input->offset);
    return xasprintf("%s is cut short at byte %" PRIu64 ": it ends after %" PRIu64
                     " interval%s, %.3f s from its start",
                     input->name, input->offset, filter->offered, filter->offered == 1 ? "" : "s",
                     (double)(filter->latest_ns - filter->origin_ns) / (double)NS_PER_S);
}
