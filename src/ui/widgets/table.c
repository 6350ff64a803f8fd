#include "ui/widgets/table.h"

#include "base/hash.h"
#include "ui/widgets/graphs.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#define SPARE_FOR_WIDE_GAPS 24

static uint64_t row_key(const void *context, size_t index)
{
    const struct table_widget *table = context;

    return table->key(rows_at(table->rows, index));
}

static bool row_matches(const void *context, size_t index, const char *search)
{
    const struct table_widget *table = context;
    const void *row = rows_at(table->rows, index);
    struct table_context cells = table->context;
    bool matches = false;

    cells.scratch = NULL;
    vec_each (column, &table->columns.list) {
        const char *text = column->key && !column->format && !matches
                               ? column->value(column, &cells, row).text
                               : NULL;

        matches |= text && strcasestr(text, search);
    }
    matches = matches || (table->matches && table->matches(&cells, row, search));
    table_context_fini(&cells);
    return matches;
}

static struct list list_of(const struct table_widget *table)
{
    return (struct list){table, table->rows.count, row_key, row_matches};
}

void table_load(struct table_widget *table, const char *usual)
{
    table->most_rows = MAX(table->most_rows, table->rows.count);
    table->slots.count = 0;
    vec_each (column, &table->columns.list)
        vec_push(
            &table->slots,
            (struct table_slot){.is_empty = column->rank && column->value &&
                                            column_is_empty(column, &table->context, table->rows)});
    table->sort = columns_find(&table->columns, table->chosen);
    if (!table->sort)
        table->sort = columns_find(&table->columns, usual);
    column_sort(table->sort, &table->context, table->rows, table->is_inverted);
}

void table_choose_sort(struct table_widget *table, const char *key)
{
    snprintf(table->chosen, sizeof table->chosen, "%s", key);
    table->is_inverted = false;
    table->stamp = 0;
}

/* Gives room to columns in order of rank, and returns what is left. Each has a gap before it. */
static int choose_columns(struct table_widget *table, int room)
{
    vec_each (slot, &table->slots)
        slot->width = 0;
    for (int rank = 0; rank < RANK_HIDDEN; rank++) {
        for (size_t i = 0; i < table->slots.count; i++) {
            const struct column *column = &table->columns.list.items[i];
            bool is_sort = column == table->sort;

            if ((is_sort ? 0 : column->rank) != rank ||
                (table->slots.items[i].is_empty && !is_sort))
                continue;
            if (rank == 0 || column->width < room) {
                table->slots.items[i].width = column->width;
                room -= column->width + 1;
            }
        }
    }
    return room;
}

static void place_columns(struct table_widget *table, struct rect area)
{
    int room = choose_columns(table, area.width - 1);
    int shown = 0;

    vec_each (slot, &table->slots)
        shown += slot->width > 0;

    int gap = room >= shown + SPARE_FOR_WIDE_GAPS ? 2 : 1;

    room -= (gap - 1) * shown;
    for (int before = 0; room > 0 && room != before;) {
        before = room;
        for (size_t i = 0; i < table->slots.count && room > 0; i++) {
            struct table_slot *slot = &table->slots.items[i];

            if (slot->width && slot->width < table->columns.list.items[i].full_width) {
                slot->width++;
                room--;
            }
        }
    }
    vec_each (slot, &table->slots) {
        slot->x = area.x + 1;
        area.x += slot->width ? slot->width + gap : 0;
    }
}

static struct pen pen_for(struct canvas *canvas, struct rect area, int line,
                          const struct table_slot *slot)
{
    struct pen pen = pen_at(canvas, area, line);

    pen_take(&pen, slot->x - area.x);
    return pen_take(&pen, slot->width);
}

static void draw_header(struct table_widget *table, struct canvas *canvas)
{
    for (size_t i = 0; i < table->slots.count; i++) {
        const struct column *column = &table->columns.list.items[i];
        struct table_slot slot = table->slots.items[i];
        struct pen pen = pen_for(canvas, table->header, 0, &slot);
        bool ascends = (column->ascends || !column->format) != table->is_inverted;

        pen_field(&pen, column == table->sort ? STYLE_KEY : STYLE_TITLE, column->title, slot.width,
                  column->format ? ALIGN_RIGHT : ALIGN_LEFT);
        if (column == table->sort) {
            int title = text_width(column->title);

            slot.x += column->format ? slot.width - title - 1 : title;
            pen = pen_for(canvas, table->header, 0, &slot);
            pen_put(&pen, STYLE_KEY, ascends ? L'▲' : L'▼');
        }
    }
}

static void draw_cell(struct table_widget *table, const struct column *column, const void *row,
                      struct pen *pen)
{
    if (column->draw) {
        column->draw(column, &table->context, row, pen);
        return;
    }

    struct figure figure = column->value(column, &table->context, row);

    if (column->format) {
        struct style style = column == table->sort ? STYLE_STRONG : STYLE_PLAIN;

        pen_field(pen, isnan(figure.number) || figure.number == 0 ? STYLE_FAINT : style,
                  column_format(column, figure).text, pen_room(pen), ALIGN_RIGHT);
    } else if (column->verdict) {
        pen_text(pen, figure.text ? STYLE_PLAIN : STYLE_FAINT, column_format(column, figure).text);
    } else if (figure.text) {
        pen_text(pen, column->rank > RANK_COMMON ? STYLE_FAINT : STYLE_PLAIN, figure.text);
    }
}

static size_t rows_in_view(const struct table_widget *table)
{
    return MIN(table->rows.count - table->cursor.top, (size_t)MAX(table->cursor.area.height, 0));
}

