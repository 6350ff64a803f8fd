#include "support/display.h"

#include "base/text.h"
#include "support/test.h"

static void keep_request(struct feed *feed, const struct collect_request *request)
{
    ((struct display *)feed)->request = *request;
}

struct display *display_new(int cpu_count)
{
    struct display *display = xcalloc(1, sizeof *display);
    struct error error;

    screens_init(&display->screens);
    story_init(&display->story, cpu_count);
    display->feed = (struct feed){.fd = -1, .is_live = true, .request = keep_request};
    display->config =
        (struct ui_config){.screens = &display->screens, .focus.frames = FRAMES_BY_PROCESS};
    require(ui_init(&display->ui, &display->config, &display->feed, &error) == 0, "%s", error.text);
    canvas_init(&display->ui.canvas, false, true);
    display_resize(display, 80, 24);
    return display;
}

void display_free(struct display *display)
{
    ui_fini(&display->ui);
    story_fini(&display->story);
    screens_fini(&display->screens);
    free(display->text);
    free(display->line);
    free(display);
}

int display_set_up(void **state)
{
    *state = display_new(4);
    return 0;
}

int display_tear_down(void **state)
{
    display_free(*state);
    return 0;
}

void display_tell(struct display *display)
{
    story_tell(&display->story, &display->ui.model);
}

void display_resize(struct display *display, int width, int height)
{
    canvas_resize(&display->ui.canvas, width, height);
    ui_draw(&display->ui);
}

static int next_key(const char **keys)
{
    static const struct {
        const char *name;
        int code;
    } named[] = {
        {"<Up>", CODE_UP},       {"<Down>", CODE_DOWN},    {"<Left>", CODE_LEFT},
        {"<Right>", CODE_RIGHT}, {"<PgUp>", CODE_PAGE_UP}, {"<PgDn>", CODE_PAGE_DOWN},
        {"<Home>", CODE_HOME},   {"<End>", CODE_END},      {"<Enter>", CODE_ENTER},
        {"<Esc>", CODE_ESCAPE},  {"<Tab>", '\t'},          {"<BS>", CODE_BACKSPACE},
    };

    for (size_t i = 0; i < LENGTH(named); i++) {
        if (text_starts_with(*keys, named[i].name)) {
            *keys += strlen(named[i].name);
            return named[i].code;
        }
    }
    return (unsigned char)*(*keys)++;
}

/* One line for each row, without trailing blanks. The caller frees it. */
static char *canvas_text(const struct canvas *canvas)
{
    char *text = xmalloc((size_t)canvas->height * ((size_t)canvas->width * MB_CUR_MAX + 1) + 1);
    char *out = text;

    for (int y = 0; y < canvas->height; y++) {
        for (int x = 0; x < canvas->width; x++) {
            wchar_t character = canvas->cells[y * canvas->width + x].character;

            if (character)
                out += wcrtomb(out, character, &(mbstate_t){0});
        }
        while (out > text && out[-1] == ' ')
            out--;
        *out++ = '\n';
    }
    *out = '\0';
    return text;
}

const char *display_press(struct display *display, const char *keys)
{
    if (!*keys)
        ui_draw(&display->ui);
    while (*keys)
        ui_press(&display->ui, next_key(&keys), 0, 0);
    free(display->text);
    return display->text = canvas_text(&display->ui.canvas);
}

static const char *keep_line(struct display *display, int y)
{
    const char *start = display->text;

    for (; y > 0; y--)
        start = strchrnul(start, '\n') + 1;
    free(display->line);
    return display->line = must(strndup(start, strcspn(start, "\n")));
}

static int line_with(struct display *display, const char *part)
{
    const char *text = display_press(display, "");
    const char *found = strstr(text, part);
    int y = 0;

    require(found, "no '%s' in:\n%s", part, text);
    for (; text < found; text++)
        y += *text == '\n';
    return y;
}

const char *display_line(struct display *display, const char *part)
{
    return keep_line(display, line_with(display, part));
}

const char *display_click(struct display *display, int code, const char *text)
{
    int y = line_with(display, text);
    const char *line = keep_line(display, y);

    ui_press(&display->ui, code, text_width(line) - text_width(strstr(line, text)), y);
    return display_press(display, "");
}

const char *display_cursor_line(struct display *display)
{
    const struct canvas *canvas = &display->ui.canvas;

    display_press(display, "");
    for (int y = 0; y < canvas->height; y++)
        if (canvas->cells[y * canvas->width + 1].style.background == STYLE_CURSOR.background)
            return keep_line(display, y);
    require(false, "no cursor in:\n%s", display->text);
    return NULL;
}
