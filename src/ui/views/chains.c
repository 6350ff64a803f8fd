/* The Chains view: the hottest chains, a call tree, or one function's callers and callees. */
#include "model/query/hot_lines.h"
#include "ui/views/view.h"
#include "ui/widgets/change.h"
#include "ui/widgets/cursor.h"
#include "ui/widgets/outline.h"
#include "ui/widgets/page.h"

#include <stdio.h>

#define CHAIN_LIMIT 1000

struct chains {
    bool is_toggled; /* trees in place of chains; at a function, the other way round */
    bool is_inverted;
    struct map folds;
    struct cursor cursor;
    uint64_t stamp;
    struct outline outline;
    const char *title;
    struct profile around; /* at a function: all else in focus too, so that shares stay the same */
    struct profile old_around;
};

static void query_around(struct profile *profile, const struct scope *scope)
{
    struct focus focus = *scope->focus;

    focus.function_key = 0;
    profile_query(profile, &(struct scope){scope->model, scope->span, &focus});
}

static void add_neighbours(struct outline *outline, uint64_t function_key)
{
    static const struct {
        enum row_kind kind;
        const char *title;
    } parts[] = {{ROW_CALLER, "Callers"}, {ROW_CALLEE, "Callees"}};
    const struct catalog *catalog = outline->profile->catalog;

    outline_add_function(outline, function_key);
    for (size_t i = 0; i < LENGTH(parts) && catalog_find_function(catalog, function_key); i++) {
        outline_add_heading(outline, parts[i].title);

        size_t before = outline->rows.count;

        outline_add_tree(outline, parts[i].kind, function_key);
        if (outline->rows.count == before)
            outline_truncate(outline, before - 1);
    }
}

static void forget(struct chains *chains)
{
    outline_fini(&chains->outline);
    profile_fini(&chains->around);
    profile_fini(&chains->old_around);
}

static void load(struct chains *chains, struct ui *ui)
{
    const struct scope *scope = ui_scope(ui);
    struct outline *outline = &chains->outline;
    uint64_t function_key = ui_function_key(ui);
    const char *filter = ui_settings(ui)->name_filter;

    forget(chains);
    *outline = (struct outline){.folds = &chains->folds, .hot_lines = hot_lines_query(scope)};
    chains->stamp = ui_stamp(ui);
    if (catalog_find_function(&scope->model->catalog, function_key) && !chains->is_toggled) {
        query_around(&chains->around, scope);
        outline->profile = &chains->around;
        if (scope->model->baseline) {
            query_around(&chains->old_around, ui_baseline_scope(ui));
            outline->old = &chains->old_around;
        }
        chains->title = "FUNCTION (Enter on it shows its source)";
        add_neighbours(outline, function_key);
        return;
    }
    outline->profile = ui_profile(ui);
    outline->old = ui_old_profile(ui);
    if (chains->is_toggled && !function_key && !*filter) {
        chains->title =
            chains->is_inverted ? "INNERMOST FUNCTIONS, AND THEIR CALLERS" : "CALL TREE";
        outline_add_tree(outline, chains->is_inverted ? ROW_CALLER : ROW_CALLEE, 0);
        return;
    }
    chains->title = "CALLCHAIN, INNERMOST FIRST";
    outline_add_chains(outline, 0, filter, CHAIN_LIMIT);
    if (outline->rows.count >= CHAIN_LIMIT)
        outline_add_heading(outline, "Lighter chains are left out; \\ looks through all of them.");
    if (!outline->rows.count)
        outline_add_heading(outline, "No chain matches.");
}

static uint64_t row_key(const void *outline, size_t index)
{
    return ((const struct outline *)outline)->rows.items[index].key;
}

static bool row_matches(const void *context, size_t index, const char *search)
{
    const struct outline *outline = context;
    const struct outline_row *row = &outline->rows.items[index];

    for (size_t i = 0; i < row->count; i++)
        if (strcasestr(outline_function(outline, row, i)->name, search))
            return true;
    return false;
}

static struct list list_of(const struct chains *chains)
{
    return (struct list){&chains->outline, chains->outline.rows.count, row_key, row_matches};
}

/* NULL on a row without functions. */
static const struct outline_row *row_of(const struct chains *chains)
{
    const struct outline *outline = &chains->outline;
    size_t index = chains->cursor.index;

    return index < outline->rows.count && outline->rows.items[index].count
               ? &outline->rows.items[index]
               : NULL;
}

/* The cursor's chain at full length, as the row has room only for its start. */
static void draw_whole_chain(const struct chains *chains, struct canvas *canvas, struct rect area)
{
    const struct outline_row *row = row_of(chains);
    struct pen rule = pen_at(canvas, rect_take_top(&area, 1), 0);
    char *text = NULL;
    size_t size = 0;
    FILE *stream = must(open_memstream(&text, &size));

    pen_repeat(&rule, STYLE_FRAME, L'─', area.width);
    for (size_t i = 0; row && i < row->count; i++)
        fprintf(stream, "%s%s", i ? " ‹ " : "", outline_function(&chains->outline, row, i)->name);
    fclose(stream);
    draw_paragraph(canvas, rect_padded(area), 0, STYLE_PLAIN, text);
    free(text);
}

