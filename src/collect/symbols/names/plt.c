#include "collect/symbols/names/plt.h"

#include "collect/dso/elf_file.h"

static bool import_of(Elf *elf, const GElf_Shdr *header, const GElf_Rela *relocation,
                      struct import *import)
{
    Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
    uint64_t type = GELF_R_TYPE(relocation->r_info);
    GElf_Shdr symbols_header;
    GElf_Sym symbol;

    *import = (struct import){0};
    if (!GELF_R_SYM(relocation->r_info)) {
        import->resolver = (uint64_t)relocation->r_addend;
        return type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE;
    }
    if (gelf_getshdr(symbols, &symbols_header) &&
        gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
        import->name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
    return import->name && import->name[0];
}

bool import_at_slot(Elf *elf, uint64_t slot, struct import *import)
{
    static const char *const names[] = {".rela.plt", ".rela.iplt", ".rela.dyn"};
    GElf_Shdr header;
    GElf_Rela relocation;

    for (size_t i = 0; i < LENGTH(names); i++) {
        Elf_Data *data = elf_getdata(elf_section(elf, names[i], &header), NULL);
        int count = data ? (int)(data->d_size / sizeof(Elf64_Rela)) : 0;

        /* Backwards: the relative ones, which may be millions, are sorted to the front. */
        while (count-- > 0 && gelf_getrela(data, count, &relocation)) {
            uint64_t type = GELF_R_TYPE(relocation.r_info);

            if (relocation.r_offset == slot)
                return import_of(elf, &header, &relocation, import);
            if (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE)
                break;
        }
    }
    return false;
}

static uint32_t word_at(struct byte_reader code, uint64_t at)
{
    return (uint32_t)reader_number_at(code, at, sizeof(uint32_t));
}

static bool is_x86_jump(struct byte_reader code, uint64_t at)
{
    return (word_at(code, at) & 0xffff) == 0x25ff; /* jmp *OFFSET(%rip) */
}

/* A stub has 16 bytes with the jump somewhere in them, or 8 with the jump first. */
static bool x86_stub(struct byte_reader code, uint64_t base, uint64_t at, struct symbol_range *stub,
                     uint64_t *slot)
{
    uint64_t start = at & ~UINT64_C(15);
    bool is_short = is_x86_jump(code, start) && is_x86_jump(code, start + 8);
    uint64_t size = is_short ? 8 : 16;

    start = at & ~(size - 1);
    for (uint64_t jump = start; jump + 6 <= start + size; jump++) {
        if (is_x86_jump(code, jump)) {
            *stub = (struct symbol_range){.start = base + start, .end = base + start + size};
            *slot = base + jump + 6 + (uint64_t)(int32_t)word_at(code, jump + 2);
            return true;
        }
    }
    return false;
}

/* [bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; [autia1716;] br x17 */
static bool arm64_stub(struct byte_reader code, uint64_t base, uint64_t at,
                       struct symbol_range *stub, uint64_t *slot)
{
    const uint32_t bti = 0xd503245f;
    const uint32_t branch = 0xd61f0220;

    at = (at & ~UINT64_C(3)) + (word_at(code, at) == bti ? 4 : 0);
    for (uint64_t start = at; start <= at && at - start <= 16; start -= 4) {
        uint32_t adrp = word_at(code, start);
        uint32_t load = word_at(code, start + 4);

        if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue;

        uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

        pages -= (pages & 0x100000) << 1;
        *slot = ((base + start) & ~UINT64_C(0xfff)) + (pages << 12) + (load >> 10 & 0xfff) * 8;
        *stub = (struct symbol_range){
            .start = base + start - (word_at(code, start - 4) == bti ? 4 : 0),
            .end = base + start + (word_at(code, start + 12) == branch ? 16 : 20),
        };
        return base + at < stub->end;
    }
    return false;
}

bool plt_stub_at(Elf *elf, Elf_Scn *section, uint64_t address, struct symbol_range *stub,
                 uint64_t *slot)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    size_t names;

    if (!gelf_getehdr(elf, &file) || !gelf_getshdr(section, &header) ||
        elf_getshdrstrndx(elf, &names))
        return false;

    const char *name = elf_strptr(elf, names, header.sh_name);

    if (!name || (strncmp(name, ".plt", 4) != 0 && strcmp(name, ".iplt") != 0))
        return false;

    const Elf_Data *data = elf_rawdata(section, NULL);
    uint64_t at = address - header.sh_addr;

    if (!data || !data->d_buf)
        return false;

    struct byte_reader code = {.at = data->d_buf, .left = data->d_size};

    if (file.e_machine == EM_X86_64)
        return x86_stub(code, header.sh_addr, at, stub, slot);
    return file.e_machine == EM_AARCH64 && arm64_stub(code, header.sh_addr, at, stub, slot);
}
