/* The page under `i`. */
#include "base/clock.h"
#include "ui/shell/parts.h"

#include <inttypes.h>
#include <math.h>

#define UNNAMED_FILE_LIMIT 12

static void write_memory(struct page *page, const int64_t *values)
{
    static const struct {
        enum process_value value;
        const char *label;
    } kinds[] = {
        {PROCESS_RSS_BYTES, "resident"},   {PROCESS_PEAK_BYTES, "peak"},
        {PROCESS_ANON_BYTES, "anonymous"}, {PROCESS_SHARED_BYTES, "shared"},
        {PROCESS_SWAP_BYTES, "swap"},      {PROCESS_VIRTUAL_BYTES, "virtual"},
    };
    char *text = xstrdup("");

    for (size_t i = 0; i < LENGTH(kinds); i++) {
        char *longer = xasprintf("%s%s%s %s", text, i ? ", " : "", kinds[i].label,
                                 format_bytes(figure_of_value(values[kinds[i].value]).number).text);

        free(text);
        text = longer;
    }
    page_entry(page, "memory", "%s", text);
    free(text);
}

static void write_calls(struct page *page, const char *label, int64_t calls, int64_t bytes,
                        int64_t time_ns)
{
    if (calls == MISSING || bytes == MISSING || time_ns <= 0)
        page_entry(page, label, "-");
    else if (!calls)
        page_entry(page, label, "none");
    else
        page_entry(page, label, "%s calls a second, %s a call",
                   format_count((double)calls * (double)NS_PER_S / (double)time_ns).text,
                   format_bytes((double)bytes / (double)calls).text);
}

static void write_process(struct page *page, const struct catalog *catalog,
                          const struct task_row *row)
{
    const struct process *process = &catalog->processes.items[row->process];
    const struct process *parent = &catalog->processes.items[catalog_parent(catalog, row->process)];
    const struct cgroup *cgroup =
        &catalog->cgroups.items[catalog->threads.items[row->thread].cgroup];
    const int64_t *values = row->process_value;
    char *command_line = process_command_line(process);

    page_entry(page, "process", "%s%s%s%s", process->name, format_id(process->pid).text,
               process->user ? " of " : "", process->user ? process->user : "");
    if (process->args)
        page_entry(page, "command", "%s", command_line);
    if (parent->key)
        page_entry(page, "parent", "%s (%d)", parent->name, parent->pid);
    if (cgroup->path)
        page_entry(page, "cgroup", "%s", cgroup->path);
    if (row->value[THREAD_EXIT_NS] != MISSING)
        page_entry(page, "exited", "%s", format_clock((uint64_t)row->value[THREAD_EXIT_NS]).text);
    write_memory(page, values);
    write_calls(page, "reads", values[PROCESS_READ_CALLS], values[PROCESS_READ_BYTES],
                values[PROCESS_IO_NS]);
    write_calls(page, "writes", values[PROCESS_WRITE_CALLS], values[PROCESS_WRITE_BYTES],
                values[PROCESS_IO_NS]);
    free(command_line);
}

static void write_counts(struct page *page, const struct catalog *catalog,
                         const struct task_table *table)
{
    for (size_t id = 1; id < table->counter_count; id++) {
        const struct counter *counter = &catalog->counters.items[id];
        double sum = NAN;
        bool is_exact = true;

        vec_each (row, &table->rows) {
            struct total total = row->totals[id];

            if (!isnan(total.value)) {
                sum = (isnan(sum) ? 0 : sum) + total.value;
                is_exact &= !total.is_estimated && total.coverage > 0.999;
            }
        }
        if (!isnan(sum))
            page_entry(page, "counted", "%s%s %s", is_exact ? "" : "~",
                       (counter->is_time ? format_time : format_count)(sum).text, counter->name);
    }
}

static void write_unnamed(struct page *page, const struct scope *scope)
{
    struct unnamed_files unnamed;

    unnamed_files_query(&unnamed, scope);
    if (unnamed.files.count)
        page_heading(page, "Files that lack symbols, by their share of the samples");
    for (size_t i = 0; i < unnamed.files.count && i < UNNAMED_FILE_LIMIT; i++) {
        const struct catalog_file *file =
            &scope->model->catalog.files.items[unnamed.files.items[i].file];
        char *share = xasprintf("%s%%", format_percent(unnamed.files.items[i].percent).text);

        page_entry(page, share, "%s%s%s", *file->file.path ? file->file.path : "unknown code",
                   file->advice ? "\n" : "", file->advice ? file->advice : "");
        free(share);
    }
    vec_free(&unnamed.files);
}

static void write_notices(struct page *page, const struct model *model)
{
    bool has_heading = false;

    for (int topic = -1; topic < NOTICE_TOPIC_COUNT; topic++) {
        const char *text = topic < 0 ? model->failure : model->notices[topic];

        if (!text)
            continue;
        if (!has_heading)
            page_heading(page, "Notices");
        has_heading = true;
        page_text(page, topic < 0 ? STYLE_BAD : STYLE_WARNING, text);
    }
}

void write_details(struct ui *ui, struct page *page)
{
    const struct catalog *catalog = &ui->model.catalog;
    struct selection selection = ui_selection(ui);
    struct scope scope = {&ui->model, ui->scope.span, &selection.focus};
    const struct function *function =
        &catalog->functions.items[catalog_find_function(catalog, selection.function_key)];
    struct task_table table;

    page_heading(page, selection.label[0] ? selection.label : ui_level(ui)->label);
    if (function->key)
        page_entry(page, "function", "%s%s%s", function->name, *function->library ? "\nin " : "",
                   function->library);
    tasks_query(&table, &scope, BY_PROCESS);
    vec_each (row, &table.rows)
        if (table.rows.count == 1 || row->process == selection.process)
            write_process(page, catalog, row);
    if (!function->key)
        write_counts(page, catalog, &table);
    task_table_fini(&table);
    write_unnamed(page, &scope);
    write_notices(page, &ui->model);
}
