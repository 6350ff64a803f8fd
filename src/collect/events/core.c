#include "collect/events/core.h"

#include "collect/events/generic.h"
#include "collect/events/native.h"
#include "collect/events/perf_tables.h"
#include "collect/events/terms.h"

#include <fnmatch.h>

#define EXTENDED_TYPE_SHIFT 32
#define ARM_COMMON_EVENTS 0x40

struct event_part event_part_new(uint32_t type, int core)
{
    return (struct event_part){
        .attr = {.size = sizeof(struct perf_event_attr), .type = type},
        .core = core,
        .weight = 1,
    };
}

static bool parse_raw(uint64_t *config, const char *name)
{
    if (*name != 'r')
        return false;

    const char *digits = name + (strncmp(name, "r0x", 3) == 0 ? 3 : 1);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");

    *config = strtoull(digits, NULL, 16);
    return length > 0 && length <= 16 && !digits[length];
}

bool core_encode_listed(struct event_part *part, const struct pmu_list *cores, int core,
                        const char *name)
{
    const struct pmu *pmu = core == CORE_ANY ? NULL : &cores->pmus.items[core];
    bool is_hybrid = pmu && cores->pmus.count > 1;
    struct generic_event generic;
    uint64_t config;

    *part = event_part_new(is_hybrid ? pmu->type : PERF_TYPE_RAW, core);
    if (generic_find(&generic, name) && generic.type != PERF_TYPE_SOFTWARE) {
        part->attr.type = generic.type;
        part->attr.config = generic.config;
        if (is_hybrid)
            part->attr.config |= (uint64_t)pmu->type << EXTENDED_TYPE_SHIFT;
        return true;
    }
    if (parse_raw(&config, name)) {
        part->attr.config = config;
        return true;
    }
    return pmu && terms_apply_event(part, pmu, name);
}

static bool has_model(const struct pmu_list *cores, int core, const char *model)
{
    return cores->pmus.count == 1 || native_model_type(model) == cores->pmus.items[core].type;
}

bool core_encode_native(struct event_part *part, const struct pmu_list *cores, int core,
                        const char *name)
{
    struct native_code code;
    const char *model;

    for (size_t i = 0; core != CORE_ANY && (model = native_model(i)); i++) {
        if (has_model(cores, core, model) && native_encode(&code, model, name)) {
            *part = event_part_new(cores->pmus.items[core].type, core);
            part->attr.config = code.config;
            part->attr.config1 = code.config1;
            part->attr.exclude_user = code.exclude_user;
            part->attr.exclude_kernel = code.exclude_kernel;
            return true;
        }
    }
    return false;
}

bool core_encode_tabled(struct event_part *part, const struct pmu_list *cores, int core,
                        const char *name)
{
    if (core == CORE_ANY || strchr(name, ':'))
        return false;

    const struct pmu *pmu = &cores->pmus.items[core];
    const char *terms = perf_tables_find(pmu->name, name);

    *part = event_part_new(pmu->type, core);
    return terms && terms_apply_all(part, pmu, terms);
}

/* An Arm PMU, known by its cpu_cycles, lists those of the common events that it has. */
bool core_implements(const struct pmu_list *cores, const struct event_part *part)
{
    const struct pmu *pmu = &cores->pmus.items[part->core];
    struct event_part cycles = event_part_new(pmu->type, part->core);

    return part->attr.config >= ARM_COMMON_EVENTS ||
           !terms_apply_event(&cycles, pmu, "cpu_cycles") ||
           terms_has_event(pmu, part->attr.config);
}

bool core_is_model(const struct pmu_list *cores, int core, const char *pattern)
{
    const char *model;

    if (strcmp(pattern, "*") == 0)
        return true;
    if (core == CORE_ANY)
        return false;
    for (size_t i = 0; (model = native_model(i)); i++)
        if (fnmatch(pattern, model, 0) == 0 && has_model(cores, core, model))
            return true;
    return fnmatch(pattern, cores->pmus.items[core].name, 0) == 0;
}
