/* The CPUs view. */
#include "model/query/series.h"
#include "ui/views/view.h"
#include "ui/widgets/change.h"
#include "ui/widgets/graphs.h"
#include "ui/widgets/table.h"

#include <stdio.h>
#include <sys/param.h>

static const char *const grouping_names[CPU_GROUPING_COUNT] = {
    [BY_CPU] = "CPU",   [BY_CORE] = "core",           [BY_CACHE] = "shared cache",
    [BY_NODE] = "node", [BY_CORE_KIND] = "core kind",
};

struct cpus {
    struct table_widget table;
    struct ui *ui;
    enum cpu_grouping grouping;
    struct cpu_table now;
    struct cpu_table then; /* in the baseline */
};

static uint64_t key_of(const void *row)
{
    return (uint32_t)((const struct cpu_row *)row)->group;
}

static size_t series(struct table_context *context, const uint64_t *keys, size_t count,
                     size_t points, float *values)
{
    const struct cpus *cpus = context->view;
    struct scope recent = ui_recent_scope(cpus->ui, points);

    points = MIN(points, recent.span.count);
    series_of_cpus(&recent, cpus->grouping, keys, count, points, values);
    return points;
}

static void draw_load(const struct column *column, struct table_context *context, const void *row,
                      struct pen *pen)
{
    (void)column, (void)context;
    draw_meter(pen, cpu_figure(((const struct cpu_row *)row)->value, CPU_BUSY_NS) / 100,
               pen_room(pen));
}

static struct figure busy_change(const struct column *column, struct table_context *context,
                                 const void *row)
{
    const struct cpus *cpus = context->view;

    (void)column;
    return figure_of(cpu_load_change(&cpus->then, row));
}

static const struct column load_column = {
    .title = "", .width = 10, .full_width = 30, .rank = 4, .draw = draw_load};

static const struct column change_column = {
    .key = "change",
    .title = "ΔBUSY",
    .help = "the change in BUSY% since the baseline",
    .format = format_signed,
    .width = SHARE_CHANGE_WIDTH,
    .rank = 1,
    .value = busy_change,
};

static void fini(void *state)
{
    struct cpus *cpus = state;

    table_fini(&cpus->table);
    cpu_table_fini(&cpus->now);
    cpu_table_fini(&cpus->then);
}

static void load(struct cpus *cpus, struct ui *ui)
{
    const struct scope *scope = ui_scope(ui);
    struct table_widget *table = &cpus->table;

    fini(cpus);
    cpus->ui = ui;
    cpus_query(&cpus->now, scope, cpus->grouping);
    columns_of_cpus(&table->columns, &scope->model->catalog, cpus->grouping,
                    ui_settings(ui)->counters);
    columns_insert(&table->columns, "cpu_pct", &table_history);
    columns_insert(&table->columns, "cpu_pct", &load_column);
    if (scope->model->baseline) {
        cpus_query(&cpus->then, ui_baseline_scope(ui), cpus->grouping);
        columns_insert(&table->columns, "cpu_pct", &change_column);
    }
    table->context =
        (struct table_context){.model = scope->model, .cpus = &cpus->now, .view = cpus};
    table->rows = ROWS(&cpus->now.rows);
    table->key = key_of;
    table->series = series;
    table_load(table, "cpu_pct");
    table->stamp = ui_stamp(ui);
}

static void draw(struct ui *ui, void *state, struct canvas *canvas, struct rect area)
{
    struct cpus *cpus = state;

    if (cpus->table.stamp != ui_stamp(ui))
        load(cpus, ui);
    table_draw(&cpus->table, canvas, area, ui_search(ui), "No figures for CPUs in this window.");
}

static void select_row(struct ui *ui, void *state, struct selection *selection)
{
    const struct cpus *cpus = state;
    const struct cpu_row *row = table_row(&cpus->table);

    if (!row)
        return;
    focus_on_cpus(&selection->focus, ui_scope(ui)->model->machine, cpus->grouping, row);
    snprintf(selection->label, sizeof selection->label, "%s %d", grouping_names[cpus->grouping],
             row->group);
}

static bool is_known(const struct machine *machine, enum cpu_grouping grouping)
{
    vec_each (cpu, &machine->cpus)
        if (cpu->group[grouping] >= 0)
            return true;
    return grouping == BY_CPU;
}

static void regroup(struct cpus *cpus, struct ui *ui)
{
    enum cpu_grouping before = cpus->grouping;

    do
        cpus->grouping = (cpus->grouping + 1) % CPU_GROUPING_COUNT;
    while (!is_known(ui_scope(ui)->model->machine, cpus->grouping));
    cpus->table.stamp = 0;
    cpus->table.cursor = (struct cursor){0};
    if (cpus->grouping == before)
        ui_say(ui, "The machine's topology is unknown, so CPUs cannot be grouped.");
    else
        ui_say(ui, "A row for each %s.", grouping_names[cpus->grouping]);
}

static bool handle(struct ui *ui, void *state, const struct key_input *input)
{
    struct cpus *cpus = state;

    switch (input->action) {
    case ACTION_ENTER:
        if (table_row(&cpus->table))
            ui_drill(ui, VIEW_THREADS);
        return true;
    case ACTION_SAMPLE_COLUMN:
        ui_sample_column(ui, cpus->table.sort);
        return true;
    case ACTION_GROUP:
        regroup(cpus, ui);
        return true;
    case ACTION_SORT_BY_CPU:
    case ACTION_SORT_BY_ID:
        table_choose_sort(&cpus->table, input->action == ACTION_SORT_BY_ID ? "id" : "cpu_pct");
        return true;
    default:
        return table_handle(&cpus->table, input, ui_search(ui));
    }
}

static const struct hint hints[] = {
    {ACTION_ENTER, "threads"},  {ACTION_GROUP, "group"},
    {ACTION_SORT_LEFT, "sort"}, {ACTION_SCREEN, "counters"},
    {ACTION_EVENT, "event"},    {ACTION_SAMPLE_COLUMN, "sample column"},
    {ACTION_EARLIER, "time"},   {0}};

const struct view cpus_view = {
    .title = "CPUs",
    .hints = hints,
    .state_size = sizeof(struct cpus),
    .has_pane = true,
    .draw = draw,
    .handle = handle,
    .lines = table_lines,
    .select = select_row,
    .explain = table_explain,
    .fini = fini,
};
