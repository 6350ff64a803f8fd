#include "collect/unwind/unwind.h"

#include "collect/unwind/registers.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    DWARF_FP = 6,
    DWARF_SP = 7,
    DWARF_RA = 16
};

struct unwind_table {
    Elf *elf;
    Dwarf_CFI *cfi;
    struct map rules;
};

union rule {
    uint64_t packed;
    struct {
        int32_t cfa_offset;
        int16_t fp_offset; /* 0: unchanged */
        uint8_t cfa_register;
        uint8_t kind;
    };
};

enum {
    RULE_NONE = 1,
    RULE_STEP,
    RULE_OUTERMOST
};

struct unwinder {
    struct images *images;
    struct place places[STACK_DEPTH_LIMIT];
};

struct unwinder *unwinder_new(struct images *images)
{
    struct unwinder *unwinder = xmalloc(sizeof *unwinder);

    unwinder->images = images;
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    free(unwinder);
}

void unwind_table_free(struct unwind_table *table)
{
    if (!table)
        return;
    dwarf_cfi_end(table->cfi);
    elf_end(table->elf);
    map_fini(&table->rules);
    free(table);
}

static union rule look_up(struct unwind_table *table, uint64_t offset)
{
    union rule rule = {.kind = RULE_NONE};
    Dwarf_Frame *frame;
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    uint64_t address;

    if (!elf_address_of(table->elf, offset, &address) ||
        dwarf_cfi_addrframe(table->cfi, address, &frame))
        return rule;
    if (!dwarf_frame_cfa(frame, &ops, &count) && count == 1 && ops->atom == DW_OP_bregx &&
        (ops->number == DWARF_SP || ops->number == DWARF_FP)) {
        rule.cfa_register = (uint8_t)ops->number;
        rule.cfa_offset = (int32_t)ops->number2;
        if (!dwarf_frame_register(frame, DWARF_FP, room, &ops, &count) && count == 2)
            rule.fp_offset = (int16_t)ops[1].number;
        if (!dwarf_frame_register(frame, DWARF_RA, room, &ops, &count))
            rule.kind = count ? RULE_STEP : RULE_OUTERMOST;
    }
    free(frame);
    return rule;
}

static union rule rule_at(struct image *image, int pid, uint64_t offset)
{
    if (!image->unwind_table) {
        image->unwind_table = xcalloc(1, sizeof *image->unwind_table);
        image_open(image, pid);
        image->unwind_table->elf = elf_begin(image->fd, ELF_C_READ_MMAP, NULL);
        image->unwind_table->cfi = dwarf_getcfi_elf(image->unwind_table->elf);
    }

    struct map_entry *entry = map_insert(&image->unwind_table->rules, offset);

    if (!entry->value)
        entry->value = look_up(image->unwind_table, offset).packed;
    return (union rule){.packed = entry->value};
}

static bool load(const struct record_sample *sample, uint64_t address, uint64_t *value)
{
    struct registers registers;

    registers_of_sample(&registers, sample);

    uint64_t at = address - registers.value[REGISTER_SP];

    if (at >= sample->stack_size || sample->stack_size - at < sizeof *value)
        return false;
    memcpy(value, sample->stack + at, sizeof *value);
    return true;
}

static bool walk_user(struct trace *trace, struct space *space, const struct record_sample *sample)
{
    struct registers registers;

    registers_of_sample(&registers, sample);

    uint64_t fp = registers.value[REGISTER_FP];
    uint64_t sp = registers.value[REGISTER_SP];
    uint64_t pc = registers.value[REGISTER_PC];
    const struct mapping *mapping;

    for (; trace->count < STACK_DEPTH_LIMIT - 2 && (mapping = space_find(space, pc)); pc--) {
        uint64_t offset = mapping_offset(mapping, pc);
        union rule rule = rule_at(mapping->image, space->pid, offset);

        trace->places[trace->count++] =
            (struct place){.file = &mapping->image->file, .offset = offset};
        if (rule.kind != RULE_STEP)
            return rule.kind == RULE_OUTERMOST;
        sp = (rule.cfa_register == DWARF_SP ? sp : fp) + (uint64_t)rule.cfa_offset;
        if (rule.fp_offset)
            load(sample, sp + (uint64_t)rule.fp_offset, &fp);
        if (!load(sample, sp - 8, &pc))
            break;
    }
    return false;
}

struct trace unwind_sample(struct unwinder *unwinder, struct space *space, uint64_t thread_key,
                           const struct record *record)
{
    const struct record_sample *sample = &record->sample;
    struct trace trace = {.places = unwinder->places + 1};

    (void)thread_key;
    for (size_t i = 0; i < sample->chain_length && i < STACK_DEPTH_LIMIT / 2 &&
                       sample->chain[i] != (uint64_t)PERF_CONTEXT_USER;
         i++)
        if (sample->chain[i] < (uint64_t)PERF_CONTEXT_MAX)
            trace.places[trace.count++] =
                (struct place){.file = &unwinder->images->kernel->file, .offset = sample->chain[i]};
    trace.kernel_count = trace.count;
    if ((sample->regs && !walk_user(&trace, space, sample)) || !trace.count) {
        trace.places[trace.count++] = place_of_mark(FILE_MARK, MARK_TRUNCATED);
        trace.quality = STACK_CUT;
    }
    return trace;
}

struct trace unwind_live(struct unwinder *unwinder, struct space *space, uint64_t sp, uint64_t pc)
{
    uint64_t regs[2] = {sp, pc};
    struct record record = {.sample = {.regs = regs,
                                       .regs_abi = PERF_SAMPLE_REGS_ABI_64,
                                       .regs_mask = UINT64_C(1) << arch.perf_numbers[REGISTER_SP] |
                                                    UINT64_C(1) << arch.perf_numbers[REGISTER_PC]}};

    return unwind_sample(unwinder, space, 0, &record);
}
