#include "collect/events/names.h"

#include "collect/events/generic.h"
#include "collect/events/native.h"
#include "collect/events/perf_tables.h"
#include "collect/events/presets.h"
#include "collect/events/terms.h"
#include "collect/events/tracepoints.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#define COMPARED_LIMIT 96

void event_names_add(struct event_names *names, enum event_kind kind, char *name, const char *help)
{
    vec_push(&names->names, (struct event_name){.kind = kind, .help = xstrdup(help ? help : "")});
    vec_last(&names->names)->name = name;
}

void event_names_fini(struct event_names *names)
{
    vec_each (name, &names->names) {
        free(name->name);
        free(name->help);
    }
    vec_free(&names->names);
}

static void find_portable(struct event_names *names)
{
    struct generic_event generic;

    *names = (struct event_names){0};
    for (size_t i = 0; generic_at(&generic, i); i++) {
        enum event_kind kind = generic.type == PERF_TYPE_HARDWARE   ? EVENT_HARDWARE
                               : generic.type == PERF_TYPE_SOFTWARE ? EVENT_SOFTWARE
                                                                    : EVENT_CACHE;

        event_names_add(names, kind, xstrdup(generic.name), generic.help);
    }
    presets_list_names(names);
}

void event_names_find(struct event_names *names)
{
    find_portable(names);
    terms_list_names(names);
    if (pmus_have_core()) {
        native_list_names(names);
        perf_tables_list_names(names);
    }
    tracepoints_list_names(names, "*:*");
}

static bool are_alike(char first, char second)
{
    return tolower((unsigned char)first) == tolower((unsigned char)second);
}

/* Insertions, removals, changes and swaps of neighbours. */
static size_t edit_distance(const char *from, const char *to)
{
    size_t from_length = strnlen(from, COMPARED_LIMIT);
    size_t to_length = strnlen(to, COMPARED_LIMIT);
    size_t edits[COMPARED_LIMIT + 1][COMPARED_LIMIT + 1];

    for (size_t i = 0; i <= from_length; i++) {
        for (size_t j = 0; j <= to_length; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            edits[i][j] = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
                              edits[i - 1][j - 1] + !are_alike(from[i - 1], to[j - 1]));
            if (i > 1 && j > 1 && are_alike(from[i - 1], to[j - 2]) &&
                are_alike(from[i - 2], to[j - 1]))
                edits[i][j] = MIN(edits[i][j], edits[i - 2][j - 2] + 1);
        }
    }
    return edits[from_length][to_length];
}

/*
 * The edits, or `limit` where the lengths alone rule out fewer. A name that begins with all that
 * was typed, or ends in it after a colon, is near too.
 */
static size_t distance(const char *typed, const char *name, size_t limit)
{
    const char *colon = strchr(name, ':');
    size_t length = strlen(typed);

    if (length >= 4 &&
        (strncasecmp(name, typed, length) == 0 || (colon && strcasecmp(colon + 1, typed) == 0)))
        return MIN(2, strlen(name) - length);
    if (length + limit <= strlen(name) || strlen(name) + limit <= length)
        return limit;
    return edit_distance(typed, name);
}

char *event_name_nearest(const char *typed)
{
    struct event_names names;
    const char *nearest = NULL;
    size_t best = 2 + strnlen(typed, COMPARED_LIMIT) / 4;

    event_names_find(&names);
    vec_each (name, &names.names) {
        size_t edits = distance(typed, name->name, best);

        if (edits > 0 && edits < best) {
            best = edits;
            nearest = name->name;
        }
    }

    char *copy = xstrdup(nearest);

    event_names_fini(&names);
    return copy;
}

bool event_name_is_near_portable(const char *typed)
{
    struct event_names names;
    size_t fewest = SIZE_MAX;

    find_portable(&names);
    vec_each (name, &names.names) {
        size_t edits = edit_distance(typed, name->name);

        fewest = MIN(fewest, edits);
    }
    event_names_fini(&names);
    return fewest == 1 || fewest == 2;
}