static void draw(struct ui *ui, void *state, struct canvas *canvas, struct rect area)
{
    struct chains *chains = state;

    if (chains->stamp != ui_stamp(ui))
        load(chains, ui);

    struct list list = list_of(chains);
    bool lists_chains = chains->is_toggled == (ui_function_key(ui) != 0);
    struct rect below =
        rect_take_bottom(&area, lists_chains && area.height >= 12 ? 4 + area.height / 20 : 0);

    outline_draw_header(&chains->outline, pen_at(canvas, rect_take_top(&area, 1), 0),
                        chains->title);
    cursor_place(&chains->cursor, &list, area);
    outline_draw(&chains->outline, canvas, area, chains->cursor.top, ui_search(ui));
    cursor_draw(&chains->cursor, &list, canvas);
    draw_whole_chain(chains, canvas, below);
}

/* The function that a row is about, and the one that calls it there, which may be NULL. */
static const struct function *entity_of(const struct outline *outline,
                                        const struct outline_row *row,
                                        const struct function **caller)
{
    size_t last = row->count - 1;

    *caller = NULL;
    if (row->kind != ROW_CALLEE) {
        *caller = last ? outline_function(outline, row, 1) : NULL;
        return outline_function(outline, row, 0);
    }
    if (last)
        *caller = outline_function(outline, row, last - 1);
    else if (row->caller)
        *caller = &outline->profile->catalog->functions.items[row->caller];
    return outline_function(outline, row, last);
}

static void select_row(struct ui *ui, void *state, struct selection *selection)
{
    const struct chains *chains = state;
    const struct function *caller;

    (void)ui;
    if (!row_of(chains))
        return;

    const struct function *function = entity_of(&chains->outline, row_of(chains), &caller);

    selection->function_key = function->key;
    snprintf(selection->label, sizeof selection->label, "%s", function->name);
}

static void drill(struct ui *ui, const struct chains *chains, const struct outline_row *row)
{
    const struct function *caller;
    const struct function *function = entity_of(&chains->outline, row, &caller);

    if (function->key == ui_function_key(ui))
        ui_annotate(ui, function);
    else
        ui_open_function(ui, function, caller);
}

static void fold(struct chains *chains, const struct outline_row *row, bool opens)
{
    struct list list = list_of(chains);
    size_t index = chains->cursor.index;

    if (opens && row->has_children) {
        if (row->is_closed || row->count > 1)
            map_insert(&chains->folds, row->key)->value = row->is_closed ? FOLD_OPEN : FOLD_SPLIT;
    } else if (!opens && row->has_children && !row->is_closed) {
        map_insert(&chains->folds, row->key)->value = FOLD_CLOSED;
    } else if (!opens && row->depth > 1) {
        while (chains->outline.rows.items[index].depth >= row->depth)
            index--;
    }
    cursor_move_to(&chains->cursor, &list, index);
    chains->stamp = 0;
}

static bool handle(struct ui *ui, void *state, const struct key_input *input)
{
    struct chains *chains = state;
    const struct outline_row *row = row_of(chains);
    struct list list = list_of(chains);

    switch (input->action) {
    case ACTION_ENTER:
    case ACTION_LEFT:
    case ACTION_RIGHT:
        if (row && input->action == ACTION_ENTER)
            drill(ui, chains, row);
        else if (list.count)
            fold(chains, &chains->outline.rows.items[chains->cursor.index],
                 input->action != ACTION_LEFT);
        return true;
    case ACTION_INVERT:
        chains->is_inverted = !chains->is_inverted || !chains->is_toggled;
        chains->is_toggled = !ui_function_key(ui);
        break;
    case ACTION_TREE:
    case ACTION_GROUP:
        chains->is_toggled = !chains->is_toggled;
        chains->is_inverted = false;
        break;
    default:
        return cursor_handle(&chains->cursor, &list, input, ui_search(ui));
    }
    chains->cursor = (struct cursor){0};
    chains->stamp = 0;
    return true;
}

static void explain(const void *state, struct page *page)
{
    (void)state;
    page_entry(page, "SHARE",
               "of all samples in focus; in a tree, with all that lies below the row");
    page_entry(page, "a ‹ b", "a was called by b");
    page_entry(page, "a › b", "a calls b, and little else; Right gives each a row of its own");
    page_entry(page, "▸", "a closed branch; Right opens it");
    page_entry(page, "ΔSHARE", SHARE_CHANGE_HELP);
    page_entry(page, "ΔCOST", COST_CHANGE_HELP);
}

static void fini(void *state)
{
    struct chains *chains = state;

    forget(chains);
    map_fini(&chains->folds);
}

static const struct hint hints[] = {{ACTION_ENTER, "drill"},
                                    {ACTION_TREE, "tree"},
                                    {ACTION_ANNOTATE, "source"},
                                    {ACTION_LEFT, "fold"},
                                    {ACTION_INVERT, "invert"},
                                    {ACTION_SEARCH, "search"},
                                    {ACTION_FILTER, "filter"},
                                    {ACTION_KERNEL, "kernel"},
                                    {ACTION_BASELINE, "baseline"},
                                    {ACTION_EARLIER, "time"},
                                    {ACTION_OFF_CPU, "waits"},
                                    {ACTION_WRITE, "write"},
                                    {0}};

const struct view chains_view = {
    .title = "Chains",
    .hints = hints,
    .state_size = sizeof(struct chains),
    .filters_names = true,
    .needs_stacks = true,
    .draw = draw,
    .handle = handle,
    .select = select_row,
    .explain = explain,
    .fini = fini,
};
