/* Five words of layout, then one record. Everything that the decoder points to is read. */
#include "base/alloc.h"
#include "collect/abi/record.h"
#include "fuzz/fuzz.h"

#include <string.h>

#define LAYOUT_WORDS 5

static volatile uint8_t sink;

static void touch(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sink ^= ((const uint8_t *)bytes)[i];
}

static void touch_sample(const struct record_sample *sample)
{
    touch(sample->read, sample->read_words * sizeof *sample->read);
    touch(sample->chain, sample->chain_length * sizeof *sample->chain);
    touch(sample->branches, sample->branch_count * sizeof *sample->branches);
    touch(sample->regs, (size_t)__builtin_popcountll(sample->regs_mask) * sizeof *sample->regs);
    touch(sample->stack, sample->stack_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t words[LAYOUT_WORDS];
    struct record record;

    if (size < sizeof words + sizeof(struct perf_event_header) || size - sizeof words > UINT16_MAX)
        return 0;
    memcpy(words, data, sizeof words);

    struct record_layout layout = {words[0],     words[1],     words[2],    words[3],
                                   words[4] & 1, words[4] & 2, words[4] & 4};
    struct perf_event_header *header = xmemdup(data + sizeof words, size - sizeof words);

    header->size = (uint16_t)(size - sizeof words);
    if (record_decode(&record, &layout, header)) {
        if (record.type == PERF_RECORD_SAMPLE)
            touch_sample(&record.sample);
        if (record.type == RECORD_CALLCHAIN_DEFERRED)
            touch(record.deferred.chain, record.deferred.chain_length * sizeof(uint64_t));
        if (record.type == PERF_RECORD_COMM)
            touch(record.comm, strlen(record.comm));
        if (record.type == PERF_RECORD_MMAP) {
            touch(record.mmap.path, strlen(record.mmap.path));
            touch(record.mmap.build_id, record.mmap.build_id_size);
        }
    }
    free(header);
    return 0;
}
