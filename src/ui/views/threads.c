/* The Threads view. */
#include "ui/views/thread_table.h"

#include <stdio.h>

static void draw(struct ui *ui, void *state, struct canvas *canvas, struct rect area)
{
    struct thread_table *threads = state;

    if (threads->table.stamp != ui_stamp(ui))
        thread_table_load(threads, ui);
    table_draw(&threads->table, canvas, area, ui_search(ui),
               ui_scope(ui)->focus->filter[0]
                   ? "No thread that matches the filter ran in this window."
                   : "No thread in focus ran in this window.");
}

static void select_row(struct ui *ui, void *state, struct selection *selection)
{
    const struct thread_table *threads = state;
    const struct catalog *catalog = &ui_scope(ui)->model->catalog;
    const struct task_row *row = table_row(&threads->table);
    enum task_grouping grouping = threads->grouping;

    if (!row)
        return;

    const char *name = task_name(catalog, grouping, row);

    focus_on_task(&selection->focus, catalog, grouping, row);
    if (thread_waits_get(&threads->waits, row->key).is_parked)
        selection->focus.folds_idle_waits = false;
    if (grouping == BY_NAME || grouping == BY_CGROUP) {
        snprintf(selection->label, sizeof selection->label, "%s", name);
        return;
    }
    selection->process = row->process;
    snprintf(selection->label, sizeof selection->label, "%.56s%s%s", name,
             format_id(grouping == BY_THREAD ? catalog->threads.items[row->thread].tid
                                             : catalog->processes.items[row->process].pid)
                 .text,
             grouping == BY_TREE ? " tree" : "");
}

static void regroup(struct ui *ui, struct thread_table *threads)
{
    static const char *const meanings[TASK_GROUPING_COUNT] = {
        [BY_THREAD] = "thread", [BY_PROCESS] = "process",
        [BY_NAME] = "name",     [BY_TREE] = "process, with its descendants' figures",
        [BY_CGROUP] = "cgroup",
    };

    threads->grouping = (threads->grouping + 1) % TASK_GROUPING_COUNT;
    threads->table.stamp = 0;
    threads->table.cursor = (struct cursor){0};
    ui_say(ui, "A row for each %s.", meanings[threads->grouping]);
}

static bool handle(struct ui *ui, void *state, const struct key_input *input)
{
    struct thread_table *threads = state;
    const struct task_row *row = table_row(&threads->table);

    switch (input->action) {
    case ACTION_ENTER:
        if (row)
            ui_drill(ui, row->members > 1 ? VIEW_THREADS : VIEW_FUNCTIONS);
        return true;
    case ACTION_SAMPLE_COLUMN:
        ui_sample_column(ui, threads->table.sort);
        return true;
    case ACTION_GROUP:
        regroup(ui, threads);
        return true;
    case ACTION_SORT_BY_CPU:
        table_choose_sort(&threads->table, "cpu_pct");
        return true;
    case ACTION_SORT_BY_MEMORY:
        table_choose_sort(&threads->table, "rss_bytes");
        return true;
    case ACTION_SORT_BY_ID:
        table_choose_sort(&threads->table, threads->grouping == BY_THREAD ? "tid" : "pid");
        return true;
    case ACTION_OFF_CPU:
        /* The question has changed, so the top row has the answer again. */
        table_choose_sort(&threads->table, "");
        threads->table.cursor = (struct cursor){0};
        return false;
    default:
        return table_handle(&threads->table, input, ui_search(ui));
    }
}

static void explain(const void *state, struct page *page)
{
    table_explain(state, page);
    page_entry(page, "a faint name", "has exited");
}

static const struct hint hints[] = {{ACTION_ENTER, "drill"},
                                    {ACTION_SORT_LEFT, "sort"},
                                    {ACTION_SEARCH, "search"},
                                    {ACTION_GROUP, "group"},
                                    {ACTION_OFF_CPU, "waits"},
                                    {ACTION_EARLIER, "time"},
                                    {ACTION_DETAILS, "details"},
                                    {ACTION_COMMAND_LINES, "commands"},
                                    {ACTION_SCREEN, "counters"},
                                    {ACTION_EVENT, "event"},
                                    {ACTION_SAMPLE_COLUMN, "sample column"},
                                    {ACTION_BASELINE, "baseline"},
                                    {ACTION_TREE, "tree"},
                                    {ACTION_FILTER, "filter"},
                                    {ACTION_WRITE, "write"},
                                    {0}};

const struct view threads_view = {
    .title = "Threads",
    .hints = hints,
    .state_size = sizeof(struct thread_table),
    .has_pane = true,
    .draw = draw,
    .handle = handle,
    .lines = table_lines,
    .select = select_row,
    .explain = explain,
    .fini = thread_table_fini,
};
