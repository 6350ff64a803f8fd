#include "collect/events/presets.h"

#include "collect/events/access.h"
#include "collect/events/core.h"
#include "collect/events/topdown.h"
#include "os/sysfs.h"

#include <ctype.h>
#include <fnmatch.h>
#include <ini.h>
#include <stdio.h>
#include <strings.h>

static const char table_text[] = {
#include "presets.ini.inc"
};

static struct preset_table table;

static int take_pair(void *context, const char *section, const char *name, const char *value)
{
    char **models = context;

    if (strcmp(name, "models") == 0) {
        free(*models);
        *models = xstrdup(value);
    } else {
        vec_push(&table.rows, (struct preset_row){xstrdup(*models), xstrdup(name), xstrdup(value),
                                                  strstr(section, "with SMT") != NULL});
    }
    return 1;
}

const struct preset_table *preset_table(void)
{
    char *models = NULL;

    if (!table.rows.count)
        ini_parse_string(table_text, take_pair, &models);
    free(models);
    return &table;
}

bool preset_row_encode(struct event *event, const struct pmu_list *cores, int core,
                       const struct preset_row *row)
{
    char *sum = xstrdup(row->value);
    size_t before = event->parts.count;
    double weight = 1;
    enum part_operator joins = PART_ADDS;
    bool follows_event = false;
    bool has_all = true;

    for (char *rest = sum, *word; has_all && (word = strsep(&rest, " "));) {
        struct event_part part = {0};

        if (*word == '+' || *word == '-') {
            weight = *word == '-' ? -1 : 1;
            joins = PART_ADDS;
            follows_event = false;
        } else if (follows_event && (*word == '*' || *word == '/')) {
            joins = *word == '*' ? PART_MULTIPLIES : PART_DIVIDES;
        } else if (isdigit((unsigned char)*word)) {
            weight *= strtod(word, NULL);
        } else if (isalpha((unsigned char)*word)) {
            has_all =
                core_encode_listed(&part, cores, core, word) ||
                (core_encode_native(&part, cores, core, word) && core_implements(cores, &part));
            part.weight *= weight;
            part.joins = joins;
            vec_push(&event->parts, part);
            follows_event = true;
            weight = 1;
        }
    }
    if (!has_all)
        event->parts.count = before;
    free(sum);
    return has_all;
}

/* Matches "cpu_atom/alderlake_hybrid": the PMU, and the x86 driver's name for the CPU. */
static bool is_drivers_model(const struct pmu_list *cores, int core, const char *pattern)
{
    char model[64];

    if (!strchr(pattern, '/') || core == CORE_ANY)
        return false;

    const char *pmu = cores->pmus.items[core].name;

    if (!sysfs_read(model, sizeof model, PMU_DIR "/%s/caps/pmu_name", pmu))
        return false;

    char *name = xasprintf("%s/%s", pmu, model);
    bool is_model = fnmatch(pattern, name, 0) == 0;

    free(name);
    return is_model;
}

static bool suits(const struct preset_row *row, const struct pmu_list *cores, int core)
{
    if (row->needs_smt && sysfs_number("/devices/system/cpu/smt/active") != 1)
        return false;

    char *models = xstrdup(row->models);
    struct event encoded = {0};
    bool is_model = false;

    for (char *rest = models, *pattern; !is_model && (pattern = strsep(&rest, " "));)
        is_model = core_is_model(cores, core, pattern) || is_drivers_model(cores, core, pattern);

    bool has_events = is_model && preset_row_encode(&encoded, cores, core, row);

    vec_each (part, &encoded.parts)
        if (has_events && topdown_role(&part->attr) == TOPDOWN_METRIC)
            has_events = access_has_metric(part->attr);
    vec_free(&encoded.parts);
    free(models);
    return has_events;
}

/* The first row that suits the core PMU, or NULL. */
static const struct preset_row *find_row(const struct pmu_list *cores, int core, const char *name)
{
    vec_each (row, &preset_table()->rows)
        if (row->models && strcasecmp(row->name, name) == 0 && suits(row, cores, core))
            return row;
    return NULL;
}

/* On every core PMU or not at all: a count from some kinds of core would pass for the whole. */
static int encode(struct event *event, const struct pmu_list *cores, const char *name,
                  struct error *error)
{
    for (int core = core_first(cores); core < (int)cores->pmus.count; core++) {
        const struct preset_row *row = find_row(cores, core, name);

        if (!row)
            return error_set(
                error, "%s has no events on this %s\n'pmutop list' shows those that work here",
                name, core == CORE_ANY ? "machine, which has no PMU" : "CPU");
        preset_row_encode(event, cores, core, row);
    }
    return 1;
}

int preset_encode(struct event *event, const struct pmu_list *cores, const char *name,
                  struct error *error)
{
    vec_each (row, &preset_table()->rows)
        if (!row->models && strcasecmp(row->name, name) == 0)
            return encode(event, cores, row->name, error);
    return 0;
}

char *preset_explain(const char *name)
{
    struct pmu_list cores;
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));

    pmus_find_cores(&cores);
    for (int core = 0; core < (int)cores.pmus.count; core++) {
        const struct preset_row *row = find_row(&cores, core, name);

        if (row && cores.pmus.count > 1)
            fprintf(out, "= %s on %s; ", row->value, cores.pmus.items[core].name);
        else if (row)
            fprintf(out, "= %s", row->value);
    }
    fclose(out);
    vec_free(&cores.pmus);
    return must(text);
}

void presets_list_names(struct event_names *names)
{
    vec_each (row, &preset_table()->rows)
        if (!row->models)
            event_names_add(names, EVENT_PRESET, xstrdup(row->name), row->value);
}
