#include "collect/symbols/names/kernel_names.h"

#include "base/clock.h"
#include "collect/dso/binary.h"
#include "collect/dso/elf_file.h"
#include "collect/dso/kallsyms.h"
#include "collect/dso/modules.h"
#include "collect/symbols/names/demangle.h"
#include "collect/symbols/names/symbol_table.h"
#include "os/file.h"

#include <errno.h>

/* kallsyms gives no sizes. Outside the kernel itself, unlisted code may follow any symbol. */
#define OUTER_SIZE_LIMIT 32768

/* Reading it all takes the kernel some 50 ms, and every seccomp filter is new unlisted code. */
#define RELOAD_GAP_NS (5 * NS_PER_S)

#define SYMBOL_LIMIT (1 << 21)
#define DEFERRED_LIMIT 4096
#define HIDDEN_SAMPLE 100
#define SORTED_SAMPLE 1000

struct kernel_names {
    const char *path;
    bool is_loaded;
    bool is_foreign;
    bool is_hidden;
    bool lacked_descriptor; /* and not the right to see the addresses */
    struct symbol_table table;
    VEC(char) text;
    uint64_t core_start;
    uint64_t core_end;
    uint64_t slide;             /* added to a frame's address, gives today's */
    struct module_list modules; /* those whose symbols are in the table */
    uint64_t next_reload_ns;
    VEC(struct unnamed_frame) deferred;
};

struct kernel_names *kernel_names_new(const char *kallsyms_path)
{
    return xmemdup(&(struct kernel_names){.path = kallsyms_path}, sizeof(struct kernel_names));
}

void kernel_names_free(struct kernel_names *names)
{
    if (!names)
        return;
    vec_free(&names->table.symbols);
    vec_free(&names->text);
    vec_free(&names->modules);
    vec_free(&names->deferred);
    free(names);
}

static void add(struct kernel_names *names, const struct kernel_symbol *symbol)
{
    size_t size = strlen(symbol->name) + 1;

    vec_push(&names->table.symbols,
             (struct symbol){
                 .start = symbol->address,
                 .name_at = (uint32_t)names->text.count,
                 .size = symbol->module[0] ? OUTER_SIZE_LIMIT : SYMBOL_SIZE_LIMIT,
                 .is_open_ended = true,
                 .binding = symbol->type == 't' ? BINDING_LOCAL : BINDING_GLOBAL,
             });
    vec_reserve(&names->text, names->text.count + size);
    memcpy(names->text.items + names->text.count, symbol->name, size);
    names->text.count += size;
    if (!symbol->module[0] && (!names->core_start || symbol->address < names->core_start))
        names->core_start = symbol->address;
    if (!symbol->module[0] && symbol->address > names->core_end)
        names->core_end = symbol->address;
}

/* The kernel lists its own code first and in order, and what follows is seldom needed. */
static void load(struct kernel_names *names, const struct kernel_identity *identity, bool is_whole)
{
    struct kallsyms_reader reader = {.file = fopen(names->path, "re")};
    struct kernel_symbol symbol;
    size_t zeros = 0;
    bool is_sorted = true;
    bool has_anchor = false;

    names->lacked_descriptor = !reader.file && errno == EMFILE;
    names->table.symbols.count = names->text.count = names->modules.count = 0;
    names->core_start = names->core_end = 0;
    if (is_whole)
        modules_read(&names->modules);
    while (reader.file && zeros < HIDDEN_SAMPLE && names->table.symbols.count < SYMBOL_LIMIT &&
           kallsyms_next(&reader, &symbol)) {
        if (!symbol.address) {
            zeros++;
            continue;
        }
        is_sorted &= symbol.address >= names->core_end;
        add(names, &symbol);
        if (identity->anchor_name && !strcmp(symbol.name, identity->anchor_name)) {
            names->slide = symbol.address - identity->anchor_address;
            has_anchor = true;
        }
        if (!is_whole && is_sorted && names->table.symbols.count > SORTED_SAMPLE &&
            (!strcmp(symbol.name, "_etext") || !strcmp(symbol.name, "_sinittext")))
            break;
    }
    if (reader.file)
        fclose(reader.file);
    vec_trim(&names->text);
    names->table.strings[0] = (struct strings){names->text.items, -1, 0, names->text.count};
    symbol_table_sort(&names->table);
    names->is_loaded = true;
    names->is_hidden = !names->table.symbols.count;
    names->is_foreign = identity->is_recorded && !names->is_hidden &&
                        (!has_anchor || (!identity->build_id && names->slide));
}

static char *running_build_id(void)
{
    char notes[4096];
    ssize_t length = file_read(notes, sizeof notes, "/sys/kernel/notes");
    Elf64_Nhdr note;

    for (ssize_t at = 0; at + (ssize_t)sizeof note <= length;) {
        memcpy(&note, notes + at, sizeof note);

        ssize_t name_at = at + (ssize_t)sizeof note;
        ssize_t id_at = name_at + ((note.n_namesz + INT64_C(3)) & ~3);

        at = id_at + ((note.n_descsz + INT64_C(3)) & ~3);
        if (at <= length && note.n_type == NT_GNU_BUILD_ID && !strcmp(notes + name_at, "GNU"))
            return build_id_text(notes + id_at, note.n_descsz);
    }
    return NULL;
}

