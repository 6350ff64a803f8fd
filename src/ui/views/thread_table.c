#include "ui/views/thread_table.h"

#include "model/query/series.h"
#include "ui/widgets/change.h"
#include "ui/widgets/graphs.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#define BRANCH_DEPTH_LIMIT 12
#define NAMESAKE_ROWS 8 /* the busiest; only namesakes among them earn a wider column */

static uint64_t key_of(const void *row)
{
    return ((const struct task_row *)row)->key;
}

static bool matches(struct table_context *context, const void *item, const char *search)
{
    const struct task_row *row = item;
    const struct catalog *catalog = &context->model->catalog;
    const struct process *process = &catalog->processes.items[row->process];
    char *command_line = process_command_line(process);
    char *text = xasprintf("%s\n%d\n%d", command_line, process->pid,
                           catalog->threads.items[row->thread].tid);
    bool found = strcasestr(text, search) != NULL;

    free(text);
    free(command_line);
    return found;
}

static size_t series(struct table_context *context, const uint64_t *keys, size_t count,
                     size_t points, float *values)
{
    const struct thread_table *threads = context->view;
    struct scope recent = ui_recent_scope(threads->ui, points);

    points = MIN(points, recent.span.count);
    series_of_tasks(&recent, threads->grouping, keys, count, points, values);
    return points;
}

/* The row's process, if the row bears its name and its command line is known; or NULL. */
static const struct process *eponym(const struct catalog *catalog, enum task_grouping grouping,
                                    const struct task_row *row)
{
    const struct process *process = &catalog->processes.items[row->process];

    return grouping != BY_NAME && grouping != BY_CGROUP && process->args &&
                   strcmp(task_name(catalog, grouping, row), process->name) == 0
               ? process
               : NULL;
}

/* Once found they stay, so that the columns do not jump about. */
static void find_namesakes(struct thread_table *threads, const struct catalog *catalog)
{
    const struct process *seen[NAMESAKE_ROWS];
    size_t count = MIN(threads->tasks.rows.count, NAMESAKE_ROWS);

    for (size_t i = 0; i < count; i++) {
        const struct process *process = seen[i] =
            eponym(catalog, threads->grouping, &threads->tasks.rows.items[i]);

        for (size_t j = 0; process && j < i; j++)
            threads->has_namesakes |=
                seen[j] && strcmp(seen[j]->name, process->name) == 0 &&
                (seen[j]->args_size != process->args_size ||
                 memcmp(seen[j]->args, process->args, process->args_size) != 0);
    }
}

static void draw_name(const struct column *column, struct table_context *context, const void *item,
                      struct pen *pen)
{
    const struct thread_table *threads = context->view;
    const struct task_row *row = item;
    const struct catalog *catalog = &context->model->catalog;
    const char *text = column->value(column, context, row).text;
    uint64_t branch = map_get(&threads->branches, row->key);
    struct style style = STYLE_PLAIN;

    for (int level = branch ? 62 - __builtin_clzll(branch) : -1; level >= 0; level--)
        pen_text(pen, STYLE_FRAME,
                 (const char *[]){"  ", "│ ", "└ ", "├ "}[(level ? 0 : 2) + (branch >> level & 1)]);
    if (row->value[THREAD_EXIT_NS] != MISSING)
        style = STYLE_FAINT;
    else if (catalog->threads.items[row->thread].kind == THREAD_KIND_KERNEL)
        style = STYLE_KERNEL;
    if (threads->has_namesakes && eponym(catalog, threads->grouping, row))
        text = context_text(context, process_command_line(&catalog->processes.items[row->process]))
                   .text;
    if (text && text == context->scratch)
        draw_command_line(pen, style, text);
    else
        pen_text(pen, style, task_name(catalog, threads->grouping, row));
}

static void draw_hot_function(const struct column *column, struct table_context *context,
                              const void *item, struct pen *pen)
{
    const struct task_row *row = item;
    const struct function *function = &context->model->catalog.functions.items[row->hot_function];

    (void)column;
    if (row->hot_function)
        pen_text(pen, theme_function(function), function->name);
}

static struct figure has_states(const struct column *column, struct table_context *context,
                                const void *item)
{
    (void)column, (void)context;
    return figure_of_value(((const struct task_row *)item)->value[THREAD_BLOCKED_NS]);
}

