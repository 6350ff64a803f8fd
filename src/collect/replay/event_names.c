#include "collect/replay/event_names.h"

#include "base/hash.h"
#include "base/text.h"
#include "collect/events/generic.h"

#include <inttypes.h>

bool names_core_pmu(const char *name)
{
    static const char *const prefixes[] = {"cpu_", "armv", "apple_"};

    for (size_t i = 0; i < LENGTH(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

/* A generic event has its PMU in the upper half of its config, if it is for only one. */
static uint32_t extended_type(const struct perf_event_attr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

    return is_generic ? (uint32_t)(attr->config >> 32) : 0;
}

static char *name_of_attr(const struct perf_event_attr *attr, uint64_t config)
{
    struct generic_event generic;

    for (size_t i = 0; generic_at(&generic, i); i++)
        if (generic.type == attr->type && generic.config == config)
            return xstrdup(generic.name);
    if (attr->type == PERF_TYPE_RAW)
        return xasprintf("r%" PRIx64, config);
    return xasprintf("pmu%" PRIu32 "/config=0x%" PRIx64 "/", attr->type, config);
}

/* "cycles:P" of "cpu_core/cycles/P", and "cycles/period=9/" of "cpu_core/cycles,period=9/". */
static char *without_pmu(const char *terms)
{
    int length = (int)strcspn(terms, "/");
    int first = (int)strcspn(terms, ",/");
    const char *modifiers = terms + length + (terms[length] == '/');

    if (memchr(terms, '=', (size_t)first))
        return xasprintf("cpu/%s", terms);
    if (first < length)
        return xasprintf("%.*s/%s", first, terms, terms + first + 1);
    return xasprintf("%.*s%s%s", length, terms, *modifiers && *modifiers != ':' ? ":" : "",
                     modifiers);
}

/* The text is NULL unless the event is for one kind of core. */
static struct recorded_name shared_name(const struct recorded_event *event)
{
    uint32_t type = extended_type(&event->attr);
    const char *slash = event->name ? strchr(event->name, '/') : NULL;

    if (slash && names_core_pmu(event->name)) {
        char *pmu = must(strndup(event->name, (size_t)(slash - event->name)));
        struct recorded_name name = {without_pmu(slash + 1), hash_text(pmu)};

        free(pmu);
        return name;
    }
    if (!type)
        return (struct recorded_name){0};
    return (struct recorded_name){event->name
                                      ? xstrdup(event->name)
                                      : name_of_attr(&event->attr, event->attr.config & UINT32_MAX),
                                  type};
}

static bool has_counterpart(const struct perf_header *header, struct recorded_name name)
{
    vec_each (event, &header->events) {
        struct recorded_name other = shared_name(event);
        bool matches = other.text && other.pmu != name.pmu && strcmp(other.text, name.text) == 0;

        free(other.text);
        if (matches)
            return true;
    }
    return false;
}

struct recorded_name event_name_of(const struct perf_header *header, size_t index, bool joins_cores)
{
    const struct recorded_event *event = &header->events.items[index];
    struct recorded_name name = shared_name(event);

    if (joins_cores && name.text && has_counterpart(header, name))
        return name;
    free(name.text);
    return (struct recorded_name){.text = event->name && *event->name
                                              ? xstrdup(event->name)
                                              : name_of_attr(&event->attr, event->attr.config)};
}
