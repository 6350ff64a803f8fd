/* The Functions view. */
#include "model/query/hot_lines.h"
#include "ui/views/view.h"
#include "ui/widgets/change.h"
#include "ui/widgets/graphs.h"
#include "ui/widgets/table.h"

#include <math.h>
#include <stdio.h>

struct functions {
    struct table_widget table;
    enum function_grouping grouping;
    uint64_t query_stamp;
    bool lacks_runs;
    const struct profile *profile;
    const struct profile *old; /* the baseline's, or NULL */
    struct function_table now;
    struct function_table then;
    struct map old_rows; /* by key */
    struct map hot_lines;
};

enum {
    SELF,
    TOTAL
};

static uint64_t key_of(const void *row)
{
    return ((const struct function_row *)row)->key;
}

static const struct function *function_of(const struct table_context *context,
                                          const struct function_row *row)
{
    return &context->model->catalog.functions.items[row->function];
}

static struct sample_sum sum_of(const struct column *column, const struct function_row *row)
{
    return !row ? (struct sample_sum){0} : column->index == TOTAL ? row->total : row->self;
}

static struct figure share(const struct column *column, struct table_context *context,
                           const void *row)
{
    const struct functions *functions = context->view;

    return figure_of(profile_percent(functions->profile, sum_of(column, row).weight));
}

static void draw_share_bar(const struct column *column, struct table_context *context,
                           const void *row, struct pen *pen)
{
    const struct functions *functions = context->view;
    const struct column *sort = functions->table.sort;
    double fraction = share(sort->value == share ? sort : column, context, row).number / 100;

    draw_bar(pen, theme_heat(fraction), fraction, pen_room(pen));
}

static struct figure samples(const struct column *column, struct table_context *context,
                             const void *row)
{
    (void)context;
    return figure_of((double)sum_of(column, row).count);
}

static struct figure longest_run(const struct column *column, struct table_context *context,
                                 const void *row)
{
    (void)column, (void)context;
    return figure_of_value(((const struct function_row *)row)->longest_run_ns);
}

static void draw_longest_run(const struct column *column, struct table_context *context,
                             const void *item, struct pen *pen)
{
    const struct function_row *row = item;

    pen_put(pen, STYLE_BAD, row->is_stall ? L'▲' : ' ');
    pen_field(pen, row->is_stall ? STYLE_BAD : STYLE_PLAIN,
              column_format(column, longest_run(column, context, row)).text, pen_room(pen),
              ALIGN_RIGHT);
}

static struct change change_of(const struct column *column, struct table_context *context,
                               const void *row)
{
    const struct functions *functions = context->view;

    return change_between(functions->old,
                          sum_of(column, map_pointer(&functions->old_rows, key_of(row))),
                          functions->profile, sum_of(column, row));
}

static struct figure share_delta(const struct column *column, struct table_context *context,
                                 const void *row)
{
    return figure_of(share_change(change_of(column, context, row)));
}

static struct figure cost_delta(const struct column *column, struct table_context *context,
                                const void *row)
{
    return figure_of(cost_change(change_of(column, context, row)));
}

static void draw_delta(const struct column *column, struct table_context *context, const void *row,
                       struct pen *pen)
{
    const struct functions *functions = context->view;
    double amount = column->value(column, context, row).number;

    if (column->value == cost_delta)
        draw_cost_change(pen, amount, functions->profile->unit);
    else
        draw_share_change(pen, amount);
}

static struct figure name(const struct column *column, struct table_context *context,
                          const void *row)
{
    (void)column;
    return figure_of_text(function_of(context, row)->name);
}

static struct figure library(const struct column *column, struct table_context *context,
                             const void *row)
{
    const struct functions *functions = context->view;
    const struct function *function = function_of(context, row);

    (void)column;
    if (functions->grouping == BY_LIBRARY)
        return figure_of_text(*function->library ? function->library : "[waits and marks]");
    if (is_interpreted(function) && functions->grouping == BY_FUNCTION)
        return context_text(context, xstrdup(hot_line_of(&functions->hot_lines, function).text));
    return figure_of_text(function->library);
}

static struct figure source(const struct column *column, struct table_context *context,
                            const void *item)
{
    const struct function_row *row = item;

    (void)column;
    if (!row->source)
        return figure_of_text("(no line information)");
    return context_text(context, xasprintf("%s:%u", basename(row->source), row->line));
}

static void draw_name(const struct column *column, struct table_context *context, const void *item,
                      struct pen *pen)
{
    const struct functions *functions = context->view;
    const struct function_row *row = item;
    bool is_new = !map_find(&functions->old_rows, row->key);

    if (functions->old && (is_new || !row->total.count) &&
        change_of(&(struct column){.index = TOTAL}, context, row).rate_differs)
        pen_text(pen, is_new ? STYLE_BAD : STYLE_GOOD, is_new ? "new " : "gone ");
    pen_text(pen, theme_function(function_of(context, row)),
             column->value(column, context, row).text);
}

#define FOR(grouping) (1U << (grouping))

