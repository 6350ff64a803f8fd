#include "collect/events/terms.h"

#include "os/sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>

#define TERM_SIZE 96

bool term_number(uint64_t *number, const char *text)
{
    char *end;

    errno = 0;
    *number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

static __u64 *config_field(struct perf_event_attr *attr, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &attr->config;
    if (strcmp(name, "config1") == 0)
        return &attr->config1;
    return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* Spreads the value over the bits of a format such as "config:0-7,32-35", lowest first. */
static int apply_format(struct perf_event_attr *attr, char *format, uint64_t value,
                        const char *term, struct error *error)
{
    __u64 *field = config_field(attr, strsep(&format, ":"));
    struct cpu_set bits; /* written like a list of CPUs */

    if (!field || !format || !cpu_set_parse(&bits, format) || cpu_set_next(&bits, 63) >= 0)
        return error_set(error, "'%s' has a format that pmutop cannot encode", term);
    cpu_set_each (bit, &bits) {
        *field = (*field & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
        value >>= 1;
    }
    if (value)
        return error_usage(error, "'%s' does not fit in its %d bits", term, cpu_set_count(&bits));
    return 0;
}

static int refuse_term(const struct pmu *pmu, const char *name, struct error *error)
{
    struct name_list formats =
        pmu ? sysfs_list(PMU_DIR "/%s/format", pmu->name) : (struct name_list){0};

    error_usage(error, "no term or event is named '%s'%s%s; the terms are: name period freq config",
                name, pmu ? " in " : "", pmu ? pmu->name : "");
    vec_each (format, &formats.names) {
        size_t length = strlen(error->text);

        snprintf(error->text + length, sizeof error->text - length, " %s", *format);
    }
    name_list_fini(&formats);
    return -1;
}

/* These say how perf stores or shows an event, which pmutop's options decide for all events. */
static bool is_perfs_own(const char *name)
{
    static const char *const names[] = {"call-graph", "stack-size", "max-stack",      "time",
                                        "inherit",    "overwrite",  "no-overwrite",   "nr",
                                        "percore",    "metric-id",  "aux-sample-size"};

    for (size_t i = 0; i < LENGTH(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

int term_apply(struct event_part *part, const struct pmu *pmu, const char *term,
               struct error *error)
{
    struct perf_event_attr *attr = &part->attr;
    const char *equals = strchrnul(term, '=');
    char name[TERM_SIZE];
    char format[TERM_SIZE];
    uint64_t value = 1;

    snprintf(name, sizeof name, "%.*s", (int)(equals - term), term);
    if (is_perfs_own(name))
        return 0;
    if (strcmp(name, "branch_type") == 0)
        return error_usage(error, "branch records are asked for with -j, and not with '%s'", term);
    if (*equals && !term_number(&value, equals + 1))
        return error_usage(error, "'%s' needs a number, such as %s=0x3c", term, name);
    if (pmu && sysfs_read(format, sizeof format, PMU_DIR "/%s/format/%s", pmu->name, name))
        return apply_format(attr, format, value, term, error);
    if (strcmp(name, "period") == 0 || strcmp(name, "freq") == 0) {
        if (!*equals || value > INT64_MAX)
            return error_usage(error, "'%s' needs a number below 2^63; 0 is the default", term);
        attr->freq = value && strcmp(name, "freq") == 0;
        attr->sample_period = value;
        return 0;
    }

    __u64 *field = config_field(attr, name);

    if (!field)
        return refuse_term(pmu, name, error);
    *field = value;
    return 0;
}

bool terms_apply_all(struct event_part *part, const struct pmu *pmu, const char *terms)
{
    char *copy = xstrdup(terms);
    struct error ignored;
    int status = 0;

    for (char *rest = copy, *term; status == 0 && (term = strsep(&rest, ","));)
        status = term_apply(part, pmu, term, &ignored);
    free(copy);
    return status == 0;
}

/* Files such as energy-pkg.unit describe another. */
static bool is_event_file(const char *name)
{
    return !strchr(name, '.');
}

static bool apply_event_file(struct event_part *part, const struct pmu *pmu, const char *file)
{
    char terms[256];
    char scale[64];

    if (!sysfs_read(terms, sizeof terms, PMU_DIR "/%s/events/%s", pmu->name, file) ||
        !terms_apply_all(part, pmu, terms))
        return false;

    /* A scale below 1 converts to a unit such as joules; counts stay whole numbers here. */
    if (sysfs_read(scale, sizeof scale, PMU_DIR "/%s/events/%s.scale", pmu->name, file) &&
        strtod(scale, NULL) > 1)
        part->weight = strtod(scale, NULL);
    part->attr.type = pmu->type;
    return true;
}

bool terms_apply_event(struct event_part *part, const struct pmu *pmu, const char *name)
{
    struct name_list files = sysfs_list(PMU_DIR "/%s/events", pmu->name);
    bool is_found = false;

    vec_each (file, &files.names)
        if (!is_found && is_event_file(*file) && strcasecmp(*file, name) == 0)
            is_found = apply_event_file(part, pmu, *file);
    name_list_fini(&files);
    return is_found;
}

bool terms_has_event(const struct pmu *pmu, uint64_t config)
{
    struct name_list files = sysfs_list(PMU_DIR "/%s/events", pmu->name);
    bool is_found = false;

    vec_each (file, &files.names) {
        struct event_part part = {0};

        is_found = is_found || (apply_event_file(&part, pmu, *file) && part.attr.config == config);
    }
    name_list_fini(&files);
    return is_found;
}

void terms_list_names(struct event_names *names)
{
    struct pmu_list list;

    pmus_find_all(&list);
    vec_each (pmu, &list.pmus) {
        struct name_list files = sysfs_list(PMU_DIR "/%s/events", pmu->name);
        char terms[256];

        vec_each (file, &files.names)
            if (pmu->kind != PMU_UNCORE && is_event_file(*file) &&
                sysfs_read(terms, sizeof terms, PMU_DIR "/%s/events/%s", pmu->name, *file))
                event_names_add(names, EVENT_OF_PMU, xasprintf("%s/%s/", pmu->name, *file), terms);
        if (strcmp(pmu->name, "ibs_op") == 0 || strcmp(pmu->name, "ibs_fetch") == 0)
            event_names_add(names, EVENT_OF_PMU, xasprintf("%s//", pmu->name),
                            "AMD's instruction-based sampling");
        name_list_fini(&files);
    }
    vec_free(&list.pmus);
}