static void draw_states(const struct column *column, struct table_context *context,
                        const void *item, struct pen *pen)
{
    const struct task_row *row = item;
    double run = fmax((double)row->value[THREAD_RUN_NS], 0);
    double active = run + fmax((double)row->value[THREAD_PREEMPTED_NS], 0);
    double known = active + (double)row->value[THREAD_BLOCKED_NS];
    double whole = known + fmax((double)row->value[THREAD_UNKNOWN_NS], 0);
    int width = pen_room(pen);

    (void)column, (void)context;
    if (row->value[THREAD_BLOCKED_NS] == MISSING || whole <= 0)
        return;

    int running = (int)lround(run / whole * width);
    int runnable = (int)lround(active / whole * width);

    pen_repeat(pen, STYLE_GOOD, L'■', running);
    pen_repeat(pen, STYLE_WARNING, L'━', runnable - running);
    pen_repeat(pen, STYLE_FRAME, L'·', (int)lround(known / whole * width) - runnable);
    pen_repeat(pen, STYLE_FRAME, L'?', width);
}

static struct figure event_share(const struct column *column, struct table_context *context,
                                 const void *row)
{
    const struct thread_table *threads = context->view;

    (void)column;
    return figure_of(
        profile_percent(ui_profile(threads->ui), ((const struct task_row *)row)->weight));
}

static bool samples_other_than_time(const struct scope *scope)
{
    struct unit unit = scope_unit(scope);

    return scope->focus->weighting == WEIGH_ON_CPU && unit.counter &&
           !counter_follows_time(&scope->model->catalog.counters.items[unit.counter]);
}

static struct figure wait_share(const struct column *column, struct table_context *context,
                                const void *row)
{
    const struct thread_table *threads = context->view;
    struct thread_wait wait = thread_waits_get(&threads->waits, key_of(row));

    (void)column;
    return figure_of(
        percent_of(wait.wait ? (int64_t)wait.weight : MISSING, threads->waits.duration_ns));
}

static struct figure wait_site(const struct column *column, struct table_context *context,
                               const void *row)
{
    const struct thread_table *threads = context->view;
    const struct function *functions = context->model->catalog.functions.items;
    struct thread_wait wait = thread_waits_get(&threads->waits, key_of(row));

    (void)column;
    if (!wait.callers[0])
        return figure_of_text(functions[wait.wait].name);
    return context_text(context,
                        xasprintf("%s ‹ %s%s%s", functions[wait.wait].name,
                                  functions[wait.callers[0]].name, wait.callers[1] ? " ‹ " : "",
                                  wait.callers[1] ? functions[wait.callers[1]].name : ""));
}

static struct figure load_change(const struct column *column, struct table_context *context,
                                 const void *item)
{
    const struct thread_table *threads = context->view;

    (void)column;
    return figure_of(
        task_load_change(&threads->old_loads, &context->model->catalog, context->tasks, item));
}

/* clang-format off */
static const struct column states_column = {
    .title = "STATES", .help = "its time: ■ running, ━ waiting for a CPU, · blocked, ? not known",
    .width = 8, .full_width = 10, .rank = 4, .value = has_states, .draw = draw_states};
static const struct column event_column = {
    .key = "event_pct", .title = "SHARE%", .help = "its share of the sampled event",
    .format = format_percent, .width = 7, .value = event_share};
static const struct column wait_column = {
    .key = "wait_pct", .title = "WAIT%",
    .help = "time in locks, I/O and waiting for a CPU; sleeps, polls and conditions are idle",
    .format = format_percent, .width = 6, .value = wait_share};
static const struct column wait_site_column = {
    .key = "waits_for", .title = "WAITS FOR", .help = "its heaviest wait, and who asked for it",
    .width = 33, .full_width = 70, .value = wait_site};
static const struct column change_column = {
    .key = "change", .title = "ΔCPU%",
    .help = "the change in CPU% since the baseline; a restarted program is matched by name",
    .format = format_signed, .width = SHARE_CHANGE_WIDTH, .value = load_change};
/* clang-format on */

struct tree_order {
    struct thread_table *threads;
    struct task_row *sorted;
    struct map first_child; /* both hold an index + 1 */
    size_t *next_sibling;
    size_t count;
};

static void add_subtree(struct tree_order *order, uint64_t parent_key, uint64_t branch)
{
    for (size_t at = map_get(&order->first_child, parent_key); at;
         at = order->next_sibling[at - 1]) {
        const struct task_row *row = &order->sorted[at - 1];
        uint64_t own = branch >> BRANCH_DEPTH_LIMIT ? branch : branch << 1;

        own = branch ? (own & ~UINT64_C(1)) | (order->next_sibling[at - 1] != 0) : 1;
        order->threads->tasks.rows.items[order->count++] = *row;
        map_insert(&order->threads->branches, row->key)->value = own;
        add_subtree(order, row->key, own);
    }
}

