/* Lays out one frame: the border, the tabs and the breadcrumb, and the parts between them. */
#include "ui/shell/parts.h"

#include <stdio.h>
#include <sys/param.h>

#define CRUMB_WIDTH 32
#define PANE_FROM_HEIGHT 10

/* Draws a line of the border, and gives a pen for what is written on it. */
static struct pen draw_rule(struct canvas *canvas, struct rect line, const wchar_t ends[2])
{
    struct pen pen = pen_at(canvas, line, 0);
    struct pen text = pen;

    pen_put(&pen, STYLE_FRAME, ends[0]);
    pen_repeat(&pen, STYLE_FRAME, L'─', line.width - 2);
    pen_put(&pen, STYLE_FRAME, ends[1]);
    pen_take(&text, 2);
    pen_take_right(&text, 2);
    return text;
}

/* Draws the border's sides, and gives what lies between them. */
static struct rect inside(struct canvas *canvas, struct rect area)
{
    for (int line = 0; line < area.height; line++) {
        struct pen left = pen_at(canvas, area, line);
        struct pen right = pen_take_right(&left, 1);

        pen_repeat(&left, STYLE_FRAME, L'│', 1);
        pen_repeat(&right, STYLE_FRAME, L'│', 1);
    }
    return rect_padded(area);
}

static void draw_tabs(struct ui *ui, struct pen *pen)
{
    bool has_room = pen_room(pen) >= 66;

    for (int id = 0; id < VIEW_ANNOTATE; id++) {
        bool is_shown = id == (int)ui_level(ui)->view;
        struct style shown = {STYLE_CURSOR.color, STYLE_CURSOR.background, BOLD};
        int from_x = pen->x;

        pen_printf(pen, is_shown ? shown : STYLE_KEY, " %d ", id + 1);
        if (is_shown || has_room)
            pen_printf(pen, is_shown ? shown : STYLE_PLAIN, "%s ", views[id]->title);
        ui_add_hotspot(ui, pen, from_x, '1' + id);
    }
}

/* The caller frees it. */
static char *breadcrumb(const struct ui *ui)
{
    const char *notes[][2] = {
        {"threads with", ui->common_focus.filter},
        {"functions with", ui_view(ui)->filters_names ? ui->settings.name_filter : ""},
        {"search for", ui->search},
    };
    char *text;
    size_t length;
    FILE *out = must(open_memstream(&text, &length));

    fputs(ui->levels.items[0].label, out);
    for (size_t i = 1; i < ui->levels.count; i++) {
        const char *label = ui->levels.items[i].label;
        size_t size = text_fit(label, CRUMB_WIDTH);

        fprintf(out, " › %.*s%s", (int)size, label, label[size] ? "…" : "");
    }
    for (size_t i = 0; i < LENGTH(notes); i++)
        if (*notes[i][1])
            fprintf(out, " · %s '%s'", notes[i][0], notes[i][1]);
    fclose(out);
    return must(text);
}

/* Beside the tabs if it fits there, or else on a line of its own. */
static void draw_breadcrumb(struct ui *ui, struct pen rule, struct rect *rest)
{
    char *text = breadcrumb(ui);
    int width = text_width(text) + 2;
    struct pen pen = pen_take_right(&rule, width);

    if (pen_room(&pen) < width && strcmp(text, ui->levels.items[0].label) != 0)
        pen = pen_at(&ui->canvas, inside(&ui->canvas, rect_take_top(rest, rest->height > 3)), 0);

    int from_x = pen.x;

    pen_put(&pen, STYLE_PLAIN, ' ');
    pen_text_tail(&pen, STYLE_STRONG, text);
    pen_put(&pen, STYLE_PLAIN, ' ');
    ui_add_hotspot(ui, &pen, from_x, CODE_ESCAPE);
    free(text);
}

/* Takes up to `most` lines off the bottom. */
static void draw_remark(struct ui *ui, struct rect *rest, struct style style, const char *text,
                        int most)
{
    struct rect nowhere = {.width = rest->width - 4};

    if (!text || !*text || rest->height < 3)
        return;

    int needed = draw_paragraph(&ui->canvas, nowhere, 0, style, text);
    int lines = MIN(needed, MIN(most, rest->height / 3));
    struct rect area = rect_padded(inside(&ui->canvas, rect_take_bottom(rest, lines)));
    struct pen last = pen_at(&ui->canvas, area, lines - 1);

    draw_paragraph(&ui->canvas, area, 0, style, text);
    if (needed > lines) {
        last = pen_take_right(&last, 6);
        pen_text(&last, STYLE_FAINT, " … (i)");
    }
}

