#include "model/path.h"

#include "base/hash.h"
#include "base/text.h"

#define STEP_CALL "[kernel]"
#define STEP_FAULT "[kernel fault]"
#define STEP_INTERRUPT "[kernel interrupt]"

/*
 * How the kernel was entered, by the outermost frame whose name starts with one of these. Entry
 * frames are missing from many chains, so the handlers below them are listed too.
 */
static const struct {
    const char *prefix;
    const char *step;
} entries[] = {
    {"asm_exc_", STEP_FAULT},
    {"exc_", STEP_FAULT},
    {"page_fault", STEP_FAULT},
    {"do_page_fault", STEP_FAULT},
    {"do_user_addr_fault", STEP_FAULT},
    {"handle_mm_fault", STEP_FAULT},
    {"__handle_mm_fault", STEP_FAULT},
    {"el0_da", STEP_FAULT},
    {"el0_ia", STEP_FAULT},
    {"do_mem_abort", STEP_FAULT},
    {"asm_sysvec_", STEP_INTERRUPT},
    {"sysvec_", STEP_INTERRUPT},
    {"__sysvec_", STEP_INTERRUPT},
    {"asm_common_interrupt", STEP_INTERRUPT},
    {"common_interrupt", STEP_INTERRUPT},
    {"apic_timer_interrupt", STEP_INTERRUPT},
    {"irq_exit", STEP_INTERRUPT},
    {"__irq_exit", STEP_INTERRUPT},
    {"el0t_64_irq", STEP_INTERRUPT},
    {"el0_interrupt", STEP_INTERRUPT},
    {"entry_SYSCALL", STEP_CALL},
    {"do_syscall", STEP_CALL},
    {"x64_sys_call", STEP_CALL},
    {"__x64_sys_", STEP_CALL},
    {"el0_svc", STEP_CALL},
    {"__arm64_sys_", STEP_CALL},
};

static const char *entry_step(const char *name)
{
    for (size_t i = 0; i < LENGTH(entries); i++)
        if (name[0] == entries[i].prefix[0] && text_starts_with(name, entries[i].prefix))
            return entries[i].step;
    return NULL;
}

static uint32_t fold(struct catalog *catalog, uint32_t id)
{
    struct path path = catalog->paths.items[id];
    const struct function *function = path_function(catalog, id);

    if (function->kind != FILE_KERNEL || function->is_kernel_step) {
        uint32_t parent = catalog->paths.items[path.parent].folded;

        return parent == path.parent ? id : catalog_add_path(catalog, parent, path.function);
    }

    const char *step = STEP_CALL;
    uint32_t caller = id;

    for (; path_function(catalog, caller)->kind == FILE_KERNEL;
         caller = catalog->paths.items[caller].parent) {
        const char *found = entry_step(path_function(catalog, caller)->name);

        step = found ? found : step;
    }
    if (!caller)
        return id; /* a kernel thread has nothing else to show */

    uint32_t step_function = catalog_add_function(
        catalog, step, STEP_CALL, (struct function){.kind = FILE_KERNEL, .is_kernel_step = true});

    return catalog_add_path(catalog, catalog->paths.items[caller].folded, step_function);
}

uint32_t catalog_add_path(struct catalog *catalog, uint32_t parent, uint32_t function)
{
    uint32_t id = numbering_claim(&catalog->path_ids, id_pair(parent, function));

    if (id < catalog->paths.count)
        return id;

    struct path path = {
        .parent = parent,
        .function = function,
        .is_pending = catalog->functions.items[function].is_pending ||
                      catalog->paths.items[parent].is_pending,
    };

    for (uint32_t up = parent; up && !path.is_repeat; up = catalog->paths.items[up].parent)
        path.is_repeat = catalog->paths.items[up].function == function;
    vec_push(&catalog->paths, path);

    uint32_t folded = fold(catalog, id);

    catalog->paths.items[id].folded = folded;
    return id;
}

uint32_t catalog_trace_path(struct catalog *catalog, uint32_t stack)
{
    if (!stack)
        return 0;

    struct catalog_stack *entry = &catalog->stacks.items[stack];
    uint32_t parent = catalog_path(catalog, entry->parent);
    uint32_t function = catalog->frames.items[entry->frame].function;
    const struct function *leaf = &catalog->functions.items[function];

    if (leaf->kind == FILE_IDLE_WAIT && strcmp(leaf->name, MARK_CONDITION) == 0)
        function = lock_calls_refine(catalog, parent, function);
    entry->path = catalog_add_path(catalog, parent, function);
    if (catalog->paths.items[entry->path].is_pending)
        vec_push(&catalog->provisional, stack);
    return entry->path;
}

/* Stops at the first caller whose path is known, and adds no paths for names still to come. */
static bool stack_has_names(const struct catalog *catalog, uint32_t stack)
{
    for (; stack; stack = catalog->stacks.items[stack].parent) {
        const struct catalog_stack *entry = &catalog->stacks.items[stack];

        if (entry->path)
            return !catalog->paths.items[entry->path].is_pending;
        if (catalog->functions.items[catalog->frames.items[entry->frame].function].is_pending)
            return false;
    }
    return true;
}

bool catalog_has_names(struct catalog *catalog, const struct interval *interval)
{
    vec_each (sample, &interval->samples) {
        if (!stack_has_names(catalog, sample->stack))
            return false;
        catalog_path(catalog, sample->stack);
    }
    return true;
}
