#include "model/query/hot_lines.h"
#include "model/query/waits.h"
#include "ui/present/format.h"
#include "ui/widgets/change.h"
#include "ui/widgets/graphs.h"
#include "ui/widgets/outline.h"

#include <stdio.h>
#include <sys/param.h>

#define SHARE_WIDTH 7
#define INDENT_LIMIT 24
#define SHORTEST_NAME 28
#define ROOM_FOR_WAIT_WRAPPERS 100

static int bar_width(const struct outline *outline, const struct pen *pen)
{
    if (outline->old)
        return pen_room(pen) >= 110 ? 10 : 0;
    return pen_room(pen) >= 140 ? 16 : pen_room(pen) >= 90 ? 10 : 6;
}

void outline_draw_header(const struct outline *outline, struct pen pen, const char *title)
{
    int bar = bar_width(outline, &pen);

    pen_field(&pen, STYLE_TITLE, "SHARE", SHARE_WIDTH, ALIGN_RIGHT);
    pen_take(&pen, 1 + bar);
    if (outline->old) {
        pen_field(&pen, STYLE_TITLE, "ΔSHARE", SHARE_CHANGE_WIDTH, ALIGN_RIGHT);
        pen_field(&pen, STYLE_TITLE, "ΔCOST", COST_CHANGE_WIDTH + 1, ALIGN_RIGHT);
        pen_take(&pen, 1);
    }
    pen_printf(&pen, STYLE_TITLE, " %s", title);
}

static void draw_figures(const struct outline *outline, const struct outline_row *row,
                         struct pen *pen)
{
    double percent = row->sum.weight ? profile_percent(outline->profile, row->sum.weight) : 0;
    int bar = bar_width(outline, pen);

    pen_field(pen, STYLE_STRONG, format_percent(percent).text, SHARE_WIDTH - 1, ALIGN_RIGHT);
    pen_text(pen, STYLE_FAINT, "% ");
    draw_bar(pen, theme_heat(percent / 100), percent / 100, bar);
    if (outline->old) {
        struct change change =
            change_between(outline->old, row->old_sum, outline->profile, row->sum);
        struct pen share = pen_take(pen, SHARE_CHANGE_WIDTH);
        struct pen cost = pen_take(pen, COST_CHANGE_WIDTH + 1);

        draw_share_change(&share, share_change(change));
        draw_cost_change(&cost, cost_change(change), outline->profile->unit);
        pen_take(pen, 1);
    }
    pen_take(pen, 1);
}

/* `goes_on` holds, for each level of indent, whether more branches follow there. */
static void draw_guides(const struct outline_row *row, const bool *goes_on, struct pen *pen)
{
    int indent = MIN(row->indent, INDENT_LIMIT);

    for (int level = 1; level <= indent; level++) {
        if (level == indent && row->is_fork)
            pen_text(pen, STYLE_FRAME, row->is_last ? "└ " : "├ ");
        else
            pen_text(pen, STYLE_FRAME, goes_on[level] ? "│ " : "  ");
    }
    if (row->depth > 1 && !row->is_fork)
        pen_text(pen, STYLE_FAINT, row->kind == ROW_CALLER ? "‹ " : "› ");
}

/* A run of callees that is too long keeps its end, which is where the tree goes on. */
static size_t first_to_show(const struct outline *outline, const struct outline_row *row, int room,
                            int longest)
{
    for (size_t i = row->count; row->kind == ROW_CALLEE && i-- > 0;) {
        const struct function *function = outline_function(outline, row, i);

        room -= MIN(text_width(function->name), longest) + 3;
        if (is_interpreted(function))
            room -= text_width(function->library) + 3;
        if (room < 2 && i + 1 < row->count)
            return i + 1;
    }
    return 0;
}

/* Where room is short, a wait is followed at once by the function that asked for it. */
static size_t second_to_show(const struct outline *outline, const struct outline_row *row, int room)
{
    size_t second = 1;

    if (row->kind == ROW_CHAIN && room < ROOM_FOR_WAIT_WRAPPERS &&
        (outline_function(outline, row, 0)->kind == FILE_WAIT ||
         outline_function(outline, row, 0)->kind == FILE_IDLE_WAIT))
        while (second < row->count && is_wait_wrapper(outline_function(outline, row, second)))
            second++;
    return second < row->count ? second : 1;
}

static void draw_names(const struct outline *outline, const struct outline_row *row,
                       struct pen *pen, const char *search)
{
    int longest = MAX(pen_room(pen) / 3, SHORTEST_NAME);
    size_t first = first_to_show(outline, row, pen_room(pen), longest);
    size_t second = second_to_show(outline, row, pen_room(pen));
    const char *separator = row->kind == ROW_CALLEE ? " › " : " ‹ ";

    bool is_start_up = false; /* the C library's frames above main() */

    if (row->heading)
        pen_text(pen, STYLE_FAINT, row->heading);
    if (first)
        pen_put(pen, STYLE_FAINT, L'…');
    for (size_t i = first; i < row->count && pen_room(pen); i = MAX(i + 1, second)) {
        const struct function *function = outline_function(outline, row, i);
        bool is_main = i == (row->kind == ROW_CALLEE ? row->count - 1 : 0);
        struct style style = is_start_up && !is_main ? STYLE_FAINT : theme_function(function);

        is_start_up |= row->kind != ROW_CALLEE && strcmp(function->name, "main") == 0;

        if (i)
            pen_text(pen, STYLE_FAINT, i == second && i > 1 ? " ‹ … ‹ " : separator);
        style.attributes = is_main ? BOLD : 0;

        int width = MIN(text_width(function->name), is_main ? 2 * longest : longest);
        struct pen name = pen_take(pen, width);

        pen_text(&name, *search && strcasestr(function->name, search) ? STYLE_MATCH : style,
                 function->name);
        if (is_interpreted(function) && is_main && row->kind != ROW_CALLER)
            pen_printf(pen, STYLE_FAINT, " (%s)", hot_line_of(&outline->hot_lines, function).text);
        else if (is_interpreted(function) &&
                 (!i ||
                  function->library_key != outline_function(outline, row, i - 1)->library_key))
            pen_printf(pen, STYLE_FAINT, " (%s)", function->library);
    }
    if (row->is_closed)
        pen_text(pen, STYLE_ACCENT, " ▸");
}

void outline_draw(const struct outline *outline, struct canvas *canvas, struct rect area,
                  size_t top, const char *search)
{
    bool goes_on[INDENT_LIMIT + 1] = {0};

    for (size_t i = 0; i < outline->rows.count && i < top + (size_t)MAX(area.height, 0); i++) {
        const struct outline_row *row = &outline->rows.items[i];

        if (row->is_fork)
            goes_on[MIN(row->indent, INDENT_LIMIT)] = !row->is_last;
        if (i < top)
            continue;

        struct pen pen = pen_at(canvas, area, (int)(i - top));

        if (row->kind == ROW_HEADING) {
            pen_printf(&pen, STYLE_ACCENT, " %s", row->heading);
            continue;
        }
        pen_take_right(&pen, 1);
        draw_figures(outline, row, &pen);
        draw_guides(row, goes_on, &pen);
        draw_names(outline, row, &pen, search);
    }
}
