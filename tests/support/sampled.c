#include "support/sampled.h"

void own_unwinder_init(struct own_unwinder *own, int pid)
{
    dsos_init(&own->dsos);
    maps_init(&own->maps, &own->dsos, pid, true);
    own->unwinder = unwinder_new(&own->dsos);
}

void own_unwinder_fini(struct own_unwinder *own)
{
    unwinder_free(own->unwinder);
    maps_fini(&own->maps);
    dsos_fini(&own->dsos);
}

struct record sampled_record(const struct registers *registers, uint64_t regs[REGISTER_COUNT],
                             const void *stack, size_t size)
{
    uint64_t mask = unwind_regs_mask();

    for (int number = 0; number < REGISTER_COUNT; number++) {
        uint64_t lower = mask & ((UINT64_C(1) << arch.perf_numbers[number]) - 1);

        regs[__builtin_popcountll(lower)] = registers->value[number];
    }
    return (struct record){.type = PERF_RECORD_SAMPLE,
                           .misc = PERF_RECORD_MISC_USER,
                           .sample = {.ip = registers->value[REGISTER_PC],
                                      .regs_abi = PERF_SAMPLE_REGS_ABI_64,
                                      .regs_mask = mask,
                                      .regs = regs,
                                      .stack = stack,
                                      .stack_size = size,
                                      .stack_room = size}};
}
