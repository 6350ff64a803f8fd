#include "collect/dso/go_table.h"

#include "base/alloc.h"
#include "collect/dso/elf_file.h"

#include <string.h>

#define WORD sizeof(uint64_t)
#define HEADER_SIZE (9 * WORD)
#define TEXT_START_AT (3 * WORD)
#define MODULE_TEXT_AT (22 * WORD) /* moduledata.text */
#define NAME_LIMIT 4096

/* Since 1.18 the index holds 32-bit offsets from text_start, where it held addresses. */
static size_t field_size(const struct go_table *table)
{
    return table->version >= 118 ? sizeof(uint32_t) : WORD;
}

bool go_table_parse(struct go_table *table, const void *bytes, size_t size)
{
    struct byte_reader all = {.at = bytes, .left = size};
    uint64_t magic = reader_number_at(all, 0, 6);
    int version = magic == 0xfffffffa   ? 116
                  : magic == 0xfffffff0 ? 118
                  : magic == 0xfffffff1 ? 120
                                        : 0;

    if (!version || size < HEADER_SIZE || reader_number_at(all, 7, 1) != WORD)
        return false;

    size_t offsets_at = version >= 118 ? TEXT_START_AT + WORD : TEXT_START_AT;

    *table = (struct go_table){
        .version = version,
        .quantum = (uint32_t)reader_number_at(all, 6, 1),
        .text_start = version >= 118 ? reader_number_at(all, TEXT_START_AT, WORD) : 0,
        .count = reader_number_at(all, WORD, WORD),
        .names = reader_from(all, reader_number_at(all, offsets_at, WORD)),
        .pc_tables = reader_from(all, reader_number_at(all, offsets_at + 3 * WORD, WORD)),
        .functions = reader_from(all, reader_number_at(all, offsets_at + 4 * WORD, WORD)),
    };
    return table->quantum && table->quantum <= 4 && table->count && table->names.left &&
           table->count < table->functions.left / (2 * field_size(table));
}

/* Where the header leaves it out: to a relocation in a PIE, and to moduledata since Go 1.26. */
static uint64_t find_text_start(Elf *elf, uint64_t table_address)
{
    GElf_Shdr header;
    struct byte_reader relocations = elf_section_bytes(elf, ".rela.dyn", &header);
    struct byte_reader module = elf_section_bytes(elf, ".go.module", &header);
    uint64_t wanted = module.left ? header.sh_addr + MODULE_TEXT_AT : table_address + TEXT_START_AT;
    uint64_t text_start = reader_number_at(module, MODULE_TEXT_AT, WORD);

    if (text_start)
        return text_start;
    for (size_t at = 0; at < relocations.left; at += sizeof(Elf64_Rela))
        if (reader_number_at(relocations, at, WORD) == wanted)
            return reader_number_at(relocations, at + offsetof(Elf64_Rela, r_addend), WORD);
    return 0;
}

bool go_table_of(struct go_table *table, Elf *elf)
{
    /* An outside linker merges the table of a PIE into the last of these. */
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    GElf_Shdr header;

    if (!elf_section(elf, ".go.buildinfo", &header) && !elf_section(elf, names[0], &header))
        return false;
    for (size_t i = 0; i < LENGTH(names); i++) {
        struct byte_reader bytes = elf_section_bytes(elf, names[i], &header);

        for (size_t at = 0; at < bytes.left; at += WORD) {
            if (!go_table_parse(table, bytes.at + at, bytes.left - at))
                continue;
            if (table->version >= 118 && !table->text_start)
                table->text_start = find_text_start(elf, header.sh_addr + at);
            return table->version < 118 || table->text_start;
        }
    }
    return false;
}

static uint64_t entry_at(const struct go_table *table, size_t index)
{
    size_t size = field_size(table);

    return table->text_start + reader_number_at(table->functions, 2 * index * size, size);
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    size_t low = 0;

    for (size_t high = table->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;

        if (entry_at(table, middle) <= address)
            low = middle;
        else
            high = middle;
    }

    /* The record's 32-bit fields follow its entry: name, args, deferreturn, pcsp and so on. */
    size_t size = field_size(table);
    struct byte_reader record =
        reader_from(reader_from(table->functions,
                                reader_number_at(table->functions, (2 * low + 1) * size, size)),
                    size);
    struct byte_reader name = reader_from(table->names, reader_number_at(record, 0, 4));
    size_t id_at = table->version >= 120 ? 36 : 32;
    uint64_t pcsp_at = reader_number_at(record, 12, 4);

    *function = (struct go_function){
        .entry = entry_at(table, low),
        .end = entry_at(table, low + 1),
        .name = (const char *)name.at,
        .name_size =
            strnlen((const char *)name.at, name.left < NAME_LIMIT ? name.left : NAME_LIMIT),
        .pcsp = reader_from(table->pc_tables, pcsp_at ? pcsp_at : UINT64_MAX),
        .id = (uint8_t)reader_number_at(record, id_at, 1),
        .flags = (uint8_t)reader_number_at(record, id_at + 1, 1),
    };
    return address >= function->entry && address < function->end && record.left > id_at + 1;
}