bool kernel_is_running(const char *recorded_build_id)
{
    char *build_id = running_build_id();
    bool matches = build_id_matches(recorded_build_id, build_id);

    free(build_id);
    return matches;
}

void kernel_names_core(const struct kernel_names *names, uint64_t *start, uint64_t *end)
{
    *start = names->core_start - names->slide;
    *end = names->core_end - names->slide;
}

static bool is_in_core(const struct kernel_names *names, uint64_t address)
{
    return address + names->slide >= names->core_start && address + names->slide < names->core_end;
}

static const struct module *module_of(const struct module_list *modules, uint64_t key)
{
    vec_each (module, modules)
        if (module->key == key)
            return module;
    return NULL;
}

/* Only a symbol from `floor` up will do. */
static void look_up(const struct kernel_names *names, struct unnamed_frame frame, uint64_t slide,
                    uint64_t floor, struct answers *answers)
{
    struct symbol_range span = symbol_table_find(&names->table, frame.offset + slide);

    if (span.name && span.start >= floor)
        answer(answers, frame, demangle(span.name), span.start - slide, span.end - span.start);
    else
        answer(answers, frame, NULL, 0, 0);
    free(span.name);
}

/* Whether the frames call for reading the list again, with its modules and BPF programs. */
static bool needs_reload(struct kernel_names *names, const struct kernel_identity *identity,
                         const struct questions *questions)
{
    struct module_list loaded = {0};
    bool has_outer = names->deferred.count;
    bool has_new_module = false;

    vec_each (frame, &questions->frames) {
        if (frame->file_key == identity->file_key) {
            has_outer |= !identity->is_recorded && !is_in_core(names, frame->offset);
        } else if (!module_of(&names->modules, frame->file_key)) {
            if (!loaded.count)
                modules_read(&loaded);
            has_new_module |= module_of(&loaded, frame->file_key) != NULL;
        }
    }
    vec_free(&loaded);
    return has_new_module || (has_outer && monotonic_ns() >= names->next_reload_ns);
}

static char *hidden_advice(const struct kernel_names *names)
{
    char setting[16];

    if (names->lacked_descriptor)
        return xstrdup("Kernel functions have no names: " PROBLEM_NO_DESCRIPTOR);
    file_read(setting, sizeof setting, "/proc/sys/kernel/kptr_restrict");
    setting[strcspn(setting, "\n")] = '\0';
    return xasprintf("Kernel functions have no names: %s hides their addresses "
                     "(kernel.kptr_restrict is %s). %s",
                     KALLSYMS_PATH, setting[0] ? setting : "unknown",
                     setting[0] == '2' ? "Run sysctl kernel.kptr_restrict=1, then pmutop as root."
                                       : "Run pmutop as root, or with CAP_SYSLOG.");
}

static void answer_all(struct kernel_names *names, const struct kernel_identity *identity,
                       const struct questions *questions, struct answers *answers)
{
    bool is_fresh = needs_reload(names, identity, questions);

    if (is_fresh) {
        load(names, identity, true);
        names->next_reload_ns = monotonic_ns() + RELOAD_GAP_NS;
        vec_each (frame, &names->deferred)
            look_up(names, *frame, 0, frame->offset - OUTER_SIZE_LIMIT, answers);
        names->deferred.count = 0;
    }
    vec_each (frame, &questions->frames) {
        const struct module *module = module_of(&names->modules, frame->file_key);
        bool is_live_outer = frame->file_key == identity->file_key && !identity->is_recorded;

        if (module) {
            look_up(names, *frame, 0, module->start, answers);
        } else if (is_in_core(names, frame->offset)) {
            look_up(names, *frame, names->slide, 0, answers);
        } else if (is_live_outer && is_fresh) {
            look_up(names, *frame, 0, frame->offset - OUTER_SIZE_LIMIT, answers);
        } else {
            answer(answers, *frame, NULL, 0, 0);
            if (is_live_outer && names->deferred.count < DEFERRED_LIMIT)
                vec_push(&names->deferred, *frame);
        }
    }
    answers->may_improve = names->deferred.count;
}

static bool may_be_running(const struct kernel_identity *identity)
{
    return identity->anchor_address && (identity->build_id ? kernel_is_running(identity->build_id)
                                                           : identity->may_be_of_this_boot);
}

void kernel_names_answer(struct kernel_names *names, const struct kernel_identity *identity,
                         const struct questions *questions, struct answers *answers)
{
    if (!names->is_loaded && identity->is_recorded && !may_be_running(identity))
        names->is_loaded = names->is_foreign = true;
    if (!names->is_loaded)
        load(names, identity, false);
    if (!names->is_hidden && !names->is_foreign) {
        answer_all(names, identity, questions, answers);
        return;
    }
    vec_each (frame, &questions->frames)
        answer(answers, *frame, NULL, 0, 0);
    answers->advice = names->is_hidden
                          ? hidden_advice(names)
                          : xstrdup("Kernel functions have no names: the file was not recorded "
                                    "under the running kernel, or does not say where it was "
                                    "loaded. Open it on the machine that recorded it.");
}
