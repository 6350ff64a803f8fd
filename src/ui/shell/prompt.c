/* The lines that the user types: a search, a filter, an event and a file's name. */
#include "base/text.h"
#include "ui/output/sink.h"
#include "ui/shell/parts.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <wctype.h>

#define CONTROL(letter) ((letter)&0x1f)

struct prompt_kind {
    const char *label;
    const char *advice;
    void (*open)(struct ui *ui);
    void (*change)(struct ui *ui, const char *text); /* after each key, and with "" on Esc */
    void (*accept)(struct ui *ui, const struct prompt_choice *choice); /* picked, or as typed */
};

static void change_search(struct ui *ui, const char *text)
{
    snprintf(ui->search, sizeof ui->search, "%.127s", text);
    ui_offer(ui, &(struct key_input){.action = ACTION_MATCH});
}

static char *filter_of(struct ui *ui)
{
    return ui_view(ui)->filters_names ? ui->settings.name_filter : ui->common_focus.filter;
}

static void open_filter(struct ui *ui)
{
    snprintf(ui->prompt.text, sizeof ui->prompt.text, "%s", filter_of(ui));
}

static void change_filter(struct ui *ui, const char *text)
{
    snprintf(filter_of(ui), sizeof ui->common_focus.filter, "%.127s", text);
}

static void add_choice(struct prompt *prompt, const char *name, enum weighting weighting)
{
    vec_each (choice, &prompt->choices)
        if (strcmp(choice->name, name) == 0)
            return;
    vec_push(&prompt->choices, (struct prompt_choice){xstrdup(name), weighting});
}

/* While collecting, whatever is counted can be sampled; afterwards, only what was. */
static void open_events(struct ui *ui)
{
    static const char *const software[] = {"cpu-clock", "page-faults", "major-faults",
                                           "context-switches", "cpu-migrations"};
    const struct catalog *catalog = &ui->model.catalog;
    bool is_sampled[COUNTER_LIMIT + 1] = {0};

    span_each (interval, ui->scope.span)
        vec_each (sample, &interval->samples)
            is_sampled[sample->counter] = true;
    for (size_t id = 1; id < MIN(catalog->counters.count, LENGTH(is_sampled)); id++)
        if (is_sampled[id] || ui_is_live(ui))
            add_choice(&ui->prompt, catalog->counters.items[id].name, WEIGH_ON_CPU);
    for (size_t i = 0; i < LENGTH(software) && ui_is_live(ui); i++)
        add_choice(&ui->prompt, software[i], WEIGH_ON_CPU);
    if (scope_has_layer(&ui->scope, LAYER_BRANCH)) {
        add_choice(&ui->prompt, "[branch streams]", WEIGH_BRANCHES);
        add_choice(&ui->prompt, "[mispredicted branches]", WEIGH_MISPREDICTS);
    }
}

/* "" for the first. */
static void choose_event(struct ui *ui, const char *name)
{
    struct focus *common_focus = &ui->common_focus;

    if (ui_is_live(ui)) {
        snprintf(ui->sampled_event, sizeof ui->sampled_event, "%s", name);
    } else if (*name && !catalog_find_counter(&ui->model.catalog, name)) {
        ui_say(ui, "'%s' was not sampled, and collection is over.", name);
        return;
    } else {
        snprintf(common_focus->event, sizeof common_focus->event, "%.127s", name);
    }
    /* Python frames are polled by time, so they cannot show where an event falls. */
    common_focus->frames = *name ? FRAMES_NATIVE : ui->config->focus.frames;
    common_focus->weighting = WEIGH_ON_CPU;
}

static void accept_event(struct ui *ui, const struct prompt_choice *choice)
{
    if (choice->weighting == WEIGH_ON_CPU)
        choose_event(ui, choice->name);
    else
        ui->common_focus.weighting = choice->weighting;
}

static bool has_samples_of(const struct ui *ui, uint32_t counter)
{
    span_each (interval, ui->scope.span)
        vec_each (sample, &interval->samples)
            if (sample->counter == counter)
                return true;
    return false;
}

void ui_sample_column(struct ui *ui, const struct column *column)
{
    uint32_t id = column_counter(column);
    const char *name = id ? ui->model.catalog.counters.items[id].name : "";
    const char *chosen = ui_is_live(ui) ? ui->sampled_event : ui->common_focus.event;

    if (column->verdict || text_starts_with(name, "slots_")) {
        ui_say(ui, "Top-down slots cannot be sampled. s leads to the cache and branch columns.");
    } else if (!id) {
        ui_say(ui, "%s has no event to sample. Sort by a counter column with < >, then E.",
               column->title);
    } else if (strcmp(chosen, name) == 0) {
        choose_event(ui, "");
        ui_say(ui, "Stacks are weighed by the first event again.");
    } else if (!ui_is_live(ui) && !has_samples_of(ui, id)) {
        ui_say(ui, "%s was not sampled in this window, and collection is over.", name);
    } else {
        choose_event(ui, name);
        ui_say(ui, "Asked for samples of %s, to show its code; E again goes back.", name);
    }
}

static void open_write(struct ui *ui)
{
    struct short_text clock = format_clock(span_wall_end_ns(ui->scope.span));

    snprintf(ui->prompt.text, sizeof ui->prompt.text, "pmutop-%.2s%.2s%.2s", clock.text,
             clock.text + 3, clock.text + 6);
}

