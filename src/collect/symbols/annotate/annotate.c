#include "collect/symbols/annotate/annotate.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/sorted.h"
#include "base/text.h"
#include "collect/dso/debuginfod.h"
#include "collect/symbols/annotate/disassemble.h"
#include "collect/symbols/annotate/source_file.h"
#include "collect/symbols/names/advice.h"
#include "collect/symbols/names/debug_info.h"

#include <errno.h>
#include <unistd.h>

#define CODE_LIMIT (1 << 20)
#define CODE_WITHOUT_BOUNDS 256
#define CONTEXT_LINES 3

/* Where one instruction comes from. */
struct instruction_origin {
    size_t instruction;
    char *path; /* NULL if unknown */
    uint32_t line;
    const char *inlined; /* lasts as long as the debug information */
    const char *innermost;
    bool lacks_source; /* its own line's file cannot be had */
    bool is_at_call;   /* so the line is that of a call */
    size_t file_rank;  /* files stand in the order of their first instructions */
};

struct work {
    const struct annotate_request *request;
    struct annotation *annotation;
    uint64_t built_ns;
    VEC(struct instruction_origin) origins;
    struct map sources; /* by the hash of a path: 1 if it can be had */
};

/* Takes the text. The first problem stands. */
static void set_problem(struct annotation *annotation, char *text)
{
    if (!annotation->problem)
        annotation->problem = text_clean(text);
    free(text);
}

struct annotation *annotation_of_problem(uint64_t file_key, uint64_t start, const char *problem)
{
    return xmemdup(
        &(struct annotation){.file_key = file_key, .start = start, .problem = text_clean(problem)},
        sizeof(struct annotation));
}

static bool has_source(struct work *work, const char *path)
{
    struct map_entry *entry = map_find(&work->sources, hash_text(path));
    struct stat status;

    if (!entry) {
        int fd = binary_open_related(work->request->binary, path, &status);

        entry = map_insert(&work->sources, hash_text(path));
        entry->value = fd >= 0 || work->request->fetched_fd >= 0;
        fd_close(&fd);
    }
    return entry->value;
}

/*
 * Code inlined from a source that is not here, such as a standard library's, goes to the innermost
 * line that called it and can be shown.
 */
static void mark_inlined(void *context, const struct inlined_range *range)
{
    struct work *work = context;
    const struct annotation *annotation = work->annotation;
    bool has_call = range->call_path && has_source(work, range->call_path);

    for (size_t after = range->end ? COUNT_UP_TO(&annotation->instructions, address, range->end - 1)
                                   : 0;
         after && annotation->instructions.items[after - 1].address >= range->start; after--) {
        struct instruction_origin *origin = &work->origins.items[after - 1];

        if (origin->lacks_source && has_call) {
            free(origin->path);
            origin->path = xstrdup(range->call_path);
            origin->line = range->call_line;
            origin->inlined = origin->innermost;
            origin->is_at_call = true;
        } else if (!origin->is_at_call) {
            origin->inlined = range->name;
        }
        origin->innermost = range->name;
    }
}

static int in_source_order(const void *a, const void *b)
{
    const struct instruction_origin *first = a;
    const struct instruction_origin *second = b;

    if (first->file_rank != second->file_rank)
        return COMPARE(first->file_rank, second->file_rank);
    return first->line != second->line ? COMPARE(first->line, second->line)
                                       : COMPARE(first->instruction, second->instruction);
}

/* Leaves the origins in source order, those without a file last. */
static void find_origins(struct work *work, struct debug_info *info)
{
    const struct annotation *annotation = work->annotation;
    struct map ranks = {0};

    for (size_t i = 0; i < annotation->instructions.count; i++) {
        struct instruction_origin origin = {.instruction = i, .file_rank = SIZE_MAX};

        origin.path =
            debug_info_line(info, annotation->instructions.items[i].address, &origin.line);
        origin.lacks_source = origin.path && !has_source(work, origin.path);
        vec_push(&work->origins, origin);
    }
    debug_info_inlines(info, annotation->instructions.items[0].address, mark_inlined, work);
    vec_each (origin, &work->origins) {
        if (origin->path) {
            struct map_entry *rank = map_insert(&ranks, hash_text(origin->path));

            origin->file_rank = rank->value = rank->value ? rank->value : ranks.count;
        }
    }
    vec_sort(&work->origins, in_source_order);
    map_fini(&ranks);
    map_fini(&work->sources);
}

static const char *reason_of(int error)
{
    switch (error) {
    case ENOENT:
        return "it is not on this machine. Put the source there";
    case EACCES:
        return "the program's user may not read it";
    case ENOTSUP:
        return "it is not a regular file";
    case EFBIG:
        return "it is larger than 32 MiB";
    default:
        return "it is empty, or cannot be read";
    }
}