static void load_series(struct table_widget *table, size_t width)
{
    size_t count = rows_in_view(table);
    uint64_t *keys = xcalloc(count, sizeof *keys);

    for (size_t i = 0; i < count; i++)
        keys[i] = row_key(table, table->cursor.top + i);

    uint64_t stamp = hash_pair(table->stamp + width, hash_bytes(keys, count * sizeof *keys));

    if (stamp != table->series_stamp) {
        vec_resize(&table->values, count * width);
        table->points = table->series(&table->context, keys, count, width, table->values.items);
        table->series_stamp = stamp;
    }
    free(keys);
}

static void draw_history(const struct column *column, struct table_context *context,
                         const void *row, struct pen *pen)
{
    struct table_widget *table = context->view;
    size_t line =
        (size_t)((const char *)row - (const char *)rows_at(table->rows, table->cursor.top)) /
        table->rows.size;
    double full = 100;

    (void)column;
    if (line == 0)
        load_series(table, (size_t)pen_room(pen));

    const float *values = table->values.items + line * table->points;

    for (size_t i = 0; i < table->points; i++)
        full = fmax(full, values[i]);
    pen_take(pen, pen_room(pen) - (int)table->points);
    draw_sparkline(pen, values, (int)table->points, full);
}

const struct column table_history = {
    .title = "HISTORY",
    .help = "its load up to the window's end, about an interval to a cell",
    .width = 8,
    .full_width = 30,
    .rank = 3,
    .draw = draw_history,
};

void table_draw(struct table_widget *table, struct canvas *canvas, struct rect area,
                const char *search, const char *if_empty)
{
    struct list list = list_of(table);

    table->header = rect_take_top(&area, 1);
    place_columns(table, area);
    draw_header(table, canvas);
    cursor_place(&table->cursor, &list, area);
    for (size_t line = 0; line < rows_in_view(table); line++) {
        size_t index = table->cursor.top + line;

        for (size_t i = 0; i < table->slots.count; i++) {
            struct pen pen = pen_for(canvas, area, (int)line, &table->slots.items[i]);

            if (pen_room(&pen))
                draw_cell(table, &table->columns.list.items[i], rows_at(table->rows, index), &pen);
        }
        if (*search && row_matches(table, index, search)) {
            struct pen pen = pen_at(canvas, area, (int)line);

            pen_put(&pen, STYLE_MATCH, L'›');
        }
    }
    cursor_draw(&table->cursor, &list, canvas);
    if (!list.count) {
        struct pen pen = pen_at(canvas, area, 0);

        pen_printf(&pen, STYLE_FAINT, " %s", if_empty);
    }
}

/* Columns that have no room are stepped through too: sorting by one shows it. */
static void step_sort(struct table_widget *table, int step)
{
    const struct column *columns = table->columns.list.items;

    for (ptrdiff_t i = table->sort - columns + step; i >= 0 && i < (ptrdiff_t)table->slots.count;
         i += step) {
        if (columns[i].key && !table->slots.items[i].is_empty) {
            table_choose_sort(table, columns[i].key);
            return;
        }
    }
}

static void invert(struct table_widget *table)
{
    table->is_inverted = !table->is_inverted;
    table->stamp = 0;
}

static void click_header(struct table_widget *table, int x)
{
    for (size_t i = 0; i < table->slots.count; i++) {
        const struct table_slot *slot = &table->slots.items[i];
        const struct column *column = &table->columns.list.items[i];

        if (!column->key || x < slot->x || x >= slot->x + slot->width)
            continue;
        if (column == table->sort)
            invert(table);
        else
            table_choose_sort(table, column->key);
    }
}

bool table_handle(struct table_widget *table, const struct key_input *input, const char *search)
{
    struct list list = list_of(table);
    bool is_click = input->action == ACTION_CLICK || input->action == ACTION_DOUBLE_CLICK;

    if (is_click && rect_has(table->header, input->x, input->y))
        click_header(table, input->x);
    else if (input->action == ACTION_SORT_LEFT || input->action == ACTION_SORT_RIGHT)
        step_sort(table, input->action == ACTION_SORT_LEFT ? -1 : 1);
    else if (input->action == ACTION_INVERT)
        invert(table);
    else
        return cursor_handle(&table->cursor, &list, input, search);
    return true;
}

const void *table_row(const struct table_widget *table)
{
    return table->cursor.index < table->rows.count ? rows_at(table->rows, table->cursor.index)
                                                   : NULL;
}

int table_lines(const void *table)
{
    size_t rows = ((const struct table_widget *)table)->most_rows;

    return 1 + (int)MIN(rows / 4 * 4 + 4, INT16_MAX);
}

void table_explain(const void *state, struct page *page)
{
    const struct table_widget *table = state;

    for (size_t i = 0; i < table->slots.count; i++) {
        const struct column *column = &table->columns.list.items[i];
        const struct table_slot *slot = &table->slots.items[i];
        const char *if_hidden = column->key ? " (no room; sort by it to see it)" : " (no room)";

        if (column->help)
            page_entry(page, column->title, "%s%s", column->help,
                       slot->width      ? ""
                       : slot->is_empty ? " (nothing to show)"
                                        : if_hidden);
    }
    page_entry(page, "~", "an estimate, or a count scaled up from part of the time");
    page_entry(page, "-", "not measured");
}

void table_fini(struct table_widget *table)
{
    columns_fini(&table->columns);
    table_context_fini(&table->context);
    vec_free(&table->slots);
    vec_free(&table->values);
    table->series_stamp = 0;
}
