#include "collect/events/lookup.h"

#include "base/text.h"
#include "collect/events/core.h"
#include "collect/events/generic.h"
#include "collect/events/presets.h"
#include "collect/events/terms.h"
#include "collect/events/tracepoints.h"

#include <linux/hw_breakpoint.h>

static bool add_other(struct event *event, uint32_t type, uint64_t config)
{
    vec_push(&event->parts, event_part_new(type, CORE_ANY));
    vec_last(&event->parts)->attr.config = config;
    return true;
}

static bool add_software(struct event *event, const char *name)
{
    struct generic_event generic;

    if (!generic_find(&generic, name) || generic.type != PERF_TYPE_SOFTWARE)
        return false;
    event->is_time =
        generic.config == PERF_COUNT_SW_CPU_CLOCK || generic.config == PERF_COUNT_SW_TASK_CLOCK;
    return add_other(event, generic.type, generic.config);
}

static bool add_tracepoint(struct event *event, const char *name)
{
    long id = tracepoint_id(name);

    return id >= 0 && add_other(event, PERF_TYPE_TRACEPOINT, (uint64_t)id);
}

static bool add_for_cores(struct event *event, const struct pmu_list *cores, const char *name,
                          typeof(core_encode_listed) *encode)
{
    struct event_part part;

    for (int core = core_first(cores); core < (int)cores->pmus.count; core++)
        if (encode(&part, cores, core, name))
            vec_push(&event->parts, part);
    return event->parts.count > 0;
}

/* A name such as "tsc", without its PMU's. */
static bool add_of_other_pmu(struct event *event, const char *name)
{
    struct pmu_list list;

    pmus_find_all(&list);
    vec_each (pmu, &list.pmus) {
        struct event_part part = event_part_new(pmu->type, CORE_ANY);

        if (event->parts.count == 0 && pmu->kind == PMU_OTHER &&
            terms_apply_event(&part, pmu, name))
            vec_push(&event->parts, part);
    }
    vec_free(&list.pmus);
    return event->parts.count > 0;
}

/* "ADDRESS[/LENGTH][:rwx]" */
static enum lookup add_breakpoint(struct event *event, const char *text, struct error *error)
{
    struct event_part part = event_part_new(PERF_TYPE_BREAKPOINT, CORE_ANY);
    char *copy = xstrdup(text);
    char *access = copy;
    char *length = strsep(&access, ":");
    char *address = strsep(&length, "/");
    const char *letters = access ? access : "rw";
    bool is_code = strcmp(letters, "x") == 0;
    uint64_t place;
    uint64_t bytes = is_code ? sizeof(long) : HW_BREAKPOINT_LEN_4;
    bool is_valid = term_number(&place, address) && (!length || term_number(&bytes, length)) &&
                    *letters && (is_code || !letters[strspn(letters, "rw")]);

    part.attr.bp_type = (strchr(letters, 'r') ? HW_BREAKPOINT_R : 0U) |
                        (strchr(letters, 'w') ? HW_BREAKPOINT_W : 0U) |
                        (is_code ? HW_BREAKPOINT_X : 0U);
    free(copy);
    if (!is_valid)
        return error_usage(error, "expected mem:ADDRESS[/LENGTH][:r|w|rw|x], not 'mem:%s'", text);
    part.attr.bp_addr = place;
    part.attr.bp_len = bytes;
    vec_push(&event->parts, part);
    return LOOKUP_FOUND;
}

/* libpfm4 takes these names too, but gives a few of them other codes. */
static bool is_spelt_as_in_perf(const char *name)
{
    return strchr(name, '.');
}

/* The cheap and common ways come first. */
static enum lookup add_by_name(struct event *event, const struct pmu_list *cores, const char *name,
                               struct error *error)
{
    if (text_starts_with(name, "mem:"))
        return add_breakpoint(event, name + strlen("mem:"), error);
    if (add_software(event, name) || add_tracepoint(event, name))
        return LOOKUP_FOUND;
    event->is_hardware = true;
    if (add_for_cores(event, cores, name, core_encode_listed))
        return LOOKUP_FOUND;

    enum lookup preset = (enum lookup)preset_encode(event, cores, name, error);

