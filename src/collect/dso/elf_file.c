#include "collect/dso/elf_file.h"

#include "base/alloc.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BUILD_ID_LIMIT 64
#define RECORDED_ID_DIGITS 40
#define LARGE_FILE_BYTES (8 << 20)
#define SEGMENT_LIMIT 256
#define NOTE_SIZE_LIMIT (16 << 20)
#define SECTION_SIZE_LIMIT (1 << 30)

/* A larger table would hold up the collector, and no C library or interpreter has one. */
#define SEARCHED_SYMBOL_LIMIT 200000

static size_t page_size;
static struct sigaction earlier_action;

static void replace_lost_page(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    void *page = (void *)((uintptr_t)info->si_addr & ~(page_size - 1));

    (void)context;
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page) {
        sigaction(number, &earlier_action, NULL);
        raise(number);
    }
    errno = saved_errno;
}

static void prepare(void)
{
    elf_version(EV_CURRENT);
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, NULL, &earlier_action);
}

/* libelf allocates for every section before anything can be checked. */
static bool has_sane_header(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;

    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        header.wide.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    return header.wide.e_ident[EI_CLASS] == ELFCLASS32
               ? header.narrow.e_shnum || !header.narrow.e_shoff
               : header.wide.e_shnum || !header.wide.e_shoff;
}

/* A file with holes costs its owner nothing, and libelf walks all notes and copies odd tables. */
static bool has_sane_parts(Elf *elf)
{
    uint64_t note_size = 0;
    GElf_Shdr header;
    GElf_Phdr segment;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            return false;

        bool is_table = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ||
                        header.sh_type == SHT_RELA;

        if ((is_table || header.sh_type == SHT_NOTE) && header.sh_size > SECTION_SIZE_LIMIT)
            return false;
        note_size += header.sh_type == SHT_NOTE ? header.sh_size : 0;
    }
    for (int i = 0; i < SEGMENT_LIMIT && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE && segment.p_filesz > NOTE_SIZE_LIMIT / SEGMENT_LIMIT)
            return false;
    return note_size <= NOTE_SIZE_LIMIT && !gelf_getphdr(elf, SEGMENT_LIMIT, &segment);
}

void survive_truncated_maps(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    sigset_t bus;

    pthread_once(&once, prepare);
    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO}, NULL);
    /* A fault whose signal is blocked kills. */
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
}

Elf *elf_open(int fd)
{
    if (fd < 0 || !has_sane_header(fd))
        return NULL;
    survive_truncated_maps();

    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

    if (elf_kind(elf) == ELF_K_ELF && has_sane_parts(elf))
        return elf;
    elf_end(elf);
    return NULL;
}

void elf_release_pages(Elf *elf)
{
    size_t size;
    char *bytes = elf_rawfile(elf, &size);

    /* A file that libelf could not map is on the heap, where nothing starts on a page. */
    if (bytes && (uintptr_t)bytes % page_size == 0)
        madvise(bytes, size, MADV_DONTNEED);
}

void elf_limit_pages(Elf *elf)
{
    size_t size;

    if (elf_rawfile(elf, &size) && size > LARGE_FILE_BYTES)
        elf_release_pages(elf);
}

bool elf_next_segment(Elf *elf, GElf_Word type, int *index, GElf_Phdr *segment)
{
    while (*index < SEGMENT_LIMIT && gelf_getphdr(elf, (*index)++, segment))
        if (segment->p_type == type)
            return true;
    return false;
}

bool elf_address_of(Elf *elf, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;

    for (int i = 0; elf_next_segment(elf, PT_LOAD, &i, &segment);) {
        if (offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

bool elf_offset_of(Elf *elf, uint64_t address, uint64_t *offset)
{
    GElf_Phdr segment;

    for (int i = 0; elf_next_segment(elf, PT_LOAD, &i, &segment);) {
        if (address - segment.p_vaddr < segment.p_filesz) {
            *offset = address - segment.p_vaddr + segment.p_offset;
            return true;
        }
    }
    return false;
}

bool elf_is_variable(Elf *elf, uint64_t address)
{
    GElf_Phdr segment;

    for (int i = 0; elf_next_segment(elf, PT_LOAD, &i, &segment);)
        if (segment.p_flags & PF_W && address - segment.p_vaddr < segment.p_memsz)
            return true;
    return false;
}

Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (!elf || elf_getshdrstrndx(elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *its_name =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;

        if (its_name && header->sh_type != SHT_NOBITS && !strcmp(its_name, name))
            return section;
    }
    return NULL;
}

Elf_Data *elf_section_data(Elf *elf, const char *name, GElf_Shdr *header)
{
    Elf_Data *data = elf_rawdata(elf_section(elf, name, header), NULL);

    return data && data->d_buf && data->d_size <= SECTION_SIZE_LIMIT ? data : NULL;
}

struct byte_reader elf_section_bytes(Elf *elf, const char *name, GElf_Shdr *header)
{
    const Elf_Data *data = elf_section_data(elf, name, header);

    return data ? (struct byte_reader){.at = data->d_buf, .left = data->d_size}
                : (struct byte_reader){0};
}

void elf_find_symbols(Elf *elf, GElf_Word type, const char *const *names, GElf_Sym *symbols,
                      size_t count)
{
    GElf_Shdr header = {0};
    GElf_Sym symbol;
    Elf_Data *table = elf_section_data(elf, type == SHT_DYNSYM ? ".dynsym" : ".symtab", &header);

    if (!table || header.sh_size > SEARCHED_SYMBOL_LIMIT * sizeof symbol)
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

char *build_id_text(const void *bytes, size_t size)
{
    if (size < 2 || size > BUILD_ID_LIMIT)
        return NULL;

    char *text = xmalloc(2 * size + 1);

    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    return text;
}

char *file_build_id(int fd)
{
    Elf *elf = elf_open(fd);
    const void *bytes;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    char *text = size > 0 ? build_id_text(bytes, (size_t)size) : NULL;

    elf_end(elf);
    return text;
}

bool build_id_matches(const char *recorded, const char *actual)
{
    if (!recorded || !actual)
        return false;

    size_t length = strnlen(actual, RECORDED_ID_DIGITS);

    return !strcmp(recorded, actual) || (!strncmp(recorded, actual, length) &&
                                         !recorded[length + strspn(recorded + length, "0")]);
}
