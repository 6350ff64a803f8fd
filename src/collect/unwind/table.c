#include "collect/unwind/table.h"

#include "collect/dso/elf_file.h"
#include "collect/unwind/cfi.h"

enum cfi_source {
    SOURCE_EH_FRAME,
    SOURCE_DEBUG_FRAME,
    SOURCE_DEBUG_FILE,
    SOURCE_COUNT,
};

enum landmark {
    LANDMARK_CALL_MAIN,
    LANDMARK_START_MAIN,
    LANDMARK_THREAD_END,
    LANDMARK_LOADER,
    LANDMARK_COUNT,
};

/* How far glibc's start-up code lies from its landmarks, in bytes. */
#define LOADER_ENTRY_REACH 128
#define CALL_MAIN_REACH 192
#define START_THREAD_REACH 768

struct unwind_table {
    Elf *elf; /* NULL if the file cannot be had, or is for another architecture */
    const uint8_t *bytes;
    size_t size;
    uint64_t entry;
    bool is_go;
    struct go_table go;
    int sources_opened;
    struct cfi *sources[SOURCE_COUNT];
    bool has_landmarks;
    GElf_Sym landmarks[LANDMARK_COUNT];
};

static void table_free(struct unwind_table *table)
{
    for (int i = 0; i < table->sources_opened; i++)
        cfi_close(table->sources[i]);
    free(table);
}

static struct unwind_table *table_of(struct dso *dso)
{
    if (dso->unwind_table)
        return dso->unwind_table;

    struct unwind_table *table = xcalloc(1, sizeof *table);
    Elf *elf = dso_elf(dso);
    GElf_Ehdr header;

    if (elf && gelf_getehdr(elf, &header) && header.e_machine == arch.elf_machine &&
        header.e_ident[EI_CLASS] == ELFCLASS64) {
        table->elf = elf;
        table->bytes = (const uint8_t *)elf_rawfile(elf, &table->size);
        table->entry = header.e_entry;
        table->is_go = go_table_of(&table->go, elf);
    }
    dso->free_unwind_table = table_free;
    return dso->unwind_table = table;
}

bool table_read(struct dso *dso, uint64_t offset, void *bytes, size_t size)
{
    const struct unwind_table *table = table_of(dso);

    if (!table->bytes || offset > table->size || size > table->size - offset)
        return false;
    memcpy(bytes, table->bytes + offset, size);
    return true;
}

static const GElf_Sym *landmark(struct unwind_table *table, enum landmark which)
{
    static const char *const names[LANDMARK_COUNT] = {
        [LANDMARK_CALL_MAIN] = "__libc_start_call_main",
        [LANDMARK_START_MAIN] = "__libc_start_main",
        [LANDMARK_THREAD_END] = "__nptl_death_event",
        [LANDMARK_LOADER] = "_dl_debug_state",
    };
    GElf_Shdr header;

    /* The full table is for static programs and libpthread; a program proper has no landmarks. */
    if (!table->has_landmarks && !elf_section(table->elf, ".interp", &header))
        elf_find_symbols(table->elf, SHT_SYMTAB, names, table->landmarks, LANDMARK_COUNT);
    if (!table->has_landmarks && elf_section(table->elf, ".gnu.version_d", &header))
        elf_find_symbols(table->elf, SHT_DYNSYM, names, table->landmarks, LANDMARK_COUNT);
    table->has_landmarks = true;
    return table->landmarks[which].st_value ? &table->landmarks[which] : NULL;
}

static bool calls_nearby(struct dso *dso, uint64_t offset, uint64_t target_offset)
{
    struct code code;
    int64_t distance;

    for (uint64_t at = offset - START_THREAD_REACH; at != offset + START_THREAD_REACH; at++)
        if (table_code(dso, at, &code) && arch_call_before(&code, &distance) == CALL_DIRECT &&
            at + (uint64_t)distance == target_offset)
            return true;
    return false;
}

/* The two functions are static, so a stripped glibc tells them only by their neighbours. */
bool table_is_start(struct dso *dso, uint64_t offset)
{
    struct unwind_table *table = table_of(dso);
    struct code code;
    int64_t distance;
    uint64_t address;

    if (!table_code(dso, offset, &code) || arch_call_before(&code, &distance) != CALL_INDIRECT ||
        !elf_address_of(table->elf, offset, &address))
        return false;

    const GElf_Sym *call = landmark(table, LANDMARK_CALL_MAIN);
    const GElf_Sym *start = landmark(table, LANDMARK_START_MAIN);
    const GElf_Sym *end = landmark(table, LANDMARK_THREAD_END);

    return (call && address - call->st_value < call->st_size) ||
           (start &&
            address + CALL_MAIN_REACH - start->st_value < CALL_MAIN_REACH + start->st_size) ||
           (end && calls_nearby(dso, offset, end->st_value - address + offset));
}

struct rule rule_of_code(const struct code *code, bool is_return)
{
    switch (arch_shape(code)) {
    case SHAPE_LEAF:
        /* After a call that does not return, this is the start of another function. */
        return is_return ? (struct rule){.kind = RULE_BARE} : rule_of_leaf(0);
    case SHAPE_RECORD:
        return is_return ? (struct rule){.kind = RULE_BARE} : rule_of_record(REGISTER_SP);
    case SHAPE_PADDED:
        return rule_of_leaf(WORD_SIZE);
    case SHAPE_OUTERMOST:
        return (struct rule){.kind = RULE_OUTERMOST};
    case SHAPE_SIGRETURN:
        return (struct rule){.kind = RULE_SIGNAL};
    default:
        return (struct rule){.kind = RULE_BARE};
    }
}

static struct cfi *source_of(struct dso *dso, int source, bool may_wait)
{
    struct unwind_table *table = dso->unwind_table;

    if (source == table->sources_opened) {
        table->sources_opened++;
        table->sources[source] =
            source == SOURCE_DEBUG_FILE
                ? cfi_open_separate(&dso->binary, table->elf, may_wait)
                : cfi_open(dso->binary.fd, source == SOURCE_DEBUG_FRAME, may_wait);
    }
    return table->sources[source];
}

struct rule table_rule(struct dso *dso, uint64_t offset, bool is_return, bool may_wait)
{
    struct unwind_table *table = table_of(dso);
    struct rule rule = {.kind = RULE_BARE};
    struct code code;
    uint64_t address;

    if (!table->elf || !elf_address_of(table->elf, offset - is_return, &address))
        return rule;
    if (table->is_go)
        rule = go_rule(&table->go, address);
    for (int source = 0; source < SOURCE_COUNT && rule.kind == RULE_BARE; source++)
        rule = cfi_rule(source_of(dso, source, may_wait), address);
    if (rule.kind != RULE_BARE)
        return rule;
    if (address - table->entry < LOADER_ENTRY_REACH && landmark(table, LANDMARK_LOADER))
        return (struct rule){.kind = RULE_OUTERMOST};
    return table_code(dso, offset, &code) ? rule_of_code(&code, is_return) : rule;
}
