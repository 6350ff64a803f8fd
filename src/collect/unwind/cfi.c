#include "collect/unwind/cfi.h"

#include "base/alloc.h"
#include "os/helper.h"
#include "os/thread.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

/* libdw goes through a section of this size in a few milliseconds. */
#define QUICK_SECTION_BYTES (128 << 10)
#define LOOKUPS_PER_RELEASE 512

struct cfi {
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_CFI *frames; /* NULL if there is no such section */
    bool is_debug_frame;
    int debug_fd;         /* of the separate file, or -1 */
    struct binary *owner; /* if the reader is to find that file: a copy of its binary */
    bool has_reader;
    pthread_t reader;
    atomic_bool is_ready;
    atomic_bool is_cancelled;
    unsigned lookups;
};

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

/* Sets cfi->elf if the file has the section. Gives how many bytes must be read to index it. */
static uint64_t open_section(struct cfi *cfi, int fd)
{
    Elf *elf = elf_open(fd);
    GElf_Phdr index;
    GElf_Shdr header;

    if (!cfi->is_debug_frame && elf && elf_next_segment(elf, PT_GNU_EH_FRAME, &(int){0}, &index)) {
        cfi->elf = elf;
        return 0;
    }

    Elf_Scn *section =
        elf_section(elf, cfi->is_debug_frame ? ".debug_frame" : ".eh_frame", &header);

    if (!section && cfi->is_debug_frame)
        section = elf_section(elf, ".zdebug_frame", &header);
    if (!section) {
        elf_end(elf);
        return 0;
    }
    if (cfi->is_debug_frame)
        hide_other_sections(elf, section);
    cfi->elf = elf;
    return header.sh_size;
}

static void *load(void *context)
{
    struct cfi *cfi = context;
    Dwarf_Frame *frame;

    if (cfi->has_reader)
        helper_wait_patiently(&cfi->is_cancelled);
    if (cfi->owner) {
        Elf *elf = elf_open(cfi->owner->fd);

        cfi->debug_fd = binary_find_debug_file(cfi->owner, elf, &cfi->is_cancelled);
        elf_end(elf);
        open_section(cfi, cfi->debug_fd);
    }
    if (cfi->elf && cfi->is_debug_frame) {
        cfi->dwarf = dwarf_begin_elf(cfi->elf, DWARF_C_READ, NULL);
        cfi->frames = dwarf_getcfi(cfi->dwarf);
    } else if (cfi->elf) {
        cfi->frames = dwarf_getcfi_elf(cfi->elf);
    }
    /* A search that fails has indexed every entry on its way. */
    if (cfi->has_reader && !dwarf_cfi_addrframe(cfi->frames, UINT64_MAX, &frame))
        free(frame);
    /* Pairs with the acquire in cfi_rule(): hands over the handles. */
    atomic_store_explicit(&cfi->is_ready, true, memory_order_release);
    return NULL;
}

/* Reads the section of the file at `fd`, or of the owner's debug file. */
static struct cfi *start(struct cfi *cfi, int fd, bool may_wait)
{
    bool is_slow = cfi->owner || open_section(cfi, fd) > QUICK_SECTION_BYTES;

    cfi->has_reader = is_slow && !may_wait;
    if (!cfi->has_reader || thread_start(&cfi->reader, load, cfi)) {
        cfi->has_reader = false;
        load(cfi);
    }
    return cfi;
}

struct cfi *cfi_open(int fd, bool is_debug_frame, bool may_wait)
{
    struct cfi *cfi = xcalloc(1, sizeof *cfi);

    cfi->is_debug_frame = is_debug_frame;
    cfi->debug_fd = -1;
    return start(cfi, fd, may_wait);
}

struct cfi *cfi_open_separate(const struct binary *binary, Elf *elf, bool may_wait)
{
    struct cfi *cfi = xcalloc(1, sizeof *cfi);

    cfi->is_debug_frame = true;
    cfi->debug_fd = binary_find_debug_file_quickly(binary, elf);
    if (cfi->debug_fd == -EAGAIN) {
        cfi->owner = xmalloc(sizeof *cfi->owner);
        *cfi->owner = binary_copy(binary);
    }
    return start(cfi, cfi->debug_fd, may_wait);
}

void cfi_close(struct cfi *cfi)
{
    atomic_store(&cfi->is_cancelled, true);
    if (cfi->has_reader)
        pthread_join(cfi->reader, NULL);
    if (cfi->is_debug_frame)
        dwarf_end(cfi->dwarf);
    else
        dwarf_cfi_end(cfi->frames);
    elf_end(cfi->elf);
    fd_close(&cfi->debug_fd);
    if (cfi->owner)
        binary_fini(cfi->owner);
    free(cfi->owner);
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

    if (!atomic_load_explicit(&cfi->is_ready, memory_order_acquire))
        return (struct rule){.kind = RULE_PENDING};
    if (!dwarf_cfi_addrframe(cfi->frames, address, &frame)) {
        rule = rule_of_frame(frame);
        free(frame);
    }
    if (++cfi->lookups % LOOKUPS_PER_RELEASE == 0)
        elf_limit_pages(cfi->elf);
    return rule;
}
