/* Splits a list of events into groups, names, terms and modifiers. */
#include "collect/events/events.h"

#include "base/text.h"
#include "collect/events/generic.h"
#include "collect/events/lookup.h"
#include "collect/events/tracepoints.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#define MODIFIER_LETTERS "ukhIGHpPDeSWb"
#define MOST_PRECISE 3
#define GROUP_NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
#define SPACES " \t\r\n"

struct event_parser {
    struct event_list *list;
    bool skips_unknown;
    size_t event_count;
    struct error *error;
};

/* One event as it was typed, in pieces. */
struct spelling {
    const char *whole;
    const char *name;
    char *terms;           /* between slashes, or NULL */
    const char *modifiers; /* its own */
    const char *group_modifiers;
};

static void event_fini(struct event *event)
{
    free(event->name);
    vec_free(&event->parts);
}

void event_list_fini(struct event_list *list)
{
    vec_each (group, &list->groups) {
        vec_each (event, &group->events)
            event_fini(event);
        vec_free(&group->events);
    }
    vec_free(&list->groups);
    vec_free(&list->cores.pmus);
}

bool event_can_be_sampled(const struct event *event)
{
    vec_each (part, &event->parts)
        if (part->weight != 1 || (part > event->parts.items && part->core == part[-1].core))
            return false;
    return true;
}

static char *trim(char *text)
{
    text += strspn(text, SPACES);
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]);)
        text[--end] = '\0';
    return text;
}

/* A breakpoint's one slash encloses nothing. */
static bool is_breakpoint(const char *text)
{
    return text_starts_with(text + strspn(text, SPACES), "mem:");
}

/* Like strsep() at commas, but not at those inside braces or between slashes. */
static char *take_item(char **rest)
{
    char *start = *rest;
    bool has_terms = start && !is_breakpoint(start);
    bool in_terms = false;
    bool in_group = false;

    *rest = NULL;
    for (char *at = start; at && *at; at++) {
        if (*at == '{' || *at == '}') {
            in_group = *at == '{';
        } else if (*at == '/' && has_terms && !in_group) {
            in_terms = !in_terms;
        } else if (*at == ',' && !in_terms && !in_group) {
            *at = '\0';
            *rest = at + 1;
            break;
        }
    }
    return start ? trim(start) : NULL;
}

static bool modifiers_are_valid(const char *letters)
{
    return !letters[strspn(letters, MODIFIER_LETTERS)];
}

/* Only a group's first event can be pinned or exclusive. */
static void modify_attr(struct perf_event_attr *attr, const char *letters, bool is_leader)
{
    if (strpbrk(letters, "ukh")) {
        attr->exclude_user = !strchr(letters, 'u');
        attr->exclude_kernel = !strchr(letters, 'k');
        attr->exclude_hv = !strchr(letters, 'h');
    }
    if (strpbrk(letters, "GH")) {
        attr->exclude_guest = !strchr(letters, 'G');
        attr->exclude_host = !strchr(letters, 'H');
    }
    attr->exclude_idle = strchr(letters, 'I') != NULL;
    attr->pinned = is_leader && strchr(letters, 'D');
    attr->exclusive = is_leader && strchr(letters, 'e');
}

/*
 * S and W ask for what happens anyway: groups are read together, and split if they do not fit.
 * b is only perf's way to read a counter.
 */
static int modifiers_apply(struct event *event, const char *letters, bool is_leader,
                           struct error *error)
{
    unsigned precision = 0;

    for (const char *letter = letters; *letter; letter++)
        precision += *letter == 'p';
    if (precision > MOST_PRECISE)
        return error_usage(error, "'%s' asks for more precision than :ppp", event->name);
    vec_each (part, &event->parts) {
        modify_attr(&part->attr, letters, is_leader);
        part->attr.precise_ip = precision & MOST_PRECISE;
        event->has_levels |=
            part->attr.exclude_user || part->attr.exclude_kernel || strpbrk(letters, "ukh");
    }
    event->wants_most_precise = strchr(letters, 'P');
    return 0;
}

