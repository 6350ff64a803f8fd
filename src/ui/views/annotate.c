/* The Annotation view: a function's source beside its instructions, with a cursor in each. */
#include "ui/format.h"
#include "ui/views/annotate_listing.h"
#include "ui/views/view.h"
#include "ui/widgets/cursor.h"
#include "ui/widgets/graphs.h"
#include "ui/widgets/page.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define SIDE_BY_SIDE_WIDTH 130
#define SHARE_WIDTH 5
#define BAR_WIDTH 5

/* A resting cursor leaves its row only for a clearly hotter one, so that it does not flicker. */
#define HOTTER 1.2

struct pane {
    const struct listing_rows *rows;
    struct cursor cursor;
};

struct annotate {
    uint64_t stamp;
    struct listing listing;
    double percent; /* of all in focus, in the function itself */

    struct pane source;
    struct pane code;
    bool is_in_code; /* the other pane follows */
    bool has_moved;
};

static uint64_t key_of(const void *rows, size_t index)
{
    return ((const struct listing_row *)rows)[index].key;
}

static bool row_matches(const void *rows, size_t index, const char *search)
{
    const struct listing_row *row = (const struct listing_row *)rows + index;
    const char *text = row->instruction ? row->instruction->text : row->line->text;

    return text && !row->is_heading && strcasestr(text, search);
}

static struct list list_of(const struct pane *pane)
{
    return (struct list){pane->rows->rows.items, pane->rows->rows.count, key_of, row_matches};
}

/* NULL if the pane is empty. */
static const struct listing_row *row_at_cursor(const struct pane *pane)
{
    size_t count = pane->rows->rows.count;

    return count ? &pane->rows->rows.items[MIN(pane->cursor.index, count - 1)] : NULL;
}

static struct pane *active_pane(struct annotate *view)
{
    bool is_in_code = view->is_in_code && view->listing.code.rows.count;

    return is_in_code || !view->listing.source.rows.count ? &view->code : &view->source;
}

/* Puts a row that is out of view, or nearly, in the middle. */
static void jump_to(struct pane *pane, const struct listing_row *row)
{
    struct list list = list_of(pane);
    size_t index = (size_t)(row - pane->rows->rows.items);
    size_t height = (size_t)MAX(pane->cursor.area.height, 1);

    if (index < pane->cursor.top + height / 5 || index + height / 5 >= pane->cursor.top + height)
        pane->cursor.top = index - MIN(index, height / 2);
    cursor_move_to(&pane->cursor, &list, index);
}

/* Of the rows with code, and of one source line unless that is NULL. NULL if there is none. */
static const struct listing_row *hottest(const struct pane *pane, const struct source_line *line)
{
    const struct listing_row *best = NULL;

    vec_each (row, &pane->rows->rows)
        if (row->has_code && (!line || row->line == line) &&
            (!best || row->weight[SIDE_NOW] > best->weight[SIDE_NOW]))
            best = row;
    return best;
}

static void rest_on(struct pane *pane, const struct listing_row *row, bool may_stay)
{
    if (row &&
        (!may_stay || !pane->cursor.follows ||
         (double)row->weight[SIDE_NOW] > HOTTER * (double)row_at_cursor(pane)->weight[SIDE_NOW]))
        jump_to(pane, row);
}

static void place(struct pane *pane, struct rect area)
{
    struct list list = list_of(pane);

    cursor_place(&pane->cursor, &list, area);
}

static void place_cursors(struct annotate *view, struct rect source, struct rect code)
{
    struct pane *active = active_pane(view);
    struct pane *other = active == &view->code ? &view->source : &view->code;

    place(&view->source, source);
    place(&view->code, code);
    if (!view->has_moved)
        rest_on(active, hottest(active, NULL), true);

    const struct listing_row *row = row_at_cursor(active);

    if (row && row->line && other->rows->rows.count)
        rest_on(other, hottest(other, row->line), row_at_cursor(other)->line == row->line);
    place(&view->source, source);
    place(&view->code, code);
}

static double share_of(const struct listing *listing, const struct listing_row *row, enum side side)
{
    return (double)row->weight[side] / (double)listing->weight[side];
}

/* Half of a function's time on one line is as hot as it gets. */
static struct style heat_of(const struct listing *listing, const struct listing_row *row)
{
    return theme_heat(row->weight[SIDE_NOW] ? 2 * share_of(listing, row, SIDE_NOW) : 0);
}

