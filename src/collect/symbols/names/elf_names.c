#include "collect/symbols/names/elf_names.h"

#include "collect/dso/go_table.h"
#include "collect/symbols/names/bounds.h"
#include "collect/symbols/names/demangle.h"
#include "collect/symbols/names/plt.h"

#include <lzma.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define SYMBOL_LIMIT (1 << 22)
#define SYMBOLS_BETWEEN_RELEASES 32768
#define UNPACKED_LIMIT (64 << 20)
#define UNPACKING_MEMORY_LIMIT (128 << 20)

/* Code between known functions is taken as one, unless it is too large to be. */
#define GAP_LIMIT 4096

enum symbol_origin {
    ORIGIN_SYMTAB,
    ORIGIN_DYNSYM,
    ORIGIN_DEBUG_FILE,
    ORIGIN_DEBUGDATA,
};

struct elf_names {
    Elf *elf;
    int fd;
    int debug_fd;
    int debugdata_fd;
    bool is_go;
    struct go_table go;
    struct symbol_table functions;
    struct symbol_table variables;
    bool has_variables;
    struct bounds bounds;
};

/* MiniDebugInfo: a small ELF of symbols, packed with xz. Gives a file in memory, or -1. */
static int unpack_debugdata(Elf *elf)
{
    GElf_Shdr header;
    const Elf_Data *packed = elf_section_data(elf, ".gnu_debugdata", &header);
    lzma_stream stream = LZMA_STREAM_INIT;
    uint8_t block[16384];

    if (!packed)
        return -1;

    int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);
    lzma_ret result = lzma_stream_decoder(&stream, UNPACKING_MEMORY_LIMIT, 0);

    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    while (result == LZMA_OK && stream.total_out < UNPACKED_LIMIT) {
        stream.next_out = block;
        stream.avail_out = sizeof block;
        result = lzma_code(&stream, LZMA_FINISH);
        if (write(fd, block, sizeof block - stream.avail_out) < 0)
            result = LZMA_PROG_ERROR;
    }
    lzma_end(&stream);
    if (result != LZMA_STREAM_END)
        fd_close(&fd);
    return fd;
}

/* Code written in assembly may have neither a type nor a size. */
static bool as_function(Elf *elf, const GElf_Shdr *table, const GElf_Sym *entry, bool is_complete,
                        struct symbol *symbol)
{
    int type = GELF_ST_TYPE(entry->st_info);
    GElf_Shdr section;

    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
        return false;
    if (type != STT_NOTYPE && entry->st_size)
        return true;
    if (!gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) || entry->st_value - section.sh_addr >= section.sh_size)
        return false;
    if (type == STT_NOTYPE) {
        const char *name = elf_strptr(elf, table->sh_link, entry->st_name);

        if (!name || name[0] == '$' || name[0] == '.')
            return false;
    }
    if (!entry->st_size) {
        /* In a stripped file, what follows it may be any other function. */
        uint64_t room = is_complete ? section.sh_addr + section.sh_size - entry->st_value : 1;

        symbol->size = (room < SYMBOL_SIZE_LIMIT ? room : SYMBOL_SIZE_LIMIT) & SYMBOL_SIZE_LIMIT;
        symbol->is_open_ended = true;
    }
    return true;
}

static struct symbol symbol_of(const GElf_Sym *entry, enum symbol_origin origin)
{
    int binding = GELF_ST_BIND(entry->st_info);

    return (struct symbol){
        .start = entry->st_value,
        .name_at = entry->st_name,
        .size = (entry->st_size < SYMBOL_SIZE_LIMIT ? entry->st_size : SYMBOL_SIZE_LIMIT) &
                SYMBOL_SIZE_LIMIT,
        .binding = binding == STB_LOCAL  ? BINDING_LOCAL
                   : binding == STB_WEAK ? BINDING_WEAK
                                         : BINDING_GLOBAL,
        .strings = origin & 3,
    };
}

/* False if the file has no such table. */
static bool add_symbols(struct symbol_table *table, bool wants_variables, int fd,
                        enum symbol_origin origin)
{
    Elf *elf = elf_open(fd);
    GElf_Shdr header;
    GElf_Shdr strings;
    GElf_Sym entry;
    Elf_Scn *section = elf_section(elf, origin == ORIGIN_DYNSYM ? ".dynsym" : ".symtab", &header);
    Elf_Data *data = section && gelf_getshdr(elf_getscn(elf, header.sh_link), &strings)
                         ? elf_getdata(section, NULL)
                         : NULL;

    if (data)
        table->strings[origin] = (struct strings){NULL, fd, strings.sh_offset, strings.sh_size};
    for (int i = 0; i < SYMBOL_LIMIT && gelf_getsym(data, i, &entry); i++) {
        struct symbol symbol = symbol_of(&entry, origin);

        if (i % SYMBOLS_BETWEEN_RELEASES == SYMBOLS_BETWEEN_RELEASES - 1)
            elf_release_pages(elf);
        if (entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS || !entry.st_name)
            continue;
        if (wants_variables ? GELF_ST_TYPE(entry.st_info) == STT_OBJECT && entry.st_size
                            : as_function(elf, &header, &entry, origin != ORIGIN_DYNSYM, &symbol))
            vec_push(&table->symbols, symbol);
    }
    elf_end(elf);
    return data;
}

