#include "collect/symbols/names/debug_info.h"

#include "base/sorted.h"
#include "base/vec.h"
#include "collect/dso/debuginfod.h"
#include "os/file_copy.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define UNPACKED_LIMIT (UINT64_C(4) << 30)
#define RANGE_LIMIT (1 << 22)
#define NESTING_LIMIT 256

struct dwarf_file {
    int fd;
    Elf *elf;
    Dwarf *dwarf;
};

struct debug_info {
    struct dwarf_file main;
    struct dwarf_file shared; /* what dwz has moved out of several files */
    VEC(struct unit_range {
        uint64_t start;
        uint64_t end;
        Dwarf_Off unit;
    }) ranges;
};

/* libdw unpacks every compressed section as it opens a file. */
static bool is_too_large(Elf *elf)
{
    uint64_t total = 0;
    GElf_Shdr header;
    GElf_Chdr packed;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED &&
            gelf_getchdr(section, &packed))
            total += packed.ch_size < UNPACKED_LIMIT ? packed.ch_size : UNPACKED_LIMIT;
    return total >= UNPACKED_LIMIT;
}

/* Takes the descriptor. */
static bool open_dwarf(struct dwarf_file *file, int fd)
{
    *file = (struct dwarf_file){.fd = fd, .elf = elf_open(fd)};
    if (file->elf && !is_too_large(file->elf))
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return file->dwarf;
}

static void close_dwarf(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    fd_close(&file->fd);
}

/* `name` as seen from the directory of an open file. */
static char *path_beside(int fd, const char *name)
{
    char path[PATH_MAX];

    if (name[0] == '/')
        return xstrdup(name);
    file_path(fd, path, sizeof path);
    return xasprintf("%.*s%s", (int)(basename(path) - path), path, name);
}

/* Left to itself, libdw would open whatever path the file names, and with our rights. */
static bool link_shared_file(struct debug_info *info, const struct binary *binary,
                             atomic_bool *is_cancelled)
{
    const char *name;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->main.dwarf, &name, &id);

    if (size <= 0)
        return true;

    char *build_id = build_id_text(id, (size_t)size);
    char *path = path_beside(info->main.fd, name);
    int fd = build_id ? binary_find_by_build_id(binary, build_id, path) : -1;

    if (open_dwarf(&info->shared, fd >= 0 ? fd : debuginfod_fetch(build_id, NULL, is_cancelled)))
        dwarf_setalt(info->main.dwarf, info->shared.dwarf);
    free(path);
    free(build_id);
    return info->shared.dwarf && !dwelf_dwarf_gnu_debugaltlink(info->shared.dwarf, &name, &id);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct unit_range *)a)->start, ((const struct unit_range *)b)->start);
}

/* clang, rustc and Go leave out some or all of .debug_aranges, which libdw would go by. */
static void index_units(struct debug_info *info)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;

    while (!dwarf_get_units(info->main.dwarf, unit, &unit, NULL, NULL, &die, NULL))
        for (ptrdiff_t at = 0; info->ranges.count < RANGE_LIMIT &&
                               (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
            if (start && start < end) /* the linker sets discarded code to 0 */
                vec_push(&info->ranges, (struct unit_range){start, end, dwarf_dieoffset(&die)});
    vec_sort(&info->ranges, by_start);
}

struct debug_info *debug_info_new(const struct binary *binary, int debug_fd,
                                  atomic_bool *is_cancelled)
{
    struct debug_info *info = xcalloc(1, sizeof *info);

    info->shared.fd = -1;
    if (!open_dwarf(&info->main, fd_copy(debug_fd))) {
        close_dwarf(&info->main);
        open_dwarf(&info->main, fd_copy(binary->fd));
    }
    if (info->main.dwarf && link_shared_file(info, binary, is_cancelled))
        index_units(info);
    if (info->ranges.count)
        return info;
    debug_info_free(info);
    return NULL;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    close_dwarf(&info->main);
    close_dwarf(&info->shared);
    vec_free(&info->ranges);
    free(info);
}

static bool find_unit(const struct debug_info *info, uint64_t address, Dwarf_Die *unit)
{
    size_t after = COUNT_UP_TO(&info->ranges, start, address);

    return after && address < info->ranges.items[after - 1].end &&
           dwarf_offdie(info->main.dwarf, info->ranges.items[after - 1].unit, unit);
}

static char *full_path(Dwarf_Die *unit, const char *path)
{
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

    return path && path[0] != '/' && directory && directory[0] == '/'
               ? xasprintf("%s/%s", directory, path)
               : xstrdup(path);
}

char *debug_info_line(struct debug_info *info, uint64_t address, uint32_t *line)
{
    Dwarf_Die unit;
    int number;
    Dwarf_Line *row = find_unit(info, address, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;

    if (!row || dwarf_lineno(row, &number) || number <= 0)
        return NULL;
    *line = (uint32_t)number;
    return full_path(&unit, dwarf_linesrc(row, NULL, NULL));
}

struct inline_walk {
    Dwarf_Die *unit;
    uint64_t address;
    inline_visitor *visit;
    void *context;
};

/* UINT64_MAX if it has none. */
static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? UINT64_MAX : number;
}

static void visit_inlined(const struct inline_walk *walk, Dwarf_Die *die)
{
    uint64_t line = number_of(die, DW_AT_call_line);
    Dwarf_Files *files;
    Dwarf_Addr base;
    char *path = line && line <= INT_MAX && !dwarf_getsrcfiles(walk->unit, &files, NULL)
                     ? full_path(walk->unit,
                                 dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL))
                     : NULL;
    struct inlined_range range = {
        .name = dwarf_diename(die), .call_path = path, .call_line = (uint32_t)line};

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
        walk->visit(walk->context, &range);
    free(path);
}

static void walk_scopes(const struct inline_walk *walk, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;

    if (depth > NESTING_LIMIT || dwarf_child(parent, &die))
        return;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_inlined_subroutine)
            visit_inlined(walk, &die);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            walk_scopes(walk, &die, depth + 1);
    } while (!dwarf_siblingof(&die, &die));
}

static int try_function(Dwarf_Die *function, void *context)
{
    const struct inline_walk *walk = context;

    if (dwarf_haspc(function, walk->address) != 1)
        return DWARF_CB_OK;
    walk_scopes(walk, function, 0);
    return DWARF_CB_ABORT;
}

void debug_info_inlines(struct debug_info *info, uint64_t address, inline_visitor *visit,
                        void *context)
{
    Dwarf_Die unit;

    if (find_unit(info, address, &unit))
        dwarf_getfuncs(&unit, try_function, &(struct inline_walk){&unit, address, visit, context},
                       0);
}
