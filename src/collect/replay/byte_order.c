#include "collect/replay/byte_order.h"

void swap_words(uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = bswap_64(words[i]);
}

void swap_record_header(struct perf_event_header *header)
{
    header->type = bswap_32(header->type);
    header->misc = bswap_16(header->misc);
    header->size = bswap_16(header->size);
}

/* A word of one-bit fields: the other byte order fills each byte from its other end. */
static void swap_flags(uint8_t *bytes)
{
    for (size_t i = 0; i < sizeof(uint64_t); i++) {
        unsigned mirrored = 0;

        for (unsigned bit = 0; bit < 8; bit++)
            mirrored |= (bytes[i] >> bit & 1U) << (7 - bit);
        bytes[i] = (uint8_t)mirrored;
    }
}

void swap_attr(struct perf_event_attr *attr)
{
    attr->type = bswap_32(attr->type);
    attr->config = bswap_64(attr->config);
    attr->sample_period = bswap_64(attr->sample_period);
    attr->sample_type = bswap_64(attr->sample_type);
    attr->read_format = bswap_64(attr->read_format);
    attr->branch_sample_type = bswap_64(attr->branch_sample_type);
    attr->sample_regs_user = bswap_64(attr->sample_regs_user);
    swap_flags((uint8_t *)attr + offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t));
}

void swap_record_arrays(const struct record *record, uint64_t *words)
{
    const struct record_sample *sample = &record->sample;

    if (record->type == RECORD_CALLCHAIN_DEFERRED)
        swap_words(words + (record->deferred.chain - words), record->deferred.chain_length);
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    if (sample->read)
        swap_words(words + (sample->read - words), sample->read_words);
    if (sample->chain)
        swap_words(words + (sample->chain - words), sample->chain_length);
    for (size_t i = 0; i < sample->branch_count; i++) {
        uint64_t *branch = words + ((const uint64_t *)&sample->branches[i] - words);

        swap_words(branch, 2);
        swap_flags((uint8_t *)&branch[2]);
    }
}
