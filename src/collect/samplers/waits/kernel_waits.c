#include "collect/samplers/waits/kernel_waits.h"

#include "base/sorted.h"
#include "collect/dso/kallsyms.h"

void kernel_waits_read(struct kernel_waits *waits, FILE *kallsyms)
{
    struct kallsyms_reader reader = {.file = kallsyms};
    struct kernel_symbol symbol;

    /* The kernel's own functions come first and in order, so each ends where the next begins. */
    while (kallsyms_next(&reader, &symbol) && !symbol.module[0]) {
        struct kernel_function *last = waits->functions.count ? vec_last(&waits->functions) : NULL;
        enum wait_kind kind = wait_kind_of_function(symbol.name);

        if (last && !last->end && symbol.address > last->start)
            last->end = symbol.address;
        if (kind != WAIT_OTHER && symbol.address &&
            (!last || (last->end && symbol.address >= last->end)))
            vec_push(&waits->functions, (struct kernel_function){symbol.address, 0, kind});
    }
}

void kernel_waits_fini(struct kernel_waits *waits)
{
    vec_free(&waits->functions);
}

enum wait_kind kernel_waits_kind(const struct kernel_waits *waits,
                                 const struct record_sample *sample)
{
    enum wait_kind kind = WAIT_OTHER;

    /* The outermost is nearest to what the program asked for. */
    for (size_t i = 0; i < sample->chain_length && sample->chain[i] != PERF_CONTEXT_USER; i++) {
        uint64_t address = sample->chain[i] - 1;
        size_t count = COUNT_UP_TO(&waits->functions, start, address);

        if (count && address < waits->functions.items[count - 1].end)
            kind = waits->functions.items[count - 1].kind;
    }
    return kind;
}
