#include "ui/views/thread_table.h"

#include "base/vec.h"

#include <sys/param.h>

#define GAP_WIDTH 2 /* " …" */

enum worth {
    WORTH_NOTHING,
    WORTH_OPERAND,
    WORTH_FILE,
};

struct word {
    const char *text;
    enum worth worth;
};

/* Options, output files and repeats do not tell one run of a program from another. */
static enum worth worth_of(const struct word *earlier, size_t count, const char *text)
{
    const char *name = basename(text);

    if (*text == '-' || !*name || strcmp(earlier[count - 1].text, "-o") == 0)
        return WORTH_NOTHING;
    for (size_t i = 1; i < count; i++)
        if (strcmp(earlier[i].text, name) == 0)
            return WORTH_NOTHING;
    return strchr(name, '.') && strlen(text) > 2 ? WORTH_FILE : WORTH_OPERAND;
}

static void draw_operands(struct pen *pen, struct style style, char *text)
{
    VEC(struct word) words = {0};
    size_t most = (size_t)pen_room(pen) * 16; /* a linker may have thousands */
    enum worth best = WORTH_OPERAND;
    bool skips = false;

    for (char *word; words.count <= most && (word = strsep(&text, " "));) {
        enum worth worth = words.count ? worth_of(words.items, words.count, word) : WORTH_NOTHING;

        vec_push(&words,
                 (struct word){*word != '-' && *basename(word) ? basename(word) : word, worth});
        best = MAX(best, worth);
    }
    pen_text(pen, style, words.items[0].text);
    for (size_t i = 1; i < words.count; i++) {
        bool is_shown = words.items[i].worth == best;

        if (is_shown)
            pen_printf(pen, style, " %s", words.items[i].text);
        else if (!skips)
            pen_text(pen, STYLE_FAINT, " …");
        skips = !is_shown;
    }
    vec_free(&words);
}

/* A title that a server gave itself, as "postgres: ann shop UPDATE waiting", ends in its state. */
static void draw_state(struct pen *pen, struct style style, const char *text, const char *rest)
{
    const char *end = rest;

    pen_printf(pen, style, "%.*s", (int)(rest - text), text);
    while (strchr(end + 1, ' ') && text_width(end) + GAP_WIDTH > pen_room(pen))
        end = strchr(end + 1, ' ');
    if (end != rest)
        pen_text(pen, STYLE_FAINT, " …");
    pen_text(pen, style, end);
}

void draw_command_line(struct pen *pen, struct style style, const char *text)
{
    char *copy = xstrdup(text);
    size_t size = strlen(copy);

    /* A title is padded to the length of the arguments that it replaced. */
    while (size && copy[size - 1] == ' ')
        copy[--size] = '\0';

    const char *rest = strchr(copy, ' ');

    if (text_width(copy) <= pen_room(pen))
        pen_text(pen, style, copy);
    else if (rest && rest > copy && rest[-1] == ':')
        draw_state(pen, style, copy, rest);
    else
        draw_operands(pen, style, copy);
    free(copy);
}
