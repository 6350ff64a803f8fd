/* Reads a file of screens and metrics. */
#include "model/query/screens_file.h"

#include "base/text.h"

#include <ctype.h>
#include <ini.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#define NAME_LIMIT 32
#define TITLE_LIMIT 24

enum key {
    KEY_HELP,
    KEY_METRICS,
    KEY_TITLE,
    KEY_FORMAT,
    KEY_FORMULA,
    KEY_COUNT,
};

static const struct {
    const char *name;
    bool is_for_screens;
    bool is_for_metrics;
} keys[KEY_COUNT] = {
    [KEY_HELP] = {.name = "help", .is_for_screens = true, .is_for_metrics = true},
    [KEY_METRICS] = {.name = "metrics", .is_for_screens = true},
    [KEY_TITLE] = {.name = "title", .is_for_metrics = true},
    [KEY_FORMAT] = {.name = "format", .is_for_metrics = true},
    [KEY_FORMULA] = {.name = "formula", .is_for_metrics = true},
};

static const char *const format_names[] = {
    [METRIC_RATIO] = "ratio", [METRIC_PERCENT] = "percent", [METRIC_COUNT] = "count",
    [METRIC_TIME] = "time",   [METRIC_BYTES] = "bytes",
};

struct ini_section {
    bool is_screen;
    char name[NAME_LIMIT + 1];
    int line;
    char *values[KEY_COUNT];
    int lines[KEY_COUNT];
};

struct screens_reader {
    const char *file_name;
    const char *rest;
    int line;
    int header_line; /* of the latest [section] */
    bool has_failed;
    VEC(struct ini_section) sections;
    struct error *error;
};