static void draw_shares(struct pen *pen, const struct listing *listing,
                        const struct listing_row *row)
{
    double share = row->weight[SIDE_NOW] ? share_of(listing, row, SIDE_NOW) : 0;
    struct style heat = heat_of(listing, row);

    if (listing->weight[SIDE_BASELINE]) {
        pen_field(pen, STYLE_FAINT,
                  row->weight[SIDE_BASELINE]
                      ? format_percent(100 * share_of(listing, row, SIDE_BASELINE)).text
                      : "",
                  SHARE_WIDTH, ALIGN_RIGHT);
        pen_put(pen, STYLE_FAINT, share > 0 || row->weight[SIDE_BASELINE] ? L'→' : ' ');
    }
    pen_field(pen, heat, share > 0 ? format_percent(100 * share).text : "", SHARE_WIDTH,
              ALIGN_RIGHT);
    pen_take(pen, 1);

    struct pen bar = pen_take(pen, BAR_WIDTH);

    draw_bar(&bar, heat, share, BAR_WIDTH);
}

static struct style text_style(const struct ui *ui, const struct listing *listing,
                               const struct listing_row *row, const char *text)
{
    if (*ui_search(ui) && ui_matches(ui, text))
        return STYLE_MATCH;
    if (row->weight[SIDE_NOW] && share_of(listing, row, SIDE_NOW) >= 0.05)
        return STYLE_STRONG;
    return row->has_code ? STYLE_PLAIN : STYLE_FAINT;
}

/* The note takes only room that the text leaves, or half of it where it `matters`. */
static void draw_noted(struct pen *pen, struct style style, const char *text, const char *note,
                       bool matters)
{
    int width = text_width(note) + 1;

    if (*note &&
        (text_width(text) + width <= pen_room(pen) || (matters && width <= pen_room(pen) / 3))) {
        struct pen right = pen_take_right(pen, width);

        pen_field(&right, STYLE_FAINT, note, width, ALIGN_RIGHT);
    }
    pen_text(pen, style, text);
}

static void draw_heading(struct pen *pen, const struct source_line *line)
{
    struct pen flag = pen_take_right(pen, line->is_stale ? 8 : 0);

    pen_text(&flag, STYLE_BAD, " changed");
    pen_text(pen, STYLE_FRAME, "── ");
    pen_text_tail(pen, STYLE_ACCENT, line->path);
    pen_put(pen, STYLE_FRAME, ' ');
    pen_repeat(pen, STYLE_FRAME, L'─', pen_room(pen));
}

static void draw_source_row(const struct ui *ui, struct pen *pen, const struct listing *listing,
                            const struct listing_row *row)
{
    const struct source_line *line = row->line;
    const char *text = line->text ? line->text : "";
    char note[LABEL_SIZE] = "";

    if (line->inlined && row->has_code)
        snprintf(note, sizeof note, "‹ %s", line->inlined);
    pen_field(pen, STYLE_FAINT, format_integer(line->number).text, 5, ALIGN_RIGHT);
    pen_take(pen, 2);
    draw_noted(pen, text_style(ui, listing, row, text), text, note, false);
}

static void draw_code_row(const struct ui *ui, struct pen *pen, const struct listing *listing,
                          const struct listing_row *row, const struct source_line *chosen)
{
    const char *text = row->instruction->text ? row->instruction->text : "";
    bool is_chosen = row->line && row->line == chosen;
    int digits = snprintf(NULL, 0, "%" PRIx64, vec_last(&listing->code.rows)->instruction->address);
    char note[LABEL_SIZE] = "";

    if (row->line && (row == listing->code.rows.items || row[-1].line != row->line))
        snprintf(note, sizeof note, "%s%s%s:%u", row->line->inlined ? row->line->inlined : "",
                 row->line->inlined ? " " : "", basename(row->line->path), row->line->number);
    pen_printf(pen, is_chosen ? STYLE_ACCENT : STYLE_FAINT, " %*" PRIx64 " %s ", digits,
               row->instruction->address, is_chosen ? "┃" : " ");
    draw_noted(pen, text_style(ui, listing, row, text), text, note, true);
}

static void draw_pane(const struct ui *ui, struct annotate *view, const struct pane *pane,
                      struct canvas *canvas)
{
    const struct listing_row *chosen = row_at_cursor(active_pane(view));
    struct rect area = pane->cursor.area;
    struct list list = list_of(pane);

    for (int y = 0; y < area.height && pane->cursor.top + (size_t)y < list.count; y++) {
        const struct listing_row *row = &pane->rows->rows.items[pane->cursor.top + (size_t)y];
        struct pen pen = pen_at(canvas, area, y);

        if (row->is_heading) {
            draw_heading(&pen, row->line);
            continue;
        }
        draw_shares(&pen, &view->listing, row);
        if (row->instruction) {
            draw_code_row(ui, &pen, &view->listing, row, chosen->line);
        } else {
            struct pen mark = pen;

            draw_source_row(ui, &pen, &view->listing, row);
            pen_take(&mark, 5);
            if (row->line == chosen->line && chosen->instruction)
                pen_put(&mark, STYLE_ACCENT, L'┃');
        }
    }
    if (pane != active_pane(view) || !chosen || area.height <= 0)
        return;
    cursor_draw(&pane->cursor, &list, canvas);

