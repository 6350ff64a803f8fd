/* The Annotation view: a function's source beside its instructions, with a cursor in each. */
#include "ui/views/annotate.h"

#include "ui/widgets/page.h"

#include <sys/param.h>

/* A resting cursor leaves its row only for a clearly hotter one, so that it does not flicker. */
#define HOTTER 1.2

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

struct list listing_pane_list(const struct listing_pane *pane)
{
    return (struct list){pane->rows->rows.items, pane->rows->rows.count, key_of, row_matches};
}

const struct listing_row *listing_pane_row(const struct listing_pane *pane)
{
    size_t count = pane->rows->rows.count;

    return count ? &pane->rows->rows.items[MIN(pane->cursor.index, count - 1)] : NULL;
}

struct listing_pane *annotate_active_pane(struct annotate *view)
{
    bool is_in_code = view->is_in_code && view->listing.code.rows.count;

    return is_in_code || !view->listing.source.rows.count ? &view->code : &view->source;
}

/* Puts a row that is out of view, or nearly, in the middle. */
static void jump_to(struct listing_pane *pane, const struct listing_row *row)
{
    struct list list = listing_pane_list(pane);
    size_t index = (size_t)(row - pane->rows->rows.items);
    size_t height = (size_t)MAX(pane->cursor.area.height, 1);

    if (index < pane->cursor.top + height / 5 || index + height / 5 >= pane->cursor.top + height)
        pane->cursor.top = index - MIN(index, height / 2);
    cursor_move_to(&pane->cursor, &list, index);
}

/* Of the rows with code, and of one source line unless that is NULL. NULL if there is none. */
static const struct listing_row *hottest(const struct listing_pane *pane,
                                         const struct source_line *line)
{
    const struct listing_row *best = NULL;

    vec_each (row, &pane->rows->rows)
        if (row->has_code && (!line || row->line == line) &&
            (!best || row->weight[SIDE_NOW] > best->weight[SIDE_NOW]))
            best = row;
    return best;
}

static void rest_on(struct listing_pane *pane, const struct listing_row *row, bool may_stay)
{
    if (row &&
        (!may_stay || !pane->cursor.follows ||
         (double)row->weight[SIDE_NOW] > HOTTER * (double)listing_pane_row(pane)->weight[SIDE_NOW]))
        jump_to(pane, row);
}

static void place(struct listing_pane *pane, struct rect area)
{
    struct list list = listing_pane_list(pane);

    cursor_place(&pane->cursor, &list, area);
}

static void place_cursors(struct annotate *view, struct rect source, struct rect code)
{
    struct listing_pane *active = annotate_active_pane(view);
    struct listing_pane *other = active == &view->code ? &view->source : &view->code;

    place(&view->source, source);
    place(&view->code, code);
    if (!view->has_moved)
        rest_on(active, hottest(active, NULL), true);

    const struct listing_row *row = listing_pane_row(active);

    if (row && row->line && other->rows->rows.count)
        rest_on(other, hottest(other, row->line), listing_pane_row(other)->line == row->line);
    place(&view->source, source);
    place(&view->code, code);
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

static void draw(struct ui *ui, void *state, struct canvas *canvas, struct rect area)
{
    struct annotate *view = state;
    struct rect code;

    refresh(ui, view);
    annotate_draw_title(ui, view, canvas, &area);

    struct rect details = rect_take_bottom(&area, area.height > 4);
    struct pen rule = pen_at(canvas, rect_take_bottom(&area, area.height > 14), 0);

    annotate_split(&view->listing, canvas, &area, &code);
    place_cursors(view, area, code);
    annotate_draw_pane(ui, view, &view->source, canvas);
    annotate_draw_pane(ui, view, &view->code, canvas);
    pen_repeat(&rule, STYLE_FRAME, L'─', pen_room(&rule));
    annotate_draw_details(view, pen_at(canvas, details, 0));
}

/* The order of heat: by weight, and then by place. */
static int heat_order(const struct listing_row *a, const struct listing_row *b)
{
    int order = COMPARE(b->weight[SIDE_NOW], a->weight[SIDE_NOW]);

    return order ? order : COMPARE(a, b);
}

static void step_by_heat(struct listing_pane *pane, int direction)
{
    const struct listing_row *from = listing_pane_row(pane);
    const struct listing_row *next = NULL;

    vec_each (row, &pane->rows->rows)
        if (row->weight[SIDE_NOW] && heat_order(row, from) == direction &&
            (!next || heat_order(next, row) == direction))
            next = row;
    if (next)
        jump_to(pane, next);
}

static bool handle(struct ui *ui, void *state, const struct key_input *input)
{
    struct annotate *view = state;
    enum action action = input->action;

    if (action == ACTION_HOME) {
        view->has_moved = false;
        annotate_active_pane(view)->cursor.follows = false;
        return true;
    }
    if (action == ACTION_LEFT || action == ACTION_RIGHT || action == ACTION_ENTER) {
        view->is_in_code = action == ACTION_ENTER ? !view->is_in_code : action == ACTION_RIGHT;
        view->has_moved = true;
        return true;
    }
    if (action == ACTION_CLICK || action == ACTION_WHEEL_UP || action == ACTION_WHEEL_DOWN)
        view->is_in_code = rect_has(view->code.cursor.area, input->x, input->y);

    struct listing_pane *pane = annotate_active_pane(view);
    struct list list = listing_pane_list(pane);

    if (!*ui_search(ui) && (action == ACTION_NEXT_MATCH || action == ACTION_PREVIOUS_MATCH))
        step_by_heat(pane, action == ACTION_NEXT_MATCH ? 1 : -1);
    else if (!cursor_handle(&pane->cursor, &list, input, ui_search(ui)))
        return action == ACTION_ANNOTATE;
    view->has_moved = true;
    return true;
}

static void select_function(struct ui *ui, void *state, struct selection *selection)
{
    (void)state;
    selection->function_key = ui_function_key(ui);
}

static void request(struct ui *ui, void *state, struct collect_request *request)
{
    struct annotate *view = state;
    const struct catalog_frame *place = &view->listing.place;

    refresh(ui, view);
    if (view->listing.can_be_read) {
        request->annotate_file_key = ui_scope(ui)->model->catalog.files.items[place->file].file.key;
        request->annotate_start = place->start;
        request->annotate_size = place->size;
    }
}

static void explain(const void *state, struct page *page)
{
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

static const struct hint hints[] = {{ACTION_NEXT_MATCH, "hotspots"},
                                    {ACTION_ENTER, "source/code"},
                                    {ACTION_SEARCH, "search"},
                                    {ACTION_BASELINE, "baseline"},
                                    {0}};

const struct view annotate_view = {
    .title = "Annotation",
    .hints = hints,
    .state_size = sizeof(struct annotate),
    .draw = draw,
    .handle = handle,
    .select = select_function,
    .request = request,
    .explain = explain,
    .fini = fini,
};
