/* Samples of any content, against this process's own code. */
#include "fuzz/fuzz.h"
#include "support/sampled.h"

#include <assert.h>
#include <unistd.h>

#define STACK_BASE UINT64_C(0x10000000)
#define WORD_LIMIT 2048

static struct own_unwinder own;

/* A word's top byte makes it an address of code or of the stack, which chance would never give. */
static uint64_t place_word(uint64_t word)
{
    unsigned tag = word >> 56;
    const struct mapping *mapping = own.maps.slots.items[tag % own.maps.slots.count].mapping;

    if (tag < 0x60)
        return mapping->start + (uint32_t)word % (mapping->end - mapping->start);
    return tag < 0xc0 ? STACK_BASE + (word & 0x7f8) : word;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t count = size / 8 < WORD_LIMIT ? size / 8 : WORD_LIMIT;
    struct registers registers;
    uint64_t regs[REGISTER_COUNT];

    if (count < REGISTER_COUNT + 1)
        return 0;
    if (!own.unwinder) {
        own_unwinder_init(&own, getpid());
        maps_find(&own.maps, 0);
    }

    uint64_t *words = xmemdup(data, count * sizeof *words);

    for (size_t i = 1; i < count; i++)
        words[i] = place_word(words[i]);
    memcpy(registers.value, words + 1, sizeof registers.value);
    if (!(data[0] & 1))
        registers.value[REGISTER_SP] = STACK_BASE;

    size_t rest = count - 1 - REGISTER_COUNT;
    size_t chain_length = data[1] < rest ? data[1] : rest;
    uint64_t *chain = words + 1 + REGISTER_COUNT;
    struct record record = sampled_record(&registers, regs, chain + chain_length,
                                          (rest - chain_length) * sizeof *words);

    if (chain_length > 1 && data[0] & 2) {
        chain[0] = (uint64_t)PERF_CONTEXT_USER;
        chain[1] = registers.value[REGISTER_PC];
    }
    record.misc = data[2];
    record.sample.chain = chain;
    record.sample.chain_length = chain_length;
    record.sample.regs_mask &= ~(UINT64_C(1) << data[3] % 64);
    record.sample.stack_room += data[4];

    struct trace trace = unwind_sample(own.unwinder, &own.maps, data[5] % 4, &record);
    const char *mark = trace.places[trace.count - 1].name;

    assert(trace.count >= 1 && trace.count < STACK_DEPTH_LIMIT &&
           trace.kernel_count <= trace.count);
    assert((trace.quality == STACK_TRUNCATED) == (mark && !strcmp(mark, MARK_TRUNCATED)));
    assert((trace.quality == STACK_JOINED) == (mark && !strcmp(mark, MARK_JOINED)));
    free(words);
    return 0;
}