/* True if the file is newer than the binary. */
static bool read_source(struct work *work, const char *path, struct source_file *file)
{
    const struct annotate_request *request = work->request;
    struct stat status;
    int fd = binary_open_related(request->binary, path, &status);
    bool is_stale = fd >= 0 && modified_ns(&status) > work->built_ns;
    int error = fd;

    if (fd < 0 && request->fetched_fd >= 0)
        fd = debuginfod_fetch(request->binary->build_id, path, request->is_cancelled);
    if (fd >= 0)
        error = source_file_read(file, fd);
    fd_close(&fd);
    /* A missing header of the system's is no reason to complain: the function's own file is. */
    if (error < 0 && !work->annotation->lines.count)
        set_problem(work->annotation, xasprintf("No source from %s: %s.", path, reason_of(-error)));
    return is_stale && !error;
}

/* Adds the lines of the origins from `first` up to `end`, which are all in one file. */
static void add_file(struct work *work, const struct instruction_origin *first,
                     const struct instruction_origin *end)
{
    struct annotation *annotation = work->annotation;
    struct source_file file = {0};
    bool is_stale = read_source(work, first->path, &file);
    uint32_t next_number = 1;

    for (const struct instruction_origin *origin = first; origin < end;) {
        uint32_t line = origin->line;
        uint32_t number = line > next_number + CONTEXT_LINES ? line - CONTEXT_LINES : next_number;
        const struct instruction_origin *next = origin;

        while (next < end && next->line == line)
            next++;
        for (; number <= line + CONTEXT_LINES && (next == end || number < next->line); number++) {
            char *text = source_file_line(&file, number);

            if (!text && number != line)
                continue;
            for (const struct instruction_origin *each = origin; number == line && each < next;
                 each++)
                annotation->instructions.items[each->instruction].line =
                    (int32_t)annotation->lines.count;
            vec_push(&annotation->lines,
                     (struct source_line){
                         .path = text_clean(first->path),
                         .number = number,
                         .text = text,
                         .inlined = number == line ? text_clean(next[-1].inlined) : NULL,
                         .is_stale = is_stale,
                     });
        }
        next_number = number;
        origin = next;
    }
    source_file_fini(&file);
}

static void add_source(struct work *work, int debug_fd)
{
    const struct binary *binary = work->request->binary;
    struct debug_info *info = debug_info_new(binary, debug_fd, work->request->is_cancelled);

    if (info)
        find_origins(work, info);
    for (size_t i = 0, end = 0; i < work->origins.count && work->origins.items[i].path; i = end) {
        const struct instruction_origin *origins = work->origins.items;

        while (end < work->origins.count && origins[end].file_rank == origins[i].file_rank)
            end++;
        add_file(work, origins + i, origins + end);
    }
    if (!work->annotation->lines.count) {
        char *advice = advice_for_binary(binary);

        set_problem(work->annotation, xasprintf("%s has no line information for this function. %s",
                                                basename(binary->path), advice));
        free(advice);
    }
    vec_each (origin, &work->origins)
        free(origin->path);
    vec_free(&work->origins);
    debug_info_free(info);
}

struct annotation *annotate(const struct annotate_request *request)
{
    const struct binary *binary = request->binary;
    struct work work = {
        .request = request,
        .annotation = annotation_of_problem(request->file_key, request->start, NULL),
    };
    Elf *elf = binary_is_intact(binary) ? elf_open(binary->fd) : NULL;
    size_t size = !request->size               ? CODE_WITHOUT_BOUNDS
                  : request->size < CODE_LIMIT ? request->size
                                               : CODE_LIMIT;
    uint8_t *bytes = xmalloc(size);
    ssize_t length = pread(binary->fd, bytes, size, (off_t)request->start);
    struct stat status;
    GElf_Ehdr header;
    uint64_t address;

    if (length > 0 && gelf_getehdr(elf, &header) && !fstat(binary->fd, &status) &&
        elf_address_of(elf, request->start, &address)) {
        struct machine_code code = {bytes, (size_t)length, request->start, address,
                                    header.e_machine};
        struct elf_names *names = elf_names_new(binary, elf, request->fetched_fd);
        const char *problem = disassemble(work.annotation, code, names);

        work.built_ns = modified_ns(&status);
        if (problem)
            set_problem(work.annotation, xstrdup(problem));
        else
            add_source(&work, elf_names_debug_fd(names));
        if (request->size > CODE_LIMIT)
            set_problem(work.annotation, xstrdup("Only the function's first MiB is shown."));
        elf_names_free(names);
    } else {
        set_problem(work.annotation,
                    xasprintf("%s has been changed or removed since it ran.", binary->path));
    }
    free(bytes);
    elf_end(elf);
    return work.annotation;
}