static void accept_write(struct ui *ui, const struct prompt_choice *choice)
{
    const char *name = choice->name;
    struct ui_config config = *ui->config;
    struct error error = {0};
    const char *home = text_starts_with(name, "~/") ? getenv("HOME") : NULL;
    char *path = xasprintf("%s%s%s", home ? home : "", name + (home != NULL),
                           strchr(basename(name), '.') ? "" : ".pmutop");

    config.screen = ui->settings.counters.screen->name;
    if (!*name || !ui->scope.span.count)
        ui_say(ui, "Nothing was written.");
    else if (save_scope(path, &ui->scope, &config, &error))
        ui_say(ui, "%s", error.text);
    else
        ui_say(ui, "Wrote %s of what is in focus to %s (format: %s)",
               format_time((double)span_duration_ns(ui->scope.span)).text, path,
               save_writer(path)->name);
    free(path);
}

static const struct prompt_kind kinds[] = {
    [ACTION_SEARCH] = {.label = "Search",
                       .advice = "↓ next  Enter keep  Esc clear",
                       .change = change_search},
    [ACTION_FILTER] = {.label = "Filter",
                       .advice = "Enter keep  Esc clear",
                       .open = open_filter,
                       .change = change_filter},
    [ACTION_EVENT] = {.label = "Sample",
                      .advice = "↑ ↓ pick, or type any event; empty for the first",
                      .open = open_events,
                      .accept = accept_event},
    [ACTION_WRITE] = {.label = "Write to",
                      .advice = SAVE_EXTENSIONS,
                      .open = open_write,
                      .accept = accept_write},
};

void prompt_open(struct ui *ui, enum action action)
{
    ui->prompt = (struct prompt){.kind = &kinds[action], .chosen = -1};
    if (kinds[action].open)
        kinds[action].open(ui);
}

void prompt_close(struct prompt *prompt)
{
    vec_each (choice, &prompt->choices)
        free(choice->name);
    vec_free(&prompt->choices);
    prompt->kind = NULL;
}

/* Of the choices that hold the text; NULL if there are not so many. */
static const struct prompt_choice *choice_at(const struct prompt *prompt, int index)
{
    vec_each (choice, &prompt->choices)
        if (strcasestr(choice->name, prompt->text) && index-- == 0)
            return choice;
    return NULL;
}

static void edit(struct prompt *prompt, int code)
{
    size_t length = strlen(prompt->text);
    size_t size = 0;

    if (code == CODE_BACKSPACE)
        while (length && (prompt->text[--length] & 0xc0) == 0x80)
            continue;
    else if (code == CONTROL('u'))
        length = 0;
    else if (code < CODE_UP && iswprint((wint_t)code) && length + MB_LEN_MAX < sizeof prompt->text)
        size = wcrtomb(prompt->text + length, code, &(mbstate_t){0});
    prompt->text[length + (size > MB_LEN_MAX ? 0 : size)] = '\0';
    prompt->chosen = -1;
}

static void move(struct ui *ui, int step)
{
    struct prompt *prompt = &ui->prompt;
    enum action actions[2][2] = {{ACTION_UP, ACTION_DOWN},
                                 {ACTION_PREVIOUS_MATCH, ACTION_NEXT_MATCH}};

    if (!prompt->choices.count)
        ui_offer(ui, &(struct key_input){
                         .action = actions[prompt->kind->change == change_search][step > 0]});
    else if (prompt->chosen + step == -1 || choice_at(prompt, prompt->chosen + step))
        prompt->chosen += step;
}

void prompt_press(struct ui *ui, int code)
{
    struct prompt *prompt = &ui->prompt;
    const struct prompt_kind *kind = prompt->kind;
    const struct prompt_choice *choice = choice_at(prompt, prompt->chosen);
    struct prompt_choice typed = {.name = prompt->text};

    if (code == CODE_UP || code == CODE_DOWN || code == CODE_F3 || code == '\t') {
        move(ui, code == CODE_UP ? -1 : 1);
    } else if (code == CODE_ENTER) {
        vec_each (listed, &prompt->choices)
            if (strcmp(listed->name, typed.name) == 0)
                typed = *listed;
        if (kind->accept)
            kind->accept(ui, choice ? choice : &typed);
        prompt_close(prompt);
    } else {
        edit(prompt, code == CODE_ESCAPE ? CONTROL('u') : code);
        if (kind->change)
            kind->change(ui, prompt->text);
        if (code == CODE_ESCAPE)
            prompt_close(prompt);
    }
}

static void draw_choices(struct ui *ui, struct rect above)
{
    const struct prompt *prompt = &ui->prompt;
    int count = 0;

    while (choice_at(prompt, count))
        count++;

    struct rect list = rect_take_bottom(&above, count);
    int top = MAX(prompt->chosen - list.height + 1, 0);

    for (int line = 0; line < list.height; line++) {
        struct style style = top + line == prompt->chosen ? STYLE_CURSOR : STYLE_PLAIN;
        struct pen pen = pen_at(&ui->canvas, list, line);

        pen_text(&pen, STYLE_KEY, " ┃ ");
        pen_field(&pen, style, choice_at(prompt, top + line)->name, 40, ALIGN_LEFT);
        pen_repeat(&pen, STYLE_PLAIN, ' ', pen_room(&pen));
    }
}

void prompt_draw(struct ui *ui, struct pen line, struct rect above)
{
    const struct prompt *prompt = &ui->prompt;
    int advice_width = text_width(prompt->kind->advice) + 1;

    pen_printf(&line, STYLE_KEY, " %s: ", prompt->kind->label);

    struct pen text = pen_take(&line, MIN(text_width(prompt->text), pen_room(&line) - 1));

    pen_text_tail(&text, STYLE_STRONG, prompt->text);
    pen_put(&line, (struct style){.attributes = REVERSE}, ' ');
    if (pen_room(&line) > advice_width) {
        line = pen_take_right(&line, advice_width);
        pen_text(&line, STYLE_FAINT, prompt->kind->advice);
    }
    draw_choices(ui, above);
}