static int refuse_modifiers(struct event_parser *parser, const char *letters)
{
    return error_usage(parser->error, "'%s' are not modifiers, which are of the letters %s",
                       letters, MODIFIER_LETTERS);
}

static int refuse_unknown(struct event_parser *parser, const struct spelling *spelling)
{
    const char *name = spelling->terms ? spelling->whole : spelling->name;
    const char *colon = strchr(spelling->name, ':');
    bool has_pmu = parser->list->cores.pmus.count > 0;

    if (colon) {
        char *stem = must(strndup(spelling->name, (size_t)(colon - spelling->name)));
        struct generic_event generic;
        bool is_event = generic_find(&generic, stem);

        free(stem);
        if (is_event)
            return refuse_modifiers(parser, colon + 1);
    }

    char *nearest = event_name_nearest(name);
    int access = colon ? tracepoints_access() : 0;

    if (nearest)
        error_usage(parser->error, "unknown event '%.200s'; did you mean '%s'?", name, nearest);
    else if (access == -ENOENT)
        error_usage(parser->error,
                    "unknown event '%.200s'\nif it is a tracepoint, tracefs must be "
                    "mounted: " TRACEFS_MOUNT_FIX,
                    name);
    else if (access)
        error_usage(parser->error,
                    "unknown event '%.200s'\nif it is a tracepoint, run pmutop with sudo: this "
                    "user cannot read /sys/kernel/tracing",
                    name);
    else
        error_usage(parser->error, "unknown event '%.200s'\n%s'pmutop list' shows the events", name,
                    has_pmu ? "" : "this machine has no PMU, and so no native events; ");
    free(nearest);
    return -1;
}

/* As typed, but with its group's modifiers, as perf names it. */
static char *counter_name(const struct event_parser *parser, const struct spelling *spelling)
{
    bool needs_colon = *spelling->group_modifiers && !*spelling->modifiers && !spelling->terms;
    const char *name = spelling->whole;
    struct generic_event generic;

    if (parser->skips_unknown && generic_find(&generic, name) &&
        strcasecmp(name, generic.name) == 0)
        name = generic.name;
    return xasprintf("%s%s%s", name, needs_colon ? ":" : "", spelling->group_modifiers);
}

static int add_event(struct event_parser *parser, const struct spelling *spelling)
{
    struct event_group *group = vec_last(&parser->list->groups);
    struct event event = {.name = counter_name(parser, spelling)};
    char *modifiers = xasprintf("%s%s", spelling->modifiers, spelling->group_modifiers);
    enum lookup found =
        event_lookup(&event, &parser->list->cores, spelling->name, spelling->terms, parser->error);
    int status = -1;

    if (found == LOOKUP_UNKNOWN && !parser->skips_unknown)
        refuse_unknown(parser, spelling);
    else if (found == LOOKUP_FOUND && ++parser->event_count > EVENTS_LIMIT)
        error_usage(parser->error, "at most %d events can be counted", EVENTS_LIMIT);
    else if (found == LOOKUP_FOUND)
        status = modifiers_apply(&event, modifiers, group->events.count == 0, parser->error);
    if (status == 0)
        vec_push(&group->events, event);
    else
        event_fini(&event);
    free(modifiers);
    return status;
}

static int add_matching_tracepoints(struct event_parser *parser, const struct spelling *pattern,
                                    bool is_in_group)
{
    struct event_names matches = {0};
    int status = 0;

    tracepoints_list_names(&matches, pattern->name);
    if (matches.names.count == 0)
        status = add_event(parser, pattern);
    for (size_t i = 0; status == 0 && i < matches.names.count; i++) {
        struct spelling match = *pattern;
        char *whole =
            xasprintf("%s%s", matches.names.items[i].name, pattern->whole + strlen(pattern->name));

        match.name = matches.names.items[i].name;
        match.whole = whole;
        if (i > 0 && !is_in_group)
            vec_push(&parser->list->groups, (struct event_group){0});
        status = add_event(parser, &match);
        free(whole);
    }
    event_names_fini(&matches);
    return status;
}

