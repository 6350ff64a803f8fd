/* The set of screens and metrics, and the events that a screen needs. */
#include "model/query/screens_file.h"

#include <assert.h>
#include <stdio.h>
#include <strings.h>

static const char built_in[] = {
#include "screens.ini.inc"
};

void screens_init(struct screens *screens)
{
    struct error error;

    *screens = (struct screens){0};

    int status = screens_add(screens, "built-in", built_in, sizeof built_in - 1, &error);

    assert(status == 0);
    (void)status;
    vec_each (metric, &screens->metrics) {
        free((*metric)->origin);
        (*metric)->origin = NULL;
    }
}

static void metric_free(struct metric *metric)
{
    free(metric->name);
    free(metric->title);
    free(metric->help);
    free(metric->origin);
    formula_fini(&metric->formula);
    free(metric);
}

void counter_screen_fini(struct counter_screen *screen)
{
    free(screen->name);
    free(screen->help);
    vec_free(&screen->metrics);
}

void screens_fini(struct screens *screens)
{
    vec_each (metric, &screens->metrics)
        metric_free(*metric);
    vec_each (screen, &screens->list)
        counter_screen_fini(screen);
    vec_free(&screens->metrics);
    vec_free(&screens->list);
}

struct metric *screens_find_metric(const struct screens *screens, const char *name)
{
    vec_each (metric, &screens->metrics)
        if (strcasecmp((*metric)->name, name) == 0)
            return *metric;
    return NULL;
}

static struct counter_screen *find_screen(const struct screens *screens, const char *name)
{
    vec_each (screen, &screens->list)
        if (strcasecmp(screen->name, name) == 0)
            return screen;
    return NULL;
}

void screens_put_metric(struct screens *screens, struct metric *metric)
{
    struct metric *place = screens_find_metric(screens, metric->name);

    if (!place) {
        vec_push(&screens->metrics, metric);
        return;
    }

    struct metric old = *place;

    *place = *metric;
    *metric = old;
    metric_free(metric);
}

void screens_put(struct screens *screens, struct counter_screen screen)
{
    struct counter_screen *place = find_screen(screens, screen.name);

    if (place) {
        counter_screen_fini(place);
        *place = screen;
    } else {
        vec_push(&screens->list, screen);
    }
}

const struct counter_screen *screens_find(const struct screens *screens, const char *name,
                                          struct error *error)
{
    const struct counter_screen *found = name ? find_screen(screens, name) : screens->list.items;

    if (found)
        return found;
    error_usage(error, "no screen is named '%.64s'; there are:", name ? name : "");
    vec_each (screen, &screens->list) {
        size_t length = strlen(error->text);

        snprintf(error->text + length, sizeof error->text - length, " %s", screen->name);
    }
    return NULL;
}

struct group_member {
    const char *name;
    size_t group; /* the index of the group's first member */
};

struct grouping {
    VEC(struct group_member) members;
};

/* The group of an event, which is one of its own if the event is new. */
static size_t group_of(struct grouping *grouping, const char *name)
{
    vec_each (member, &grouping->members)
        if (strcasecmp(member->name, name) == 0)
            return member->group;
    vec_push(&grouping->members,
             (struct group_member){.name = name, .group = grouping->members.count});
    return grouping->members.count - 1;
}

static void group_together(struct grouping *grouping, const struct formula *formula)
{
    const char *previous = NULL;

    vec_each (name, &formula->names) {
        if (metric_name_is_variable(*name))
            continue;

        size_t own = group_of(grouping, *name);
        size_t other = previous ? group_of(grouping, previous) : own;

        vec_each (member, &grouping->members)
            if (member->group == own || member->group == other)
                member->group = own < other ? own : other;
        previous = *name;
    }
}

static void print_group(FILE *out, const struct grouping *grouping, size_t group)
{
    size_t size = 0;
    size_t printed = 0;

    vec_each (member, &grouping->members)
        size += member->group == group;
    vec_each (member, &grouping->members) {
        if (member->group != group)
            continue;
        printed++;
        fprintf(out, "%s%s%s%s", ftell(out) ? "," : "", size > 1 && printed == 1 ? "{" : "",
                member->name, size > 1 && printed == size ? "}" : "");
    }
}

size_t counter_screen_events(const struct counter_screen *screen, char events[REQUEST_TEXT_SIZE])
{
    struct grouping grouping = {0};
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));

    vec_each (metric, &screen->metrics)
        group_together(&grouping, &(*metric)->formula);
    for (size_t group = 0; group < grouping.members.count; group++)
        print_group(out, &grouping, group);
    fclose(out);
    vec_free(&grouping.members);
    snprintf(events, REQUEST_TEXT_SIZE, "%s", (char *)must(text));
    free(text);
    return size;
}
