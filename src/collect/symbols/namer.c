#include "collect/symbols/namer.h"

#include <inttypes.h>

struct namer {
    struct images *images;
    struct builder *builder;
};

struct namer *namer_new(struct images *images, struct builder *builder)
{
    return xmemdup(&(struct namer){images, builder}, sizeof(struct namer));
}

void namer_free(struct namer *namer)
{
    free(namer);
}

int namer_fd(const struct namer *namer)
{
    (void)namer;
    return -1;
}

static void find_symbol(Elf *elf, struct frame_name *name)
{
    uint64_t address;
    GElf_Shdr header;
    GElf_Sym symbol;

    if (!elf_address_of(elf, name->offset, &address))
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
            if (address - symbol.st_value < symbol.st_size) {
                name->function = xstrdup(elf_strptr(elf, header.sh_link, symbol.st_name));
                name->start = name->offset - (address - symbol.st_value);
                name->size = symbol.st_size;
                return;
            }
        }
    }
}

void namer_submit(struct namer *namer)
{
    vec_each (frame, &namer->builder->unnamed) {
        const struct image *image = images_find(namer->images, frame->file_key);
        struct frame_name name = {.file_key = frame->file_key, .offset = frame->offset};
        Elf *elf = elf_open(image->binary.fd);

        find_symbol(elf, &name);
        elf_end(elf);
        name.lacks_symbol = !name.function;
        if (name.lacks_symbol)
            name.function = xasprintf("%s+0x%" PRIx64, basename(image->file.path), frame->offset);
        vec_push(&namer->builder->update->names, name);
    }
    namer->builder->unnamed.count = 0;
}

bool namer_collect(struct namer *namer)
{
    (void)namer;
    return false;
}

void namer_wish(struct namer *namer, const struct wishes *wishes)
{
    (void)namer;
    (void)wishes;
}

void naming_free(struct naming *naming)
{
    free(naming);
}