/* clang-format off */
static const struct column share_columns[] = {
    {.key = "self_pct", .title = "SELF%", .help = "its share of the samples, without its callees",
     .format = format_percent, .width = 6, .value = share, .index = SELF},
    {.title = "", .width = 6, .full_width = 20, .rank = 3, .draw = draw_share_bar},
    {.key = "total_pct", .title = "TOTAL%", .help = "with its callees; recursion counts once",
     .format = format_percent, .width = 6, .groupings = ~FOR(BY_LINE),
     .value = share, .index = TOTAL},
};

static const struct column change_columns[] = {
    {.key = "self_change", .title = "ΔSELF", .help = SHARE_CHANGE_HELP, .format = format_signed,
     .width = SHARE_CHANGE_WIDTH, .value = share_delta, .index = SELF, .draw = draw_delta},
    {.key = "total_change", .title = "ΔTOTAL", .help = "likewise, with its callees",
     .format = format_signed, .width = SHARE_CHANGE_WIDTH, .rank = 1, .groupings = ~FOR(BY_LINE),
     .value = share_delta, .index = TOTAL, .draw = draw_delta},
    {.key = "cost_change", .title = "ΔCOST", .help = COST_CHANGE_HELP, .format = format_signed,
     .width = COST_CHANGE_WIDTH, .value = cost_delta, .index = SELF, .draw = draw_delta},
};

static const struct column name_columns[] = {
    {.key = "samples", .title = "SAMPLES", .help = "how many samples SELF% rests on",
     .format = format_count, .width = 7, .rank = 5, .value = samples, .index = SELF},
    {.key = "longest_run", .title = "LONGEST RUN",
     .help = "the longest unbroken stretch of one thread's samples with it on the stack; ▲ marks "
             "rare long runs that hold up a thread which otherwise turns over quickly",
     .format = format_time, .width = 11, .rank = 2, .groupings = FOR(BY_FUNCTION),
     .value = longest_run, .draw = draw_longest_run},
    {.key = "line", .title = "LINE", .help = "the source file and line",
     .width = 24, .full_width = 40, .groupings = FOR(BY_LINE), .value = source},
    {.key = "name", .title = "FUNCTION", .help = "FILE+0xSTART where the file has no symbol for it",
     .width = 27, .full_width = 100, .groupings = ~FOR(BY_LIBRARY), .value = name, .draw = draw_name},
    {.key = "library", .title = "FILE", .help = "its program or library; for Python, its hottest line",
     .width = 14, .full_width = 28, .rank = 2, .groupings = ~FOR(BY_LIBRARY), .value = library},
    {.key = "name", .title = "LIBRARY", .help = "a program, library or script",
     .width = 30, .full_width = 60, .groupings = FOR(BY_LIBRARY), .value = library, .draw = draw_name},
};
/* clang-format on */

/* Indexes the baseline's rows, and adds those that are gone, unless they may be so by chance. */
static void compare(struct functions *functions, struct ui *ui)
{
    struct map present = {0};

    functions_query(&functions->then, ui_baseline_scope(ui), functions->old, functions->grouping);
    vec_each (row, &functions->now.rows)
        map_insert(&present, row->key);
    vec_each (row, &functions->then.rows) {
        map_insert(&functions->old_rows, row->key)->pointer = row;
        if (!map_find(&present, row->key) &&
            change_between(functions->old, row->total, functions->profile, (struct sample_sum){0})
                .rate_differs)
            vec_push(&functions->now.rows,
                     (struct function_row){row->key, row->function, row->line, row->source,
                                           .longest_run_ns = MISSING});
    }
    map_fini(&present);
}

static void filter_rows(struct functions *functions, const char *filter)
{
    struct table_context *context = &functions->table.context;
    size_t kept = 0;

    vec_each (row, &functions->now.rows)
        if (strcasestr(function_of(context, row)->name, filter) ||
            strcasestr(function_of(context, row)->library, filter))
            functions->now.rows.items[kept++] = *row;
    functions->now.rows.count = kept;
}

/* The folded idle waits can outweigh the wait that matters, so they go last. */
static void sink_idle_waits(struct functions *functions)
{
    vec_each (row, &functions->now.rows) {
        if (function_of(&functions->table.context, row)->is_idle_fold) {
            struct function_row idle = *row;

            memmove(row, row + 1, (size_t)(vec_last(&functions->now.rows) - row) * sizeof *row);
            *vec_last(&functions->now.rows) = idle;
            return;
        }
    }
}

static void fini(void *state)
{
    struct functions *functions = state;

    table_fini(&functions->table);
    vec_free(&functions->now.rows);
    vec_free(&functions->then.rows);
    map_fini(&functions->old_rows);
    map_fini(&functions->hot_lines);
}