    /* A white bar would read as a hole on a light terminal. */
    struct style bar = {heat_of(&view->listing, chosen).color, STYLE_CURSOR.background, 0};
    int x = (SHARE_WIDTH + 1) * (view->listing.weight[SIDE_BASELINE] ? 2 : 1);
    int y = (int)(pane->cursor.index - pane->cursor.top);

    if (chosen->weight[SIDE_NOW] && x + BAR_WIDTH <= area.width)
        canvas_restyle(canvas, (struct rect){area.x + x, area.y + y, BAR_WIDTH, 1}, bar);
}

/* Why there is less to see than source and instructions with shares; NULL if there is not. */
static const char *shortfall(const struct ui *ui, const struct listing *listing)
{
    if (listing->function->kind == FILE_PYTHON)
        return "A Python function: these are the lines that were sampled. l shows native frames.";
    if (listing->answer && listing->answer->problem)
        return listing->answer->problem;
    if (!listing->answer && !ui_is_live(ui))
        return "The file holds no code: these are the offsets that were sampled.";
    if (!listing->can_be_read)
        return "Its bounds are unknown: these are the offsets that were sampled.";
    if (!listing->answer)
        return "Reading the code…";
    return listing->weight[SIDE_NOW] ? NULL
                                     : "No sample in this window fell in the function's own code.";
}

static void draw_warning(struct canvas *canvas, struct rect *area, struct style style,
                         const char *text)
{
    struct rect room = *area;

    room.x++;
    room.width -= 2;
    room.height = (area->height + 2) / 3;
    rect_take_top(area, MIN(draw_paragraph(canvas, room, 0, style, text), room.height));
}

static void draw_title(const struct ui *ui, const struct annotate *view, struct canvas *canvas,
                       struct rect *area)
{
    const struct listing *listing = &view->listing;
    struct pen pen = pen_at(canvas, rect_take_top(area, 1), 0);
    char *share =
        xasprintf("  %s%% of all is in its own code ", format_percent(view->percent).text);
    struct pen right = pen_take_right(&pen, pen_room(&pen) > 60 ? text_width(share) : 0);

    pen_text(&right, STYLE_FAINT, share);
    pen_printf(&pen, STYLE_STRONG, " %s", listing->function->name);
    pen_printf(&pen, STYLE_FAINT, "  %s", listing->function->library);
    free(share);
    if (shortfall(ui, listing))
        draw_warning(canvas, area, STYLE_WARNING, shortfall(ui, listing));
    if (listing->stale_path) {
        char *text = xasprintf("%s is newer than the binary, so its lines may not match the code.",
                               basename(listing->stale_path));

        draw_warning(canvas, area, STYLE_BAD, text);
        free(text);
    }
}

static void draw_details(struct annotate *view, struct pen pen)
{
    const struct listing_row *row = row_at_cursor(active_pane(view));

    if (!row || row->is_heading)
        return;
    pen_take(&pen, 1);
    if (row->line)
        pen_printf(&pen, STYLE_STRONG, "%s:%u  ", basename(row->line->path), row->line->number);
    if (view->listing.weight[SIDE_NOW]) {
        double share = share_of(&view->listing, row, SIDE_NOW);

        pen_printf(&pen, STYLE_PLAIN, "%s%% of the function, %s%% of all  ",
                   format_percent(100 * share).text, format_percent(view->percent * share).text);
    }
    if (row->line && row->line->inlined) {
        pen_text(&pen, STYLE_FAINT, "inlined from ");
        pen_text(&pen, STYLE_ACCENT, row->line->inlined);
    }
}

static void refresh(struct ui *ui, struct annotate *view)
{
    if (view->stamp == ui_stamp(ui))
        return;

    /* First, as it may add to the catalog, which the listing points into. */
    const struct profile *profile = ui_profile(ui);
    const struct scope *baseline = ui_baseline_scope(ui);
    bool had_answer = view->listing.answer != NULL;

    view->stamp = ui_stamp(ui);
    listing_fini(&view->listing);
    listing_query(&view->listing, ui_scope(ui), baseline, ui_function_key(ui));
    view->percent = profile_percent(profile, view->listing.weight[SIDE_NOW]);
    view->source.rows = &view->listing.source;
    view->code.rows = &view->listing.code;
    if (!had_answer && view->listing.answer) {
        view->source.cursor = view->code.cursor = (struct cursor){0};
        view->has_moved = false;
    }
}

/* Splits the area between the panes that have rows, and titles the second. */
static void split(const struct listing *listing, struct canvas *canvas, struct rect *source,
                  struct rect *code)
{
    *code = *source;
    if (!listing->code.rows.count || !listing->source.rows.count)
        return;
    if (source->width >= SIDE_BY_SIDE_WIDTH) {
        source->width = source->width * 11 / 20;
        code->x += source->width + 2;
        code->width -= source->width + 2;
    } else {
        *code = rect_take_bottom(
            source, MAX(source->height * 2 / 5, source->height - (int)listing->source.rows.count));
    }