PRINTF_LIKE(3) static int fail(struct screens_reader *reader, int line, const char *format, ...)
{
    char cause[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    reader->has_failed = true;
    return error_set(reader->error, "%s:%d: %s", reader->file_name, line, cause);
}

static size_t before_comment(const char *line, size_t length)
{
    for (size_t at = 0; at < length; at++)
        if ((line[at] == '#' || line[at] == ';') &&
            (at == 0 || isblank((unsigned char)line[at - 1])))
            return at;
    return length;
}

/* Drops indentation, which inih would take to continue the value above. */
static char *read_line(char *line, int size, void *context)
{
    struct screens_reader *reader = context;

    if (!*reader->rest || reader->has_failed)
        return NULL;

    const char *start = reader->rest + strspn(reader->rest, " \t");
    size_t length = strcspn(start, "\r\n");
    const char *end = start + length;

    reader->rest = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');
    reader->line++;
    if (*start == '[')
        reader->header_line = reader->line;
    length = before_comment(start, length);
    while (length > 0 && isblank((unsigned char)start[length - 1]))
        length--;
    if (length >= (size_t)size) {
        fail(reader, reader->line, "a line may have at most %d bytes", size - 1);
        return NULL;
    }
    snprintf(line, (size_t)size, "%.*s", (int)length, start);
    return line;
}

static int begin_section(struct screens_reader *reader, const char *header)
{
    struct ini_section section = {.line = reader->header_line};
    char kind[8];
    char extra;

    if (!*header)
        return fail(reader, reader->line, "expected [screen NAME] or [metric NAME] first");
    if (sscanf(header, "%7s %32[A-Za-z0-9_] %c", kind, section.name, &extra) != 2 ||
        (strcasecmp(kind, "screen") != 0 && strcasecmp(kind, "metric") != 0))
        return fail(reader, section.line,
                    "expected [screen NAME] or [metric NAME], where NAME is up to %d letters, "
                    "digits and _, not [%s]",
                    NAME_LIMIT, header);
    section.is_screen = strcasecmp(kind, "screen") == 0;
    for (char *letter = section.name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    vec_each (other, &reader->sections)
        if (other->is_screen == section.is_screen && strcmp(other->name, section.name) == 0)
            return fail(reader, section.line, "[%s] is already on line %d", header, other->line);
    vec_push(&reader->sections, section);
    return 0;
}

static char *unquoted(const char *value)
{
    size_t length = strlen(value);
    size_t quotes = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;

    return must(strndup(value + quotes, length - 2 * quotes));
}

static int set_key(struct screens_reader *reader, const char *name, const char *value)
{
    struct ini_section *section = vec_last(&reader->sections);

    for (size_t key = 0; key < KEY_COUNT; key++) {
        if (strcasecmp(name, keys[key].name) != 0 ||
            !(section->is_screen ? keys[key].is_for_screens : keys[key].is_for_metrics))
            continue;
        if (section->values[key])
            return fail(reader, reader->line, "'%s' is already on line %d", name,
                        section->lines[key]);
        /* In a formula, quotes enclose an event. */
        section->values[key] = key == KEY_FORMULA ? xstrdup(value) : unquoted(value);
        section->lines[key] = reader->line;
        return 0;
    }
    return fail(reader, reader->line, "unknown key '%s'; %s", name,
                section->is_screen ? "a screen has metrics and help"
                                   : "a metric has formula, title, format and help");
}

static int take_pair(void *context, const char *header, const char *name, const char *value)
{
    struct screens_reader *reader = context;
    bool is_new =
        reader->sections.count == 0 || vec_last(&reader->sections)->line != reader->header_line;

    /* A failure of ours ends the reading, so that inih reports only bad syntax before it. */
    if (!is_new || begin_section(reader, header) == 0)
        set_key(reader, name, value);
    return 1;
}

static int read_sections(struct screens_reader *reader)
{
    int bad_line = ini_parse_stream(read_line, reader, take_pair, reader);

    if (bad_line)
        return fail(reader, bad_line, "expected KEY = VALUE, [screen NAME] or [metric NAME]");
    return reader->has_failed ? -1 : 0;
}

static char *clean_value(const struct ini_section *section, enum key key, const char *otherwise)
{
    const char *value = section->values[key];

    return text_clean(value && *value ? value : otherwise);
}

static int add_metric(struct screens_reader *reader, const struct ini_section *section,
                      struct screens *screens)
{
    char *const *values = section->values;
    size_t format = 0;
    struct formula formula;
    struct error cause;

    while (values[KEY_FORMAT] && strcasecmp(values[KEY_FORMAT], format_names[format]) != 0)
        if (++format == LENGTH(format_names))
            return fail(reader, section->lines[KEY_FORMAT],
                        "unknown format '%s'; there are ratio, percent, count, time and bytes",
                        values[KEY_FORMAT]);
    if (values[KEY_TITLE] && strlen(values[KEY_TITLE]) > TITLE_LIMIT)
        return fail(reader, section->lines[KEY_TITLE], "a title may have at most %d bytes",
                    TITLE_LIMIT);
    if (!values[KEY_FORMULA])
        return fail(reader, section->line, "metric %s needs a line 'formula = ...'", section->name);
    if (formula_parse(&formula, values[KEY_FORMULA], &cause))
        return fail(reader, section->lines[KEY_FORMULA], "%.400s", cause.text);

    struct metric metric = {
        .name = xstrdup(section->name),
        .title = clean_value(section, KEY_TITLE, section->name),
        .help = clean_value(section, KEY_HELP, values[KEY_FORMULA]),
        .origin = xasprintf("%s:%d", reader->file_name, section->lines[KEY_FORMULA]),
        .format = (enum metric_format)format,
        .formula = formula,
    };

    screens_put_metric(screens, xmemdup(&metric, sizeof metric));
    return 0;
}

/* Metrics are looked for in `screens`, then in `earlier`. */
static int list_metrics(struct screens_reader *reader, const struct ini_section *section,
                        const struct screens *screens, const struct screens *earlier,
                        struct counter_screen *screen)
{
    int line = section->values[KEY_METRICS] ? section->lines[KEY_METRICS] : section->line;
    char *copy = xstrdup(section->values[KEY_METRICS]);

    for (char *rest = copy, *name; !reader->has_failed && (name = strsep(&rest, ", \t"));) {
        const struct metric *metric = screens_find_metric(screens, name);

        if (!metric)
            metric = screens_find_metric(earlier, name);
        if (metric)
            vec_push(&screen->metrics, metric);
        else if (*name)
            fail(reader, line, "no metric is named '%s'; add a section [metric %s]", name, name);
    }
    free(copy);
    if (reader->has_failed)
        return -1;
    if (screen->metrics.count == 0 || screen->metrics.count > SCREEN_METRIC_LIMIT)
        return fail(reader, line, "screen %s needs a line 'metrics = ...' with 1 to %d names",
                    section->name, SCREEN_METRIC_LIMIT);

    char events[REQUEST_TEXT_SIZE];

    if (counter_screen_events(screen, events) >= REQUEST_TEXT_SIZE)
        return fail(reader, line, "the names of a screen's events may take at most %d bytes",
                    REQUEST_TEXT_SIZE - 1);
    return 0;
}

/* Metrics go first, so that a screen may stand above those that it shows. */
static int add_sections(struct screens_reader *reader, struct screens *screens,
                        const struct screens *earlier)
{
    vec_each (section, &reader->sections)
        if (!section->is_screen && add_metric(reader, section, screens))
            return -1;
    vec_each (section, &reader->sections) {
        struct counter_screen screen = {0};

        if (!section->is_screen)
            continue;
        if (list_metrics(reader, section, screens, earlier, &screen)) {
            counter_screen_fini(&screen);
            return -1;
        }
        screen.name = xstrdup(section->name);
        screen.help = clean_value(section, KEY_HELP, "");
        screens_put(screens, screen);
    }
    return 0;
}

/* Text copied from a web page has no-break spaces. The caller frees the copy. */
static char *with_plain_spaces(const char *text, size_t size)
{
    char *copy = xmalloc(size + 1);
    size_t length = 0;

    for (size_t at = 0; at < size; at++) {
        bool is_no_break = at + 1 < size && memcmp(text + at, "\xc2\xa0", 2) == 0;

        copy[length++] = (char)(is_no_break ? ' ' : text[at]);
        at += is_no_break;
    }
    copy[length] = '\0';
    return copy;
}

int screens_add(struct screens *screens, const char *file_name, const char *text, size_t size,
                struct error *error)
{
    if (size > SCREEN_FILE_LIMIT)
        return error_set(error, "%s: a file of screens may have at most %d bytes", file_name,
                         SCREEN_FILE_LIMIT);
    if (memchr(text, '\0', size))
        return error_set(error, "%s: holds NUL bytes; save it as UTF-8 text", file_name);

    char *copy = with_plain_spaces(text, size);
    struct screens_reader reader = {
        .file_name = file_name, .rest = copy, .header_line = 1, .error = error};
    struct screens rehearsal = {0};
    int status = read_sections(&reader);

    /* On a copy first, so that a mistake leaves the set as it was. */
    if (status == 0)
        status = add_sections(&reader, &rehearsal, screens);
    if (status == 0)
        status = add_sections(&reader, screens, screens);
    screens_fini(&rehearsal);
    vec_each (section, &reader.sections)
        for (size_t key = 0; key < KEY_COUNT; key++)
            free(section->values[key]);
    vec_free(&reader.sections);
    free(copy);
    return status;
}