static void query(struct functions *functions, struct ui *ui)
{
    const struct scope *scope = ui_scope(ui);
    struct table_widget *table = &functions->table;
    int grouping = (int)functions->grouping;

    fini(functions);
    functions->old = ui_old_profile(ui);
    functions->hot_lines = hot_lines_query(scope);
    functions_query(&functions->now, scope, functions->profile, functions->grouping);
    functions->lacks_runs = grouping == BY_FUNCTION && scope->focus->weighting == WEIGH_ON_CPU;
    columns_add(&table->columns, share_columns, LENGTH(share_columns), grouping);
    if (functions->old) {
        compare(functions, ui);
        columns_add(&table->columns, change_columns, LENGTH(change_columns), grouping);
    }
    columns_add(&table->columns, name_columns, LENGTH(name_columns), grouping);
    table->context = (struct table_context){.model = scope->model, .view = functions};
    if (ui_settings(ui)->name_filter[0])
        filter_rows(functions, ui_settings(ui)->name_filter);
    table->rows = ROWS(&functions->now.rows);
    table->key = key_of;
    table->stamp = 0;
    functions->query_stamp = ui_stamp(ui);
}

static void draw(struct ui *ui, void *state, struct canvas *canvas, struct rect area)
{
    struct functions *functions = state;

    functions->profile = ui_profile(ui);
    if (functions->query_stamp != ui_stamp(ui))
        query(functions, ui);
    if (functions->lacks_runs && !ui_put_off(ui)) {
        functions_find_runs(&functions->now, ui_scope(ui));
        functions->lacks_runs = false;
        functions->table.stamp = 0;
    }
    if (!functions->table.stamp) {
        table_load(&functions->table, "self_pct");
        if (ui_scope(ui)->focus->folds_idle_waits && functions->grouping != BY_LIBRARY)
            sink_idle_waits(functions);
        functions->table.stamp = ui_stamp(ui);
    }
    table_draw(&functions->table, canvas, area, ui_search(ui), "No function matches the filter.");
}

static void select_row(struct ui *ui, void *state, struct selection *selection)
{
    struct functions *functions = state;
    const struct function_row *row = table_row(&functions->table);

    (void)ui;
    if (!row)
        return;

    const struct function *function = function_of(&functions->table.context, row);
    bool is_library = functions->grouping == BY_LIBRARY;

    if (is_library)
        selection->focus.library_key = function->library_key;
    else
        selection->function_key = function->key;
    snprintf(selection->label, sizeof selection->label, "%s",
             (is_library ? library : name)(NULL, &functions->table.context, row).text);
}

static void drill(struct ui *ui, struct functions *functions, const struct function_row *row)
{
    const struct function *function = function_of(&functions->table.context, row);

    if (functions->grouping == BY_LIBRARY && !function->is_kernel_step)
        ui_drill(ui, VIEW_FUNCTIONS);
    else if (row->source && !is_interpreted(function))
        ui_annotate(ui, function);
    else
        ui_open_function(ui, function, NULL);
}

static bool handle(struct ui *ui, void *state, const struct key_input *input)
{
    static const char *const meanings[FUNCTION_GROUPING_COUNT] = {
        [BY_FUNCTION] = "function", [BY_LIBRARY] = "library", [BY_LINE] = "source line"};
    struct functions *functions = state;

    switch (input->action) {
    case ACTION_ENTER:
        if (table_row(&functions->table))
            drill(ui, functions, table_row(&functions->table));
        return true;
    case ACTION_GROUP:
        functions->grouping = (functions->grouping + 1) % FUNCTION_GROUPING_COUNT;
        functions->query_stamp = 0;
        functions->table.cursor = (struct cursor){0};
        ui_say(ui, "A row for each %s.", meanings[functions->grouping]);
        return true;
    case ACTION_SORT_BY_CPU:
    case ACTION_SORT_BY_ID:
        table_choose_sort(&functions->table,
                          input->action == ACTION_SORT_BY_ID ? "name" : "self_pct");
        return true;
    default:
        return table_handle(&functions->table, input, ui_search(ui));
    }
}

static void request(struct ui *ui, void *state, struct collect_request *request)
{
    (void)ui;
    request->source_lines |= ((const struct functions *)state)->grouping == BY_LINE;
}

static const struct hint hints[] = {{ACTION_ENTER, "callers"},     {ACTION_ANNOTATE, "source"},
                                    {ACTION_SORT_LEFT, "sort"},    {ACTION_SEARCH, "search"},
                                    {ACTION_GROUP, "group"},       {ACTION_FILTER, "filter"},
                                    {ACTION_BASELINE, "baseline"}, {ACTION_KERNEL, "kernel"},
                                    {ACTION_EARLIER, "time"},      {ACTION_TREE, "tree"},
                                    {ACTION_EVENT, "event"},       {ACTION_OFF_CPU, "waits"},
                                    {ACTION_WRITE, "write"},       {0}};

const struct view functions_view = {
    .title = "Functions",
    .hints = hints,
    .state_size = sizeof(struct functions),
    .has_pane = true,
    .filters_names = true,
    .needs_stacks = true,
    .draw = draw,
    .handle = handle,
    .select = select_row,
    .request = request,
    .explain = table_explain,
    .fini = fini,
};
