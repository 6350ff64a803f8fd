#include "collect/unwind/cfi.h"

#include "base/alloc.h"
#include "collect/symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* libdw goes through a section of this size in a few milliseconds. */
#define QUICK_SECTION_BYTES (128 << 10)
#define LOOKUPS_PER_RELEASE 512
#define SEGMENT_LIMIT 256

struct cfi {
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_CFI *frames;
    bool is_debug_frame;
    bool has_reader;
    pthread_t reader;
    atomic_bool is_ready;
    unsigned lookups;
};

bool cfi_find_index(Elf *elf, GElf_Phdr *segment)
{
    for (int i = 0; i < SEGMENT_LIMIT && gelf_getphdr(elf, i, segment); i++)
        if (segment->p_type == PT_GNU_EH_FRAME)
            return true;
    return false;
}

/* libdw inflates every debug section that it sees, and the others may be gigabytes. */
static void hide_other_sections(Elf *elf, const Elf_Scn *kept)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (section != kept && gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

static void *load(void *context)
{
    struct cfi *cfi = context;
    Dwarf_Frame *frame;

    if (cfi->is_debug_frame) {
        cfi->dwarf = dwarf_begin_elf(cfi->elf, DWARF_C_READ, NULL);
        cfi->frames = dwarf_getcfi(cfi->dwarf);
    } else {
        cfi->frames = dwarf_getcfi_elf(cfi->elf);
    }
    /* A search that fails has indexed every entry on its way. */
    if (cfi->has_reader && !dwarf_cfi_addrframe(cfi->frames, UINT64_MAX, &frame))
        free(frame);
    /* Pairs with the acquire in cfi_rule(): hands over the handles. */
    atomic_store_explicit(&cfi->is_ready, true, memory_order_release);
    return NULL;
}

struct cfi *cfi_open(int fd, bool is_debug_frame, bool may_wait)
{
    Elf *elf = elf_open(fd);
    GElf_Phdr index;
    GElf_Shdr header = {0};

    if (!elf)
        return NULL;
    if (is_debug_frame || !cfi_find_index(elf, &index)) {
        Elf_Scn *section = elf_section(elf, is_debug_frame ? ".debug_frame" : ".eh_frame", &header);

        if (!section && is_debug_frame)
            section = elf_section(elf, ".zdebug_frame", &header);
        if (!section) {
            elf_end(elf);
            return NULL;
        }
        if (is_debug_frame)
            hide_other_sections(elf, section);
    }

    struct cfi *cfi = xcalloc(1, sizeof *cfi);

    cfi->elf = elf;
    cfi->is_debug_frame = is_debug_frame;
    cfi->has_reader = !may_wait && header.sh_size > QUICK_SECTION_BYTES;
    if (!cfi->has_reader || pthread_create(&cfi->reader, NULL, load, cfi)) {
        cfi->has_reader = false;
        load(cfi);
    }
    return cfi;
}

void cfi_close(struct cfi *cfi)
{
    if (!cfi)
        return;
    if (cfi->has_reader)
        pthread_join(cfi->reader, NULL);
    if (cfi->is_debug_frame)
        dwarf_end(cfi->dwarf);
    else
        dwarf_cfi_end(cfi->frames);
    elf_end(cfi->elf);
    free(cfi);
}

enum location {
    LOCATION_SAME,
    LOCATION_UNDEFINED,
    LOCATION_SAVED,
    LOCATION_OTHER,
};

static bool fits(uint64_t offset)
{
    return offset + (1U << 30) < 2U << 30;
}

static enum location locate(Dwarf_Frame *frame, int number, int32_t *offset)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;

    if (dwarf_frame_register(frame, number, room, &ops, &count))
        return LOCATION_OTHER;
    if (!count)
        return ops ? LOCATION_UNDEFINED : LOCATION_SAME;
    if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst ||
        !fits(ops[1].number))
        return LOCATION_OTHER;
    *offset = (int32_t)ops[1].number;
    return LOCATION_SAVED;
}

static struct rule rule_of_frame(Dwarf_Frame *frame)
{
    static const struct rule expression = {.kind = RULE_EXPRESSION};
    struct rule rule = {.kind = RULE_OFFSETS};
    bool is_signal = false;
    int column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    enum location caller = locate(frame, column, &rule.return_offset);
    Dwarf_Op *cfa;
    size_t count;

    if (is_signal || caller == LOCATION_UNDEFINED)
        return (struct rule){.kind = is_signal ? RULE_SIGNAL : RULE_OUTERMOST};
    if (caller == LOCATION_OTHER || column != REGISTER_RA || dwarf_frame_cfa(frame, &cfa, &count) ||
        count != 1 || cfa->atom != DW_OP_bregx || cfa->number >= REGISTER_COUNT ||
        !fits(cfa->number2))
        return expression;
    rule.cfa_register = (uint8_t)cfa->number;
    rule.cfa_offset = (int32_t)cfa->number2;
    for (uint64_t rest = arch.preserved; rest; rest &= rest - 1) {
        int number = __builtin_ctzll(rest);
        int32_t offset = 0;
        enum location location = locate(frame, number, &offset);

        if (location == LOCATION_OTHER)
            return expression;
        if (location != LOCATION_SAVED)
            continue;
        rule_add_save(&rule, number, offset);
        /* On arm64 the CFA is taken from the stack pointer even where there is a frame pointer. */
        if (number == REGISTER_FP && offset + WORD_SIZE == rule.return_offset)
            rule.is_framed = HAS_LINK_REGISTER || rule.cfa_register == REGISTER_FP;
    }
    return rule;
}

struct rule cfi_rule(struct cfi *cfi, uint64_t address)
{
    struct rule rule = {.kind = RULE_BARE};
    Dwarf_Frame *frame;

    if (!cfi)
        return rule;
    if (!atomic_load_explicit(&cfi->is_ready, memory_order_acquire))
        return (struct rule){.kind = RULE_PENDING};
    if (!dwarf_cfi_addrframe(cfi->frames, address, &frame)) {
        rule = rule_of_frame(frame);
        free(frame);
    }
    if (++cfi->lookups % LOOKUPS_PER_RELEASE == 0)
        elf_release_pages(cfi->elf);
    return rule;
}
