/* The table of threads as CSV (RFC 4180): one line for each thread in each interval. */
#include "base/clock.h"
#include "ui/output/report.h"
#include "ui/output/writer.h"

#include <math.h>

static bool starts_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text && strchr("=+-@", *text);
}

/*
 * An apostrophe keeps a spreadsheet from running the text as a formula. Where its separator is
 * the semicolon, one of those starts a new cell in spite of the quotes.
 */
static void put_text(FILE *out, const char *text)
{
    putc('"', out);
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == ';') && starts_formula(at))
            putc('\'', out);
        if (*at == '"')
            putc('"', out);
        putc(*at, out);
    }
    putc('"', out);
}

static void put_header(const struct writer_run *run, const struct columns *columns)
{
    fputs("time,duration_s", run->out);
    vec_each (column, &columns->list) {
        char *key = xasprintf("%s%s", column->key, column->is_event_rate ? "_per_s" : "");

        putc(',', run->out);
        if (key[strcspn(key, ",;\"")] || starts_formula(key))
            put_text(run->out, key);
        else
            fputs(key, run->out);
        free(key);
    }
    fputs(run->config->writes_args ? ",estimated,args\n" : ",estimated\n", run->out);
}

static void put_figure(FILE *out, const struct column *column, struct figure figure)
{
    putc(',', out);
    if (figure.text)
        put_text(out, figure.text);
    else if (isfinite(figure.number) && column->field && column->field->unit == UNIT_LETTER)
        put_text(out, format_letter(figure.number).text);
    else if (isfinite(figure.number))
        fprintf(out, "%.15g", round(figure.number * 1e3) / 1e3);
}

static void put_row(const struct writer_run *run, const struct scope *scope,
                    struct thread_report *threads, const struct task_row *row)
{
    const struct process *process = &scope->model->catalog.processes.items[row->process];
    bool is_estimated = scope->span.items[0]->health[HEALTH_ACCOUNTING] != ACCOUNTING_EXACT;

    fprintf(run->out, "%.3f,%.6f", (double)span_wall_end_ns(scope->span) / NS_PER_S,
            (double)span_duration_ns(scope->span) / NS_PER_S);
    vec_each (column, &threads->columns.list) {
        struct figure figure = column->value(column, &threads->context, row);

        put_figure(run->out, column, figure);
        is_estimated |= figure.is_estimated && !isnan(figure.number);
    }
    fprintf(run->out, run->config->writes_args ? ",%d," : ",%d", is_estimated);
    if (run->config->writes_args && process->args) {
        char *command_line = process_command_line(process);

        put_text(run->out, command_line);
        free(command_line);
    }
    putc('\n', run->out);
}

static int write_rows(struct writer_run *run, const struct scope *scope, struct error *error)
{
    struct thread_report threads;

    (void)error;
    thread_report_query(&threads, scope, run->config);
    if (!run->written)
        put_header(run, &threads.columns);
    vec_each (row, &threads.table.rows)
        put_row(run, scope, &threads, row);
    thread_report_fini(&threads);
    return 0;
}

const struct writer csv_writer = {
    .name = "csv",
    .extensions = ".csv",
    .delivery = DELIVER_STREAM,
    .interval = write_rows,
};
