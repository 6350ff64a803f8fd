/* pmutop list: events, presets and screens, and which work here. */
#include "app/commands.h"
#include "app/user_screens.h"
#include "base/text.h"
#include "collect/events/names.h"
#include "collect/events/presets.h"
#include "collect/events/test_open.h"

#include <fnmatch.h>
#include <stdio.h>

#define HELP_WIDTH 100

/* The kernel takes tens of milliseconds to close a tracepoint. */
#define TRACEPOINTS_TRIED 20

static const struct {
    const char *word; /* as a pattern, it picks the whole kind */
    const char *title;
    bool is_long; /* only counted, unless there is a pattern */
} kinds[EVENT_KIND_COUNT] = {
    [EVENT_HARDWARE] = {.word = "hardware", .title = "Hardware events"},
    [EVENT_SOFTWARE] = {.word = "software", .title = "Software events"},
    [EVENT_CACHE] = {.word = "cache", .title = "Cache events"},
    [EVENT_PRESET] = {.word = "presets", .title = "Presets"},
    [EVENT_OF_PMU] = {.word = "pmu", .title = "Events that the PMUs list"},
    [EVENT_NATIVE] = {.word = "native", .title = "Native events", .is_long = true},
    [EVENT_OF_PERF] = {.word = "perf", .title = "Events in perf's tables", .is_long = true},
    [EVENT_TRACEPOINT] = {.word = "tracepoints", .title = "Tracepoints", .is_long = true},
};

static const char *const result_names[] = {
    [TEST_OPEN_WORKS] = "yes",  [TEST_OPEN_DEAD] = "dead",  [TEST_OPEN_DENIED] = "denied",
    [TEST_OPEN_LACKING] = "no", [TEST_OPEN_UNKNOWN] = "no",
};

struct event_listing {
    const char *pattern; /* or NULL */
    size_t sections;
    struct advice denial; /* the first */
};

static bool matches(const struct event_listing *listing, const char *name, const char *kind)
{
    const char *pattern = listing->pattern;

    if (!pattern || (strlen(pattern) + 1 >= strlen(kind) && strcasestr(kind, pattern) == kind))
        return true;
    return strpbrk(pattern, "*?[") ? fnmatch(pattern, name, FNM_CASEFOLD) == 0
                                   : strcasestr(name, pattern) != NULL;
}

static void print_title(struct event_listing *listing, const char *title)
{
    printf("%s%s\n", listing->sections++ ? "\n" : "", title);
}

/* Names may come from a user's file or from a tracepoint's author. */
static void print_row(const char *state, const char *name, const char *help)
{
    char *row = xasprintf("  %-7s%-*s%s%s", state, *help ? 26 : 0, name, *help ? " " : "", help);
    char *clean = text_clean(row);

    puts(clean);
    free(clean);
    free(row);
}

static struct test_open try_event(struct event_listing *listing, const char *name)
{
    struct test_open test_open = event_try(name);

    if (test_open.result == TEST_OPEN_DENIED && !*listing->denial.cause)
        listing->denial = test_open.advice;
    return test_open;
}

static void print_event(struct event_listing *listing, const struct event_name *event, bool tries)
{
    char help[HELP_WIDTH + 1];

    snprintf(help, sizeof help, "%s", event->help);
    print_row(tries ? result_names[try_event(listing, event->name).result] : "-", event->name,
              help);
    if (event->kind == EVENT_PRESET && listing->pattern) {
        char *sum = preset_explain(event->name);

        if (*sum)
            print_row("", "", sum);
        free(sum);
    }
}

static void list_kind(struct event_listing *listing, const struct event_names *names,
                      enum event_kind kind)
{
    VEC(const struct event_name *) shown = {0};

    vec_each (event, &names->names)
        if (event->kind == kind && matches(listing, event->name, kinds[kind].word))
            vec_push(&shown, event);
    if (shown.count > 0)
        print_title(listing, kinds[kind].title);
    if (shown.count > 0 && kinds[kind].is_long && !listing->pattern)
        printf("  %zu of them: pmutop list %s\n", shown.count, kinds[kind].word);
    else
        vec_each (event, &shown)
            print_event(listing, *event,
                        kind != EVENT_TRACEPOINT || shown.count <= TRACEPOINTS_TRIED);
    vec_free(&shown);
}

static struct test_open try_metric(struct event_listing *listing, const struct metric *metric)
{
    struct test_open test_open = {.result = TEST_OPEN_WORKS};

    vec_each (name, &metric->formula.names)
        if (test_open.result == TEST_OPEN_WORKS && !metric_name_is_variable(*name))
            test_open = try_event(listing, *name);
    return test_open;
}

static void print_screen(struct event_listing *listing, const struct counter_screen *screen)
{
    struct test_open trials[SCREEN_METRIC_LIMIT];
    size_t working = 0;

    for (size_t i = 0; i < screen->metrics.count; i++) {
        trials[i] = try_metric(listing, screen->metrics.items[i]);
        working += trials[i].result == TEST_OPEN_WORKS;
    }
    print_row(working == screen->metrics.count ? "yes"
              : working                        ? "partly"
                                               : "no",
              screen->name, screen->help);
    for (size_t i = 0; listing->pattern && i < screen->metrics.count; i++) {
        const struct metric *metric = screen->metrics.items[i];
        char *name = xasprintf("  %s", metric->name);

        print_row(result_names[trials[i].result], name,
                  trials[i].result == TEST_OPEN_UNKNOWN ? trials[i].advice.cause : metric->help);
        free(name);
    }
}

static void list_screens(struct event_listing *listing, const struct screens *screens)
{
    size_t count = 0;

    vec_each (screen, &screens->list) {
        if (!matches(listing, screen->name, "screens"))
            continue;
        if (count++ == 0)
            print_title(listing, "Screens");
        print_screen(listing, screen);
    }
}

static int refuse_pattern(const char *pattern, struct error *error)
{
    char *nearest = event_name_nearest(pattern);

    if (nearest)
        error_set(error, "nothing matches '%.200s'; did you mean '%s'?", pattern, nearest);
    else
        error_set(error,
                  "nothing matches '%.200s'; 'pmutop list' shows all, and 'pmutop doctor' why some "
                  "are missing",
                  pattern);
    free(nearest);
    return -1;
}

int run_list(struct options *options, struct error *error)
{
    struct event_listing listing = {.pattern = options->operands.count ? options->operands.items[0]
                                                                       : NULL};
    struct event_names names;

    if (load_screens(options, error))
        return -1;
    event_names_find(&names);
    for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++)
        list_kind(&listing, &names, (enum event_kind)kind);
    event_names_fini(&names);
    list_screens(&listing, &options->screens);
    if (*listing.denial.cause)
        printf("\nDenied: %s\n   Fix: %s\n", listing.denial.cause, listing.denial.fix);
    return listing.sections || !listing.pattern ? 0 : refuse_pattern(listing.pattern, error);
}
