/* The page under `i`. */
#include "ui/shell/parts.h"

#include <inttypes.h>
#include <math.h>

#define UNNAMED_FILE_LIMIT 12

static struct short_text shown(const int64_t *values, enum process_value which)
{
    return field_format(&process_fields[which], &(struct row_values){.of[ENTITY_PROCESS] = values});
}

static void write_calls(struct page *page, const char *label, const int64_t *values,
                        enum process_value calls, enum process_value bytes)
{
    if (values[calls] == MISSING || values[bytes] == MISSING || values[PROCESS_IO_NS] <= 0)
        page_entry(page, label, "-");
    else if (!values[calls])
        page_entry(page, label, "no calls");
    else
        page_entry(page, label, "%s calls a second, %s a call", shown(values, calls).text,
                   format_bytes((double)values[bytes] / (double)values[calls]).text);
}

static void write_process(struct page *page, const struct scope *scope, const struct task_row *row)
{
    const struct catalog *catalog = &scope->model->catalog;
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
        page_entry(
            page, "exited", "%s",
            format_clock(span_wall_ns(scope->span, (uint64_t)row->value[THREAD_EXIT_NS])).text);
    page_entry(page, "memory", "resident %s, peak %s, anonymous %s, shared %s, swap %s, virtual %s",
               shown(values, PROCESS_RSS_BYTES).text, shown(values, PROCESS_PEAK_BYTES).text,
               shown(values, PROCESS_ANON_BYTES).text, shown(values, PROCESS_SHARED_BYTES).text,
               shown(values, PROCESS_SWAP_BYTES).text, shown(values, PROCESS_VIRTUAL_BYTES).text);
    write_calls(page, "read()", values, PROCESS_READ_CALLS, PROCESS_READ_BYTES);
    write_calls(page, "write()", values, PROCESS_WRITE_CALLS, PROCESS_WRITE_BYTES);
    page_entry(page, "",
               "These count read(), write() and their kin, such as pread() and sendfile(). "
               "They leave out mapped files, send(), recv(), splice() and io_uring.");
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
            write_process(page, &scope, row);
    if (!function->key)
        write_counts(page, catalog, &table);
    task_table_fini(&table);
    write_unnamed(page, &scope);
    write_notices(page, &ui->model);
}