    if (preset != LOOKUP_UNKNOWN)
        return preset;
    if (is_spelt_as_in_perf(name) && add_for_cores(event, cores, name, core_encode_tabled))
        return LOOKUP_FOUND;
    if (add_for_cores(event, cores, name, core_encode_native)) {
        if (core_implements(cores, event->parts.items))
            return LOOKUP_FOUND;
        return error_set(
            error,
            "this CPU's PMU does not implement %s\n'pmutop list' shows the events that work here",
            name);
    }
    event->is_hardware = !add_of_other_pmu(event, name);
    if (event->is_hardware && !add_for_cores(event, cores, name, core_encode_tabled))
        return LOOKUP_UNKNOWN;
    return LOOKUP_FOUND;
}

static enum lookup add_for_pmu(struct event *event, const struct pmu_list *cores,
                               const struct pmu *pmu, struct error *error)
{
    if (pmu->kind == PMU_UNCORE)
        return error_usage(error,
                           "%s counts for a whole socket or device, and not for a CPU or thread\n"
                           "use 'perf stat -a' for its events",
                           pmu->name);
    add_other(event, pmu->type, 0);
    event->is_hardware = pmu->kind == PMU_CORE;
    vec_each (core, &cores->pmus)
        if (core->type == pmu->type)
            event->parts.items[0].core = (int)(core - cores->pmus.items);
    return LOOKUP_FOUND;
}

/* A term that names an event, as in cpu_atom/cycles/. Terms before it stand where it is silent. */
static bool apply_event_term(struct event_part *part, const struct pmu_list *cores,
                             const struct pmu *pmu, const char *term)
{
    struct event_part named;

    if (text_starts_with(term, "event="))
        term += strlen("event=");
    if (strchr(term, '='))
        return false;
    if (terms_apply_event(part, pmu, term))
        return true;
    if (part->core == CORE_ANY ||
        !(core_encode_listed(&named, cores, part->core, term) ||
          (is_spelt_as_in_perf(term) && core_encode_tabled(&named, cores, part->core, term)) ||
          core_encode_native(&named, cores, part->core, term) ||
          core_encode_tabled(&named, cores, part->core, term)))
        return false;
    part->attr.type = named.attr.type;
    part->attr.config |= named.attr.config;
    part->attr.config1 |= named.attr.config1;
    return true;
}

/* `pmu` is the one that was named, or NULL if an event was. */
static int apply_term(struct event *event, const struct pmu_list *cores, const struct pmu *pmu,
                      const char *term, struct error *error)
{
    if (text_starts_with(term, "name=") && term[strlen("name=")]) {
        const char *text = term + strlen("name=");
        size_t length = strlen(text);
        size_t quotes = length > 2 && text[0] == '\'' && text[length - 1] == '\'';

        free(event->name);
        event->name = must(strndup(text + quotes, length - 2 * quotes));
        return 0;
    }
    vec_each (part, &event->parts) {
        bool has_formats = !pmu && part->core != CORE_ANY &&
                           part->attr.type != PERF_TYPE_HARDWARE &&
                           part->attr.type != PERF_TYPE_HW_CACHE;

        if (term_apply(part, has_formats ? &cores->pmus.items[part->core] : pmu, term, error) &&
            !(pmu && apply_event_term(part, cores, pmu, term)))
            return -1;
    }
    return 0;
}

/* Like strsep() at commas and spaces, but not at those in single quotes. */
static char *take_term(char **rest)
{
    char *start = *rest;
    bool is_quoted = false;

    *rest = NULL;
    for (char *at = start; at && *at && !*rest; at++) {
        is_quoted ^= *at == '\'';
        if (!is_quoted && strchr(", ", *at)) {
            *at = '\0';
            *rest = at + 1;
        }
    }
    return start;
}

enum lookup event_lookup(struct event *event, const struct pmu_list *cores, const char *name,
                         char *terms, struct error *error)
{
    struct pmu pmu;
    bool is_pmu = terms && pmu_find(&pmu, name);
    enum lookup result =
        is_pmu ? add_for_pmu(event, cores, &pmu, error) : add_by_name(event, cores, name, error);
    struct error cause;

    for (char *term; result == LOOKUP_FOUND && (term = take_term(&terms));) {
        if (*term && apply_term(event, cores, is_pmu ? &pmu : NULL, term, &cause)) {
            *error = cause;
            result = LOOKUP_REFUSED;
        }
    }
    return result;
}