static void load(struct elf_names *names, struct symbol_table *table, bool wants_variables)
{
    /* A file's own table may have been stripped down to a few symbols, so the rest are added. */
    if (!add_symbols(table, wants_variables, names->debug_fd, ORIGIN_DEBUG_FILE)) {
        add_symbols(table, wants_variables, names->fd, ORIGIN_SYMTAB);
        add_symbols(table, wants_variables, names->fd, ORIGIN_DYNSYM);
        add_symbols(table, wants_variables, names->debugdata_fd, ORIGIN_DEBUGDATA);
    }
    symbol_table_sort(table);
}

struct elf_names *elf_names_new(const struct binary *binary, Elf *elf, int fetched_fd)
{
    struct elf_names *names = xcalloc(1, sizeof *names);

    elf_names_attach(names, binary, elf);
    names->debug_fd =
        fetched_fd >= 0 ? fd_copy(fetched_fd) : binary_find_debug_file(binary, elf, NULL);
    names->debugdata_fd = names->debug_fd < 0 ? unpack_debugdata(elf) : -1;
    load(names, &names->functions, false);
    return names;
}

void elf_names_free(struct elf_names *names)
{
    if (!names)
        return;
    fd_close(&names->debug_fd);
    fd_close(&names->debugdata_fd);
    vec_free(&names->functions.symbols);
    vec_free(&names->variables.symbols);
    vec_free(&names->bounds.entries);
    free(names);
}

void elf_names_attach(struct elf_names *names, const struct binary *binary, Elf *elf)
{
    names->elf = elf;
    names->fd = binary->fd;
    names->is_go = go_table_of(&names->go, elf);
    for (enum symbol_origin origin = ORIGIN_SYMTAB; origin <= ORIGIN_DYNSYM; origin++)
        names->functions.strings[origin].fd = names->variables.strings[origin].fd = binary->fd;
}

int elf_names_debug_fd(const struct elf_names *names)
{
    return names->debug_fd;
}

static struct symbol_range demangled(struct symbol_range span)
{
    char *raw = span.name;

    span.name = raw ? demangle(raw) : NULL;
    free(raw);
    return span;
}

char *elf_names_import(struct elf_names *names, uint64_t slot)
{
    struct import import;

    if (!import_at_slot(names->elf, slot, &import))
        return NULL;
    return import.name ? demangle(import.name)
                       : demangled(symbol_table_find(&names->functions, import.resolver)).name;
}

/* For an address that no symbol with a size covers. `span` is what the symbols say of it. */
static struct symbol_range find_by_bounds(struct elf_names *names, uint64_t address,
                                          struct symbol_range span, struct symbol_range section)
{
    struct symbol_range bounds;

    if (bounds_find(&names->bounds, names->elf, address, &bounds)) {
        struct symbol_range first = symbol_table_find(&names->functions, bounds.start);

        if (first.is_open_ended && first.start == bounds.start)
            bounds.name = xstrdup(span.name ? span.name : first.name);
        else if (span.name &&
                 span.start == bounds.start + 1) /* a signal trampoline's table starts early */
            bounds = (struct symbol_range){span.start, bounds.end, xstrdup(span.name), false};
        free(first.name);
        free(span.name);
        return bounds;
    }
    if (span.name && span.start < bounds.start) {
        free(span.name);
        span.name = NULL;
    }
    span.start = MAX(span.start, MAX(bounds.start, section.start));
    span.end = MIN(span.end, MIN(bounds.end, section.end));
    if (!span.name && span.end - span.start > GAP_LIMIT)
        span.start = span.end = address;
    return span;
}

static Elf_Scn *code_section_at(Elf *elf, uint64_t address, struct symbol_range *span)
{
    GElf_Shdr header;

    *span = (struct symbol_range){.end = UINT64_MAX};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
            address - header.sh_addr < header.sh_size) {
            *span = (struct symbol_range){.start = header.sh_addr,
                                          .end = header.sh_addr + header.sh_size};
            return section;
        }
    }
    return NULL;
}

struct symbol_range elf_names_function(struct elf_names *names, uint64_t address)
{
    struct go_function go;
    struct symbol_range limits;
    struct symbol_range span;
    Elf_Scn *section = code_section_at(names->elf, address, &limits);
    uint64_t slot;
    char *target = plt_stub_at(names->elf, section, address, &span, &slot)
                       ? elf_names_import(names, slot)
                       : NULL;

    if (target) {
        span.name = xasprintf("%s@plt", target);
        free(target);
        return span;
    }
    if (names->is_go && go_table_find(&names->go, address, &go) && go.name_size)
        return (struct symbol_range){go.entry, go.end,
                                     xasprintf("%.*s", (int)go.name_size, go.name), false};
    span = symbol_table_find(&names->functions, address);
    if (!span.name || span.is_open_ended)
        span = find_by_bounds(names, address, span, limits);
    return demangled(span);
}

struct symbol_range elf_names_variable(struct elf_names *names, uint64_t address)
{
    if (!names->has_variables)
        load(names, &names->variables, true);
    names->has_variables = true;
    return demangled(symbol_table_find(&names->variables, address));
}
