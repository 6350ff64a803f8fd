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

void content_check_init(struct content_check *content_check, const struct file_config *config)
{
    *content_check = (struct content_check){
        .focus = config->focus,
        .event = config->events ? first_event(config->events) : NULL,
    };
}

static void forget_names(struct content_check *content_check)
{
    map_each (entry, &content_check->names)
        free(entry->pointer);
    map_fini(&content_check->names);
}

void content_check_fini(struct content_check *content_check)
{
    forget_names(content_check);
    map_fini(&content_check->listed);
    free(content_check->event);
    free(content_check->sampled);
    free(content_check->chosen);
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
static void choose(struct content_check *content_check, const struct map *sampled,
                   struct interval *interval)
{
    uint32_t best = 0;

    map_each (entry, sampled) {
        const char *name = map_pointer(&content_check->names, entry->key);

        if (name && strcmp(name, content_check->event) == 0) {
            best = (uint32_t)entry->key;
            break;
        }
        if (name && is_form_of(name, content_check->event) && (!best || entry->key < best))
            best = (uint32_t)entry->key;
    }

    const char *name = best ? map_pointer(&content_check->names, best) : NULL;

    if (name && (!content_check->chosen || strcmp(name, content_check->event) == 0)) {
        free(content_check->chosen);
        content_check->chosen = xstrdup(name);
    }
    map_each (entry, &content_check->names)
        if (content_check->chosen && strcmp(entry->pointer, content_check->chosen) == 0) {
            interval->sampled_counter = (uint32_t)entry->key;
            return;
        }
    interval->sampled_counter = 0;
}

static void list(struct content_check *content_check, const char *name)
{
    if (!name || content_check->listed.count >= LISTED_LIMIT ||
        map_insert(&content_check->listed, hash_text(name))->value++)
        return;

    char *longer =
        content_check->sampled ? xasprintf("%s, %s", content_check->sampled, name) : xstrdup(name);

    free(content_check->sampled);
    content_check->sampled = longer;
}

static void content_check_events(struct content_check *content_check, struct interval *interval)
{
    struct map sampled = {0};

    vec_each (sample, &interval->samples)
        if (sample->layer == LAYER_CPU)
            map_insert(&sampled, sample->counter);
    map_each (entry, &sampled)
        list(content_check, map_pointer(&content_check->names, entry->key));
    choose(content_check, &sampled, interval);
    map_fini(&sampled);
}

static void content_check_contents(struct content_check *content_check,
                                   const struct interval *interval)
{
    content_check->has_layer[LAYER_WAIT] |= interval->health[HEALTH_WAITS_NS] > 0;
    vec_each (sample, &interval->samples) {
        if (sample->layer < LAYER_COUNT)
            content_check->has_layer[sample->layer] = true;
        content_check->has_focused_cpu |= focus_has_cpu(content_check->focus, sample->cpu);
    }
    vec_each (row, &interval->tables[ENTITY_CPU].rows)
        content_check->has_focused_cpu |= focus_has_cpu(content_check->focus, row->cpu);
}

void content_check_update(struct content_check *content_check, struct update *update)
{
    if (update->resets_ids)
        forget_names(content_check);
    vec_each (counter, &update->counters) {
        if (counter->name && counter->id <= COUNTER_LIMIT) {
            struct map_entry *entry = map_insert(&content_check->names, counter->id);

            free(entry->pointer);
            entry->pointer = xstrdup(counter->name);
        }
    }
    if (update->interval && content_check->event)
        content_check_events(content_check, update->interval);
    if (update->interval && content_check->focus)
        content_check_contents(content_check, update->interval);
}

char *content_check_shortfall(const struct content_check *content_check, const char *name)
{
    const struct focus *focus = content_check->focus;
    const bool *has = content_check->has_layer;

    if (content_check->event && !content_check->chosen)
        return xasprintf("%s has no samples of '%s'; it has %s%s", name, content_check->event,
                         content_check->sampled ? "those of " : "none at all",
                         content_check->sampled ? content_check->sampled : "");
    if (!focus)
        return NULL;
    if (focus->has_cpus && !content_check->has_focused_cpu)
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