static void draw_view(struct ui *ui, struct rect area)
{
    struct canvas *canvas = &ui->canvas;
    const struct view *view = ui_view(ui);
    bool lacks_stacks = ui_lacks_stacks(ui);
    bool has_pane = view->has_pane && !lacks_stacks && area.height >= PANE_FROM_HEIGHT;
    struct rect pane = rect_take_bottom(&area, has_pane ? MIN(area.height * 4 / 9, 21) : 0);

    ui->view_area = inside(canvas, area);
    if (lacks_stacks)
        draw_no_stacks(ui, ui->view_area);
    else
        view->draw(ui, ui_view_state(ui), canvas, ui->view_area);
    if (has_pane) {
        int spare = view->lines ? MAX(area.height - view->lines(ui_view_state(ui)), 0) : 0;

        ui->view_area.height -= spare;
        pane.y -= spare;
        pane.height += spare;

        struct pen title = draw_rule(canvas, rect_take_top(&pane, 1), L"├┤");

        draw_remark(ui, &pane, STYLE_BAD, pane_stall(ui), 1);
        pane_draw(ui, title, inside(canvas, pane));
    }
}

/* Covers a view that has been drawn, as a page is about the view's columns or its selection. */
static void draw_reader(struct ui *ui, struct rect area)
{
    struct page_reader *reader = &ui->reader;
    struct canvas *canvas = &ui->canvas;
    struct pen title = draw_rule(canvas, rect_take_top(&area, 1), L"├┤");
    struct page page = {0};

    for (int line = 0; line < area.height; line++) {
        struct pen pen = pen_at(canvas, area, line);

        pen_repeat(&pen, STYLE_PLAIN, ' ', area.width);
    }
    area = rect_padded(inside(canvas, area));
    reader->write(ui, &page);

    int lines = page_draw(&page, canvas, (struct rect){.width = area.width}, 0);

    reader->height = MAX(area.height, 1);
    reader->top = MAX(MIN(reader->top, lines - area.height), 0);
    page_draw(&page, canvas, area, reader->top);
    pen_printf(&title, STYLE_TITLE, " %s ", reader->title);
    if (lines > area.height)
        pen_printf(&title, STYLE_FAINT, "%d-%d of %d lines ", reader->top + 1,
                   reader->top + area.height, lines);
    ui->hotspots.count = 0;
    page_fini(&page);
}

void ui_draw(struct ui *ui)
{
    struct canvas *canvas = &ui->canvas;
    struct rect rest = {0, 0, canvas->width, canvas->height};
    struct pen keys = pen_at(canvas, rect_take_bottom(&rest, rest.height > 3), 0);
    struct style style = STYLE_PLAIN;

    ui->owes_frame = false;
    ui_settle(ui);
    canvas_clear(canvas);
    ui->hotspots.count = 0;
    draw_trust(ui, draw_rule(canvas, rect_take_bottom(&rest, rest.height > 6), L"╰╯"));
    draw_title(ui, draw_rule(canvas, rect_take_top(&rest, rest.height > 7), L"╭╮"));
    overview_draw(
        ui, rect_padded(inside(canvas, rect_take_top(&rest, overview_height(ui, rest.width - 4)))));

    struct rect body = rest;
    struct pen rule = draw_rule(canvas, rect_take_top(&rest, rest.height > 2), L"├┤");
    const char *notice = current_notice(ui, &style);
    bool is_long_message = text_width(ui->message) >= canvas->width;

    draw_tabs(ui, &rule);
    draw_breadcrumb(ui, rule, &rest);
    if (is_long_message)
        draw_remark(ui, &rest, STYLE_WARNING, ui->message, 5);
    else
        draw_remark(ui, &rest, style, notice, ui->model.failure ? 4 : 1 + (canvas->height > 30));
    draw_view(ui, rest);
    if (ui->reader.write) {
        draw_reader(ui, body);
        draw_hints(ui, keys);
    } else if (ui->prompt.kind) {
        rect_take_top(&body, 1);
        prompt_draw(ui, keys, rect_padded(body));
    } else if (ui->message[0] && !is_long_message) {
        pen_printf(&keys, STYLE_WARNING, " %s", ui->message);
    } else {
        draw_hints(ui, keys);
    }
    ui->drawn_version = ui->model.version;
    send_request(ui);
}