/* Cuts "name:modifiers" or "name/terms/modifiers" up in place. */
static int split_event(struct event_parser *parser, struct spelling *spelling, char *text)
{
    char *colon = strrchr(text, ':');

    spelling->name = text;
    spelling->modifiers = "";
    if (!*text || strpbrk(text, "{}"))
        return error_usage(parser->error, "expected an event or {EVENT,...}, not '%.200s'", text);
    if (!strchr(text, '/') || is_breakpoint(text)) {
        if (colon && modifiers_are_valid(colon + 1)) {
            *colon = '\0';
            spelling->modifiers = colon + 1;
        }
        return 0;
    }
    strsep(&text, "/");
    spelling->terms = strsep(&text, "/");
    if (!text)
        return error_usage(parser->error, "'%.200s' lacks its closing slash", spelling->whole);
    spelling->modifiers = text + (*text == ':');
    return modifiers_are_valid(spelling->modifiers) ? 0 : refuse_modifiers(parser, text);
}

/* `group_modifiers` is NULL outside braces. */
static int parse_event(struct event_parser *parser, const char *text, const char *group_modifiers)
{
    struct spelling spelling = {.whole = text,
                                .group_modifiers = group_modifiers ? group_modifiers : ""};
    char *pieces = xstrdup(text);
    int status = split_event(parser, &spelling, pieces);

    if (status == 0 && !spelling.terms && strpbrk(spelling.name, "*?[") &&
        strchr(spelling.name, ':'))
        status = add_matching_tracepoints(parser, &spelling, group_modifiers);
    else if (status == 0)
        status = add_event(parser, &spelling);
    free(pieces);
    return parser->skips_unknown ? 0 : status;
}

static int parse_group(struct event_parser *parser, char *text)
{
    char *end = strchr(text, '}');

    if (!end)
        return error_usage(parser->error, "'%.200s' lacks its closing brace", text);

    const char *modifiers = end + 1 + (end[1] == ':');

    if (!modifiers_are_valid(modifiers))
        return refuse_modifiers(parser, modifiers);
    *end = '\0';
    for (char *rest = text + 1, *item; (item = take_item(&rest));)
        if (parse_event(parser, item, modifiers))
            return -1;
    return 0;
}

static int parse_list(struct event_parser *parser, const char *text)
{
    struct event_list *list = parser->list;
    int status = 0;

    *list = (struct event_list){0};
    if (strnlen(text, EVENTS_TEXT_LIMIT + 1) > EVENTS_TEXT_LIMIT)
        return error_usage(parser->error, "a list of events may have at most %d bytes",
                           EVENTS_TEXT_LIMIT);
    pmus_find_cores(&list->cores);

    char *copy = xstrdup(text);

    for (char *rest = copy, *item; status == 0 && (item = take_item(&rest));) {
        char *brace = item + strspn(item, GROUP_NAME_LETTERS); /* the name is not used */

        vec_push(&list->groups, (struct event_group){0});
        status = *brace == '{' ? parse_group(parser, brace) : parse_event(parser, item, NULL);
        if (vec_last(&list->groups)->events.count == 0)
            list->groups.count--;
    }
    free(copy);
    return status;
}

int events_parse(struct event_list *list, const char *text, struct error *error)
{
    struct event_parser parser = {.list = list, .error = error};

    if (parse_list(&parser, text) == 0)
        return 0;
    event_list_fini(list);
    return -1;
}

void events_parse_known(struct event_list *list, const char *text)
{
    struct error ignored;

    parse_list(&(struct event_parser){.list = list, .skips_unknown = true, .error = &ignored},
               text);
}
