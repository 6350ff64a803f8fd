#include "collect/dso/exports.h"

#include "collect/dso/elf_file.h"

#include <string.h>

/* A larger table would hold up the collector, and no C library or interpreter has one. */
#define SYMBOL_LIMIT 200000

void exports_find(Elf *elf, GElf_Word type, const char *const *names, GElf_Sym *symbols,
                  size_t count)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *table = elf_section_data(elf, type == SHT_DYNSYM ? ".dynsym" : ".symtab", &header);

    if (!table || header.sh_size > SYMBOL_LIMIT * sizeof symbol)
        return;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        const char *name =
            symbol.st_shndx == SHN_UNDEF ? NULL : elf_strptr(elf, header.sh_link, symbol.st_name);

        for (size_t j = 0; name && j < count; j++)
            if (name[0] == names[j][0] && !strcmp(name, names[j]))
                symbols[j] = symbol;
    }
    elf_release_pages(elf);
}
