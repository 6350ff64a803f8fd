#include "collect/symbols/names/file_names.h"

#include "collect/symbols/names/advice.h"

#include <inttypes.h>

#define NAMES_BETWEEN_RELEASES 16

void file_names_fini(struct file_names *names)
{
    elf_names_free(names->symbols);
    debug_info_free(names->lines);
    *names = (struct file_names){0};
}

/* False if it has no name. */
static bool name_lock(struct elf_names *symbols, struct unnamed_frame frame,
                      struct answers *answers)
{
    struct symbol_range span = elf_names_variable(symbols, frame.offset);
    char *name = NULL;

    if (span.name && frame.offset == span.start)
        name = xasprintf("[lock %s]", span.name);
    else if (span.name)
        name = xasprintf("[lock %s+0x%" PRIx64 "]", span.name, frame.offset - span.start);
    answer(answers, frame, name, 0, 0);
    free(span.name);
    return name;
}

/* Likewise. `span` is the function of the frame before, which is often this one's too. */
static bool name_code(struct file_names *names, const struct file_request *request, Elf *elf,
                      struct unnamed_frame frame, struct symbol_range *span,
                      struct answers *answers)
{
    uint64_t address;

    if (!elf_address_of(elf, frame.offset, &address)) {
        answer(answers, frame, NULL, 0, 0);
        return false;
    }
    if (address < span->start || address >= span->end) {
        free(span->name);
        *span = elf_names_function(names->symbols, address);
    }
    answer(answers, frame,
           span->name ? xstrdup(span->name)
                      : xasprintf("%s+0x%" PRIx64, basename(request->binary->path), span->start),
           frame.offset - (address - span->start), span->end - span->start);

    struct frame_name *name = vec_last(&answers->names);

    name->lacks_symbol = !span->name;
    if (names->lines)
        name->source = debug_info_line(names->lines, address, &name->line);
    return span->name;
}

static void prepare(struct file_names *names, const struct file_request *request, Elf *elf)
{
    if (names->symbols)
        elf_names_attach(names->symbols, request->binary, elf);
    else
        names->symbols = elf_names_new(request->binary, elf, request->fetched_fd);
    if (!request->wants_lines) {
        debug_info_free(names->lines);
        names->lines = NULL;
    } else if (!names->has_sought_lines) {
        names->lines = debug_info_new(request->binary, elf_names_debug_fd(names->symbols),
                                      request->is_cancelled);
    }
    names->has_sought_lines = request->wants_lines;
}

bool file_names_answer(struct file_names *names, const struct file_request *request,
                       const struct questions *questions, struct answers *answers)
{
    bool is_intact = binary_is_intact(request->binary);
    Elf *elf = is_intact ? elf_open(request->binary->fd) : NULL;
    struct symbol_range span = {0};
    bool is_all_named = true;

    if (!elf) {
        vec_each (frame, &questions->frames)
            answer(answers, *frame, NULL, 0, 0);
        answers->advice = xstrdup(request->binary->fd < 0 ? PROBLEM_NO_DESCRIPTOR
                                  : is_intact ? "It is not an ELF file, or is a damaged one."
                                              : "It was overwritten while in use. Restart the "
                                                "process, and replace files by renaming.");
        return false;
    }
    prepare(names, request, elf);
    vec_each (frame, &questions->frames) {
        if (answers->names.count % NAMES_BETWEEN_RELEASES == NAMES_BETWEEN_RELEASES - 1)
            elf_limit_pages(elf);
        is_all_named &= frame->file_key == request->lock_key
                            ? name_lock(names->symbols, *frame, answers)
                            : name_code(names, request, elf, *frame, &span, answers);
    }
    free(span.name);
    elf_end(elf);

    bool has_debug_file = elf_names_debug_fd(names->symbols) >= 0;

    if (!is_all_named && !has_debug_file)
        answers->advice = advice_for_binary(request->binary);
    return !has_debug_file && (!is_all_named || (request->wants_lines && !names->lines));
}
