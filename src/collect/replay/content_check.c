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

void content_check_init(struct content_check *check, const struct file_config *config)
{
    *check = (struct content_check){
        .focus = config->focus,
        .event = config->events ? first_event(config->events) : NULL,
    };
}

static void forget_names(struct content_check *check)
{
    map_each (entry, &check->names)
        free(entry->pointer);
    map_fini(&check->names);
}

void content_check_fini(struct content_check *check)
{
    forget_names(check);
    map_fini(&check->listed);
    free(check->event);
    free(check->sampled);
    free(check->chosen);
}

/*
 * "cycles" is also "cycles:ppp", "cycles/period=1000/" and "cpu_core/cycles/", which in turn is
 * also "cpu_core/cycles/P" and "cpu_core/cycles:ppp/".
 */
static bool is_form_of(const char *name, const char *event)
{
    size_t length = strlen(event);

    length -= length && event[length - 1] == '/';
    for (const char *at = name; at; at = strchr(at, '/')) {
        at += *at == '/';
        if (strncasecmp(at, event, length) == 0 && strchr(":/,", at[length]))
            return true;
    }
    return false;
}

/* Of the events that `event` may mean, one with just that name wins, and else the first. */
static void choose(struct content_check *check, const struct map *sampled,
                   struct interval *interval)
{
    uint32_t best = 0;

    map_each (entry, sampled) {
        const char *name = map_pointer(&check->names, entry->key);

        if (name && strcmp(name, check->event) == 0) {
            best = (uint32_t)entry->key;
            break;
        }
        if (name && is_form_of(name, check->event) && (!best || entry->key < best))
            best = (uint32_t)entry->key;
    }

    const char *name = best ? map_pointer(&check->names, best) : NULL;

    if (name && (!check->chosen || strcmp(name, check->event) == 0)) {
        free(check->chosen);
        check->chosen = xstrdup(name);
    }
    map_each (entry, &check->names)
        if (check->chosen && strcmp(entry->pointer, check->chosen) == 0) {
            interval->sampled_counter = (uint32_t)entry->key;
            return;
        }
    interval->sampled_counter = 0;
}

static void list(struct content_check *check, const char *name)
{
    if (!name || check->listed.count >= LISTED_LIMIT ||
        map_insert(&check->listed, hash_text(name))->value++)
        return;

    char *longer = check->sampled ? xasprintf("%s, %s", check->sampled, name) : xstrdup(name);

    free(check->sampled);
    check->sampled = longer;
}

static void note_events(struct content_check *check, struct interval *interval)
{
    struct map sampled = {0};

    vec_each (sample, &interval->samples)
        if (sample->layer == LAYER_CPU)
            map_insert(&sampled, sample->counter);
    map_each (entry, &sampled)
        list(check, map_pointer(&check->names, entry->key));
    choose(check, &sampled, interval);
    map_fini(&sampled);
}

static void note_contents(struct content_check *check, const struct interval *interval)
{
    check->has_layer[LAYER_WAIT] |= interval->health[HEALTH_WAITS_NS] > 0;
    vec_each (sample, &interval->samples) {
        if (sample->layer < LAYER_COUNT)
            check->has_layer[sample->layer] = true;
        check->has_focused_cpu |= focus_has_cpu(check->focus, sample->cpu);
    }
    vec_each (row, &interval->tables[ENTITY_CPU].rows)
        check->has_focused_cpu |= focus_has_cpu(check->focus, row->cpu);
}

void content_check_update(struct content_check *check, struct update *update)
{
    if (update->resets_ids)
        forget_names(check);
    vec_each (counter, &update->counters) {
        if (counter->name && counter->id <= COUNTER_LIMIT) {
            struct map_entry *entry = map_insert(&check->names, counter->id);

            free(entry->pointer);
            entry->pointer = xstrdup(counter->name);
        }
    }
    if (update->interval && check->event)
        note_events(check, update->interval);
    if (update->interval && check->focus)
        note_contents(check, update->interval);
}

char *content_check_shortfall(const struct content_check *check, const char *name)
{
    const struct focus *focus = check->focus;
    const bool *has = check->has_layer;

    if (check->event && !check->chosen)
        return xasprintf("%s has no samples of '%s'; it has %s%s", name, check->event,
                         check->sampled ? "those of " : "none at all",
                         check->sampled ? check->sampled : "");
    if (!focus)
        return NULL;
    if (focus->has_cpus && !check->has_focused_cpu)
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
