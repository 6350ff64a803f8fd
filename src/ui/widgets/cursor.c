#include "ui/widgets/cursor.h"

#include "ui/widgets/theme.h"

#include <sys/param.h>

#define WHEEL_ROWS 3

static size_t page_of(const struct cursor *cursor)
{
    return (size_t)MAX(cursor->area.height, 1);
}

void cursor_place(struct cursor *cursor, const struct list *list, struct rect area)
{
    cursor->area = area;
    cursor->index = MIN(cursor->index, list->count ? list->count - 1 : 0);
    /* A row that is gone may come back, as when time is stepped through: the key is kept. */
    if (cursor->follows && list->count && list->key(list->context, cursor->index) != cursor->key)
        for (size_t i = 0; i < list->count; i++)
            if (list->key(list->context, i) == cursor->key)
                cursor->index = i;

    size_t page = page_of(cursor);

    cursor->top = MIN(cursor->top, MIN(cursor->index, list->count > page ? list->count - page : 0));
    if (cursor->index >= cursor->top + page)
        cursor->top = cursor->index - page + 1;
}

void cursor_move_to(struct cursor *cursor, const struct list *list, size_t index)
{
    if (!list->count)
        return;
    cursor->index = MIN(index, list->count - 1);
    cursor->key = list->key(list->context, cursor->index);
    cursor->follows = true;
}

/* Looks at every row once, starting `first` steps from the cursor. */
static void seek(struct cursor *cursor, const struct list *list, const char *search, size_t first,
                 bool is_backward)
{
    for (size_t step = first; *search && list->matches && step < list->count + first; step++) {
        size_t index = (cursor->index + (is_backward ? list->count - step : step)) % list->count;

        if (list->matches(list->context, index, search)) {
            cursor_move_to(cursor, list, index);
            return;
        }
    }
}

bool cursor_handle(struct cursor *cursor, const struct list *list, const struct key_input *input,
                   const char *search)
{
    size_t index = cursor->index;

    switch (input->action) {
    case ACTION_UP:
        index -= MIN(index, 1);
        break;
    case ACTION_DOWN:
        index++;
        break;
    case ACTION_WHEEL_UP:
        index -= MIN(index, WHEEL_ROWS);
        break;
    case ACTION_WHEEL_DOWN:
        index += WHEEL_ROWS;
        break;
    case ACTION_PAGE_UP:
        index -= MIN(index, page_of(cursor));
        break;
    case ACTION_PAGE_DOWN:
        index += page_of(cursor);
        break;
    case ACTION_END:
        index = list->count;
        break;
    case ACTION_HOME:
        *cursor = (struct cursor){.area = cursor->area};
        return true;
    case ACTION_CLICK:
        index = cursor->top + (size_t)(input->y - cursor->area.y);
        if (!rect_has(cursor->area, input->x, input->y) || index >= list->count)
            return false;
        break;
    case ACTION_MATCH:
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        seek(cursor, list, search, input->action != ACTION_MATCH,
             input->action == ACTION_PREVIOUS_MATCH);
        return true;
    default:
        return false;
    }
    cursor_move_to(cursor, list, index);
    return true;
}

void cursor_draw(const struct cursor *cursor, const struct list *list, struct canvas *canvas)
{
    struct rect area = cursor->area;
    size_t page = page_of(cursor);

    if (!list->count || area.height <= 0)
        return;
    canvas_restyle(
        canvas, (struct rect){area.x, area.y + (int)(cursor->index - cursor->top), area.width, 1},
        STYLE_CURSOR);
    if (list->count <= page)
        return;

    size_t length = MAX(page * page / list->count, 1);
    size_t start = cursor->top * (page - length) / (list->count - page);

    for (size_t line = start; line < start + length; line++) {
        struct pen pen =
            pen_at(canvas, (struct rect){area.x + area.width, area.y, 1, area.height}, (int)line);

        pen_put(&pen, STYLE_ACCENT, canvas->is_ascii ? '#' : L'┃');
    }
}
