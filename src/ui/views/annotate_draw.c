/* The annotation's picture: rows of source and of instructions, and the lines around them. */
#include "ui/present/format.h"
#include "ui/views/annotate.h"
#include "ui/widgets/graphs.h"
#include "ui/widgets/page.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define SIDE_BY_SIDE_WIDTH 130
#define SHARE_WIDTH 5
#define BAR_WIDTH 5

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

void annotate_draw_pane(const struct ui *ui, struct annotate *view, const struct listing_pane *pane,
                        struct canvas *canvas)
{
    const struct listing_row *chosen = listing_pane_row(annotate_active_pane(view));
    struct rect area = pane->cursor.area;
    struct list list = listing_pane_list(pane);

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
    if (pane != annotate_active_pane(view) || !chosen || area.height <= 0)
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
    if (is_interpreted(listing->function))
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
    struct rect room = rect_padded(*area);

    room.height = (area->height + 2) / 3;
    rect_take_top(area, MIN(draw_paragraph(canvas, room, 0, style, text), room.height));
}

void annotate_draw_title(const struct ui *ui, const struct annotate *view, struct canvas *canvas,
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

void annotate_draw_details(struct annotate *view, struct pen pen)
{
    const struct listing_row *row = listing_pane_row(annotate_active_pane(view));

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

void annotate_split(const struct listing *listing, struct canvas *canvas, struct rect *source,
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