/* Puts children under their parents, and keeps siblings in the order that they have. */
static void order_as_tree(struct thread_table *threads)
{
    size_t count = threads->tasks.rows.count;
    struct tree_order order = {
        .threads = threads,
        .sorted = xmemdup(threads->tasks.rows.items, count * sizeof *order.sorted),
        .next_sibling = xcalloc(count, sizeof *order.next_sibling),
    };

    vec_each (row, &threads->tasks.rows)
        map_insert(&threads->branches, row->key);
    for (size_t i = count; i-- > 0;) {
        uint64_t parent = order.sorted[i].parent_key;
        struct map_entry *first =
            map_insert(&order.first_child, map_find(&threads->branches, parent) ? parent : 0);

        order.next_sibling[i] = first->value;
        first->value = i + 1;
    }
    add_subtree(&order, 0, 0);
    /* Parents that form a loop have no root. */
    for (size_t i = 0; i < count; i++)
        if (!map_get(&threads->branches, order.sorted[i].key))
            threads->tasks.rows.items[order.count++] = order.sorted[i];
    free(order.sorted);
    free(order.next_sibling);
    map_fini(&order.first_child);
}

static void adapt_columns(struct thread_table *threads, bool shows_args, bool shows_waits)
{
    static const char *const titles[TASK_GROUPING_COUNT] = {
        [BY_THREAD] = "THREAD",     [BY_PROCESS] = "PROCESS", [BY_NAME] = "NAME",
        [BY_TREE] = "PROCESS TREE", [BY_CGROUP] = "CGROUP",
    };
    bool is_wide = shows_args || (threads->has_namesakes && threads->grouping != BY_NAME) ||
                   threads->grouping == BY_TREE || threads->grouping == BY_CGROUP;

    vec_each (column, &threads->table.columns.list) {
        if (column->role == ROLE_NAME) {
            column->title = titles[threads->grouping];
            column->draw = draw_name;
            column->width = shows_args && !shows_waits ? 44 : is_wide ? 28 : column->width;
            column->full_width = shows_args ? 160 : is_wide ? 48 : 0;
        } else if (column->role == ROLE_HOT_FUNCTION) {
            column->draw = draw_hot_function;
            *column = shows_waits ? wait_site_column : *column;
        } else if (column->field == &thread_fields[THREAD_RUN_NS]) {
            column->rank = shows_waits && is_wide;
        } else if (shows_args && column->rank > 3) {
            column->rank = RANK_HIDDEN;
        }
    }
}

void thread_table_load(struct thread_table *threads, struct ui *ui)
{
    const struct scope *scope = ui_scope(ui);
    const struct settings *settings = ui_settings(ui);
    struct table_widget *table = &threads->table;
    bool shows_waits = scope->focus->weighting == WEIGH_OFF_CPU;
    const char *usual = shows_waits ? "wait_pct" : "cpu_pct";

    thread_table_fini(threads);
    threads->ui = ui;
    tasks_query(&threads->tasks, scope, threads->grouping);
    find_namesakes(threads, &scope->model->catalog);
    columns_of_tasks(&table->columns, &scope->model->catalog, threads->grouping,
                     settings->counters);
    adapt_columns(threads, settings->shows_args, shows_waits);
    columns_insert(&table->columns, "cpu_pct", &table_history);
    if (!settings->shows_args)
        columns_insert(&table->columns, "blocked_pct", &states_column);
    if (shows_waits) {
        thread_waits_query(&threads->waits, scope, threads->grouping);
        columns_insert(&table->columns, "cpu_pct", &wait_column);
    } else {
        tasks_find_hot_functions(&threads->tasks, scope);
    }
    if (samples_other_than_time(scope)) {
        columns_insert(&table->columns, "cpu_pct", &event_column);
        usual = event_column.key;
    }
    if (scope->model->baseline) {
        threads->old_loads = old_loads_query(&threads->tasks, ui_baseline_scope(ui));
        columns_insert(&table->columns, "cpu_pct", &change_column);
    }
    table->context = (struct table_context){scope->model, &threads->tasks,
                                            .shows_args = settings->shows_args, .view = threads};
    table->rows = ROWS(&threads->tasks.rows);
    table->key = key_of;
    table->matches = matches;
    table->series = series;
    table_load(table, settings->sort && columns_find(&table->columns, settings->sort)
                          ? settings->sort
                          : usual);
    if (threads->grouping == BY_TREE)
        order_as_tree(threads);
    table->stamp = ui_stamp(ui);
}

void thread_table_fini(void *state)
{
    struct thread_table *threads = state;

    table_fini(&threads->table);
    task_table_fini(&threads->tasks);
    thread_waits_fini(&threads->waits);
    map_fini(&threads->old_loads);
    map_fini(&threads->branches);
}
