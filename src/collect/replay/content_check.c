#include "collect/replay/content_check.h"

#include "base/hash.h"

#define LISTED_LIMIT 16

/* A comma between slashes, as in cpu/event=1,umask=2/, belongs to the event. */
static char *first_event(const char *events)
{
    const char *start = events + strspn(events, "{ ");
    const char *end = start;

    for (bool is_in_terms = false; *end && (is_in_terms || !strchr(",}", *end)); end++)
        is_in_terms ^= *end == '/';
    return must(strndup(start, (size_t)(end - start)));
}

void survey_init(struct survey *survey, const struct file_config *config)
{
    *survey = (struct survey){
        .focus = config->focus,
        .event = config->events ? first_event(config->events) : NULL,
    };
}

static void forget_names(struct survey *survey)
{
    map_each (entry, &survey->names)
        free(entry->pointer);
    map_fini(&survey->names);
}

void survey_fini(struct survey *survey)
{
    forget_names(survey);
    map_fini(&survey->listed);
    free(survey->event);
    free(survey->sampled);
    free(survey->chosen);
}

/* "cycles" is also "cycles:ppp", "cycles/period=1000/" and "cpu_core/cycles/". */
static bool is_form_of(const char *name, const char *event)
{
    size_t length = strlen(event);

    for (const char *at = name; at; at = strchr(at, '/')) {
        at += *at == '/';
        if (strncasecmp(at, event, length) == 0 && strchr(":/", at[length]))
            return true;
    }
    return false;
}

/* Of the events that `event` may mean, one with just that name wins, and else the first. */
static void choose(struct survey *survey, const struct map *sampled, struct interval *interval)
{
    uint32_t best = 0;

    map_each (entry, sampled) {
        const char *name = map_pointer(&survey->names, entry->key);

        if (name && strcmp(name, survey->event) == 0) {
            best = (uint32_t)entry->key;
            break;
        }
        if (name && is_form_of(name, survey->event) && (!best || entry->key < best))
            best = (uint32_t)entry->key;
    }

    const char *name = best ? map_pointer(&survey->names, best) : NULL;

    if (name && (!survey->chosen || strcmp(name, survey->event) == 0)) {
        free(survey->chosen);
        survey->chosen = xstrdup(name);
    }
    map_each (entry, &survey->names)
        if (survey->chosen && strcmp(entry->pointer, survey->chosen) == 0) {
            interval->sampled_counter = (uint32_t)entry->key;
            return;
        }
    interval->sampled_counter = 0;
}

static void list(struct survey *survey, const char *name)
{
    if (!name || survey->listed.count >= LISTED_LIMIT ||
        map_insert(&survey->listed, hash_text(name))->value++)
        return;

    char *longer = survey->sampled ? xasprintf("%s, %s", survey->sampled, name) : xstrdup(name);

    free(survey->sampled);
    survey->sampled = longer;
}

static void survey_events(struct survey *survey, struct interval *interval)
{
    struct map sampled = {0};

    vec_each (sample, &interval->samples)
        if (sample->layer == LAYER_CPU)
            map_insert(&sampled, sample->counter);
    map_each (entry, &sampled)
        list(survey, map_pointer(&survey->names, entry->key));
    choose(survey, &sampled, interval);
    map_fini(&sampled);
}

static void survey_contents(struct survey *survey, const struct interval *interval)
{
    survey->has_layer[LAYER_WAIT] |= interval->health[HEALTH_WAITS_NS] > 0;
    vec_each (sample, &interval->samples) {
        if (sample->layer < LAYER_COUNT)
            survey->has_layer[sample->layer] = true;
        survey->has_focused_cpu |= focus_has_cpu(survey->focus, sample->cpu);
    }
    vec_each (row, &interval->tables[SUBJECT_CPU].rows)
        survey->has_focused_cpu |= focus_has_cpu(survey->focus, row->cpu);
}

void survey_update(struct survey *survey, struct update *update)
{
    if (update->resets_ids)
        forget_names(survey);
    vec_each (counter, &update->counters) {
        if (counter->name && counter->id <= COUNTER_LIMIT) {
            struct map_entry *entry = map_insert(&survey->names, counter->id);

            free(entry->pointer);
            entry->pointer = xstrdup(counter->name);
        }
    }
    if (update->interval && survey->event)
        survey_events(survey, update->interval);
    if (update->interval && survey->focus)
        survey_contents(survey, update->interval);
}

char *survey_shortfall(const struct survey *survey, const char *name)
{
    const struct focus *focus = survey->focus;
    const bool *has = survey->has_layer;

    if (survey->event && !survey->chosen)
        return xasprintf("%s has no samples of '%s'; it has %s%s", name, survey->event,
                         survey->sampled ? "those of " : "none at all",
                         survey->sampled ? survey->sampled : "");
    if (!focus)
        return NULL;
    if (focus->has_cpus && !survey->has_focused_cpu)
        return xasprintf("%s has nothing for the CPUs after -C (perf record notes the CPU only "
                         "with -a or --sample-cpu)",
                         name);
    if ((focus->weighting == WEIGH_OFF_CPU || focus->weighting == WEIGH_WALL) && !has[LAYER_WAIT])
        return xasprintf("%s has no off-CPU stacks; use pmutop record --off-cpu, or perf record -g "
                         "--switch-events -e cs/period=1/",
                         name);
    if ((focus->weighting == WEIGH_BRANCHES || focus->weighting == WEIGH_MISPREDICTS) &&
        !has[LAYER_BRANCH])
        return xasprintf("%s has no branch records; record with -j any", name);
    if (focus->frames == FRAMES_PYTHON && !has[LAYER_PYTHON])
        return xasprintf("%s has no Python frames; record with --frames python", name);
    return NULL;
}
