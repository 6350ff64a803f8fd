#include "collect/samplers/python/finder.h"

#include "collect/dso/elf_file.h"
#include "collect/unwind/table.h"

#define FILE_LIMIT 4096

void finder_fini(struct finder *finder)
{
    map_each (entry, &finder->by_file)
        free(entry->pointer);
    map_fini(&finder->by_file);
    *finder = (struct finder){0};
}

/* Extension modules need these symbols, so stripping leaves them in. NULL if it is not CPython. */
static struct interpreter_symbols *examine(struct dso *dso)
{
    enum {
        CODE_TYPE,
        RUNTIME,
        VERSION,
        NEW_IN_310,
        NEW_IN_39,
        NAME_COUNT
    };
    static const char *const names[NAME_COUNT] = {"PyCode_Type", "_PyRuntime", "Py_Version",
                                                  "PyGC_Enable", "PyCMethod_New"};
    GElf_Sym symbols[NAME_COUNT] = {0};
    Elf *elf = dso_elf(dso);
    GElf_Shdr header;
    bool has_the_name = strstr(basename(dso->file.path), "python");

    /* A program of any name may have the interpreter linked in. */
    if (!elf || gelf_getclass(elf) != ELFCLASS64 ||
        (!has_the_name && !elf_section(elf, ".interp", &header)))
        return NULL;
    elf_find_symbols(elf, SHT_DYNSYM, names, symbols, NAME_COUNT);
    if (!symbols[RUNTIME].st_value && has_the_name)
        elf_find_symbols(elf, SHT_SYMTAB, names, symbols, NAME_COUNT);
    /* A program that only refers to the type gets a copy of it, and no code. */
    if (!symbols[CODE_TYPE].st_value || (!symbols[RUNTIME].st_value && !has_the_name))
        return NULL;

    struct interpreter_symbols found = {
        .minor = symbols[NEW_IN_310].st_value  ? 10
                 : symbols[NEW_IN_39].st_value ? 9
                                               : 0,
        .runtime = symbols[RUNTIME].st_value,
        .code_type = symbols[CODE_TYPE].st_value,
    };
    uint64_t offset;
    uint32_t version;

    if (symbols[VERSION].st_value && elf_offset_of(elf, symbols[VERSION].st_value, &offset) &&
        table_read(dso, offset, &version, sizeof version))
        found.minor = (int)(version >> 16 & 0xff);
    return xmemdup(&found, sizeof found);
}

bool finder_search(struct finder *finder, struct maps *maps, struct interpreter_symbols *found)
{
    if (finder->by_file.count > FILE_LIMIT)
        finder_fini(finder);
    vec_each (slot, &maps->slots) {
        const struct mapping *mapping = slot->mapping;
        uint64_t bias;

        if (!mapping->dso || mapping_is_jit(mapping) || mapping->dso->is_awaited)
            continue;

        uint64_t key = mapping->dso->file.key;

        if (!map_find(&finder->by_file, key))
            map_insert(&finder->by_file, key)->pointer = examine(mapping->dso);

        const struct interpreter_symbols *symbols = map_pointer(&finder->by_file, key);

        if (symbols && mapping_bias(mapping, &bias)) {
            *found = *symbols;
            found->runtime += bias;
            found->code_type += bias;
            return true;
        }
    }
    return false;
}