    struct pen pen = pen_at(canvas, rect_take_top(code, 1), 0);

    pen_text(&pen, STYLE_FRAME, "── ");
    pen_text(&pen, STYLE_ACCENT, listing->sampled ? "Offsets " : "Instructions ");
    pen_repeat(&pen, STYLE_FRAME, L'─', pen_room(&pen));
}

static void draw(struct ui *ui, void *state, struct canvas *canvas, struct rect area)
{
    struct annotate *view = state;
    struct rect code;

    refresh(ui, view);
    draw_title(ui, view, canvas, &area);

    struct rect details = rect_take_bottom(&area, area.height > 4);
    struct pen rule = pen_at(canvas, rect_take_bottom(&area, area.height > 14), 0);

    split(&view->listing, canvas, &area, &code);
    place_cursors(view, area, code);
    draw_pane(ui, view, &view->source, canvas);
    draw_pane(ui, view, &view->code, canvas);
    pen_repeat(&rule, STYLE_FRAME, L'─', pen_room(&rule));
    draw_details(view, pen_at(canvas, details, 0));
}

/* The order of heat: by weight, and then by place. */
static int heat_order(const struct listing_row *a, const struct listing_row *b)
{
    int order = COMPARE(b->weight[SIDE_NOW], a->weight[SIDE_NOW]);

    return order ? order : COMPARE(a, b);
}

static void step_by_heat(struct pane *pane, int direction)
{
    const struct listing_row *from = row_at_cursor(pane);
    const struct listing_row *next = NULL;

    vec_each (row, &pane->rows->rows)
        if (row->weight[SIDE_NOW] && heat_order(row, from) == direction &&
            (!next || heat_order(next, row) == direction))
            next = row;
    if (next)
        jump_to(pane, next);
}

static bool handle(struct ui *ui, void *state, const struct input *input)
{
    struct annotate *view = state;
    enum request request = input->request;

    if (request == REQUEST_HOME) {
        view->has_moved = false;
        active_pane(view)->cursor.follows = false;
        return true;
    }
    if (request == REQUEST_LEFT || request == REQUEST_RIGHT || request == REQUEST_ENTER) {
        view->is_in_code = request == REQUEST_ENTER ? !view->is_in_code : request == REQUEST_RIGHT;
        view->has_moved = true;
        return true;
    }
    if (request == REQUEST_CLICK || request == REQUEST_WHEEL_UP || request == REQUEST_WHEEL_DOWN)
        view->is_in_code = rect_has(view->code.cursor.area, input->x, input->y);

    struct pane *pane = active_pane(view);
    struct list list = list_of(pane);

    if (!*ui_search(ui) && (request == REQUEST_NEXT_MATCH || request == REQUEST_PREVIOUS_MATCH))
        step_by_heat(pane, request == REQUEST_NEXT_MATCH ? 1 : -1);
    else if (!cursor_handle(&pane->cursor, &list, input, ui_search(ui)))
        return request == REQUEST_ANNOTATE;
    view->has_moved = true;
    return true;
}

static void select_function(struct ui *ui, void *state, struct selection *selection)
{
    (void)state;
    selection->function_key = ui_function_key(ui);
}

static void wish(struct ui *ui, void *state, struct wishes *wishes)
{
    struct annotate *view = state;
    const struct catalog_frame *place = &view->listing.place;

    refresh(ui, view);
    if (view->listing.can_be_read) {
        wishes->annotate_file_key = ui_scope(ui)->model->catalog.files.items[place->file].file.key;
        wishes->annotate_start = place->start;
        wishes->annotate_size = place->size;
    }
}

static void explain(struct ui *ui, void *state, struct page *page)
{
    (void)ui;
    (void)state;
    page_entry(page, "share",
               "of the samples in the function's own code; with a baseline, then → now. A sample "
               "often lands one instruction after the one that took the time");
    page_entry(page, "┃", "the instructions of the line under the cursor, or the reverse");
    page_entry(page, "‹ name", "the line was inlined from that function");
    page_entry(page, "Left Right", "move between source and instructions");
    page_entry(page, "n p Home", "without a search: the next hottest, the one before, the hottest");
}

static void fini(void *state)
{
    listing_fini(&((struct annotate *)state)->listing);
}

const struct view annotate_view = {
    .title = "Annotation",
    .hints = "n p hotspots|Enter source/code|/ search|b baseline",
    .state_size = sizeof(struct annotate),
    .draw = draw,
    .handle = handle,
    .select = select_function,
    .wish = wish,
    .explain = explain,
    .fini = fini,
};
