/* Each interval as tables to read, in the manner of top -b. */
#include "model/query/chains.h"
#include "model/query/functions.h"
#include "model/query/stack_tree.h"
#include "ui/output/report.h"
#include "ui/output/writer.h"
#include "ui/present/text_width.h"

#include <math.h>
#include <sys/param.h>

#define FUNCTION_LIMIT 10
#define CHAIN_LIMIT 5
#define CHAIN_FRAMES 8
#define TEXT_WIDTH_LIMIT 60 /* a longer text pushes the rest of its own line aside */

struct shown {
    const struct column *column;
    int width;
};

/* The text lasts until the next call. */
static const char *cell_text(const struct column *column, struct table_context *context,
                             const void *row, struct short_text *number)
{
    if (!row)
        return column->title;

    struct figure figure = column->value(column, context, row);

    if (!column->format && !figure.is_estimated)
        return figure.text ? figure.text : "-";
    *number = column_format(column, figure);
    return number->text;
}

/* The titles for a NULL row. */
static void put_line(FILE *out, const struct shown *shown, size_t count,
                     struct table_context *context, const void *row)
{
    for (size_t i = 0; i < count; i++) {
        struct short_text number;
        const char *text = cell_text(shown[i].column, context, row, &number);
        int padding = MAX(shown[i].width - text_width(text), 0);

        if (shown[i].column->format)
            fprintf(out, "%s%*s%s", i ? " " : "", padding, "", text);
        else
            fprintf(out, "  %s%*s", text, i + 1 < count ? padding : 0, "");
    }
    putc('\n', out);
}

/* Shows the common columns that have something in them, and the one that is sorted by. */
static void put_table(FILE *out, const struct columns *columns, const struct column *sorted,
                      struct table_context *context, struct rows rows)
{
    VEC(struct shown) shown = {0};

    if (!rows.count)
        return;
    vec_each (column, &columns->list) {
        struct short_text number;
        int width = column->width;

        if (column != sorted && column->rank &&
            (column->rank > RANK_COMMON || column_is_empty(column, context, rows)))
            continue;
        for (size_t i = 0; i < rows.count; i++) {
            int needed = text_width(cell_text(column, context, rows_at(rows, i), &number));

            width = MAX(width, MIN(needed, TEXT_WIDTH_LIMIT));
        }
        vec_push(&shown, (struct shown){column, width});
    }
    putc('\n', out);
    put_line(out, shown.items, shown.count, context, NULL);
    for (size_t i = 0; i < rows.count; i++)
        put_line(out, shown.items, shown.count, context, rows_at(rows, i));
    vec_free(&shown);
}

static void put_cpus(const struct writer_run *run, const struct scope *scope)
{
    struct cpu_table table;
    struct columns columns;
    struct table_context context = {.model = scope->model, .cpus = &table};

    cpus_query(&table, scope, BY_CPU);
    columns_of_cpus(&columns, &scope->model->catalog, BY_CPU, counter_choice_of(run->config));
    put_table(run->out, &columns, NULL, &context, ROWS(&table.rows));
    table_context_fini(&context);
    columns_fini(&columns);
    cpu_table_fini(&table);
}

static void put_threads(const struct writer_run *run, const struct scope *scope)
{
    const char *sort = run->config->sort;
    struct thread_report threads;

    thread_report_query(&threads, scope, run->config);
    threads.context.shows_args = run->config->writes_args;
    put_table(run->out, &threads.columns, sort ? columns_find(&threads.columns, sort) : NULL,
              &threads.context, ROWS(&threads.table.rows));
    thread_report_fini(&threads);
}

/* The heaviest by their own time, and any that stalls its thread. */
static void put_functions(FILE *out, const struct scope *scope, const struct profile *profile)
{
    struct function_table table;

    functions_query(&table, scope, profile, BY_FUNCTION);
    functions_find_runs(&table, scope);
    fputs("\n  SELF% TOTAL%  LONGEST  FUNCTION\n", out);
    vec_each (row, &table.rows) {
        const struct function *function = &profile->catalog->functions.items[row->function];

        if (!row->is_stall && (row - table.rows.items >= FUNCTION_LIMIT || !row->self.weight))
            continue;
        fprintf(out, *function->library ? "%7s %6s %8s  %s (%s)" : "%7s %6s %8s  %s%s",
                format_percent(profile_percent(profile, row->self.weight)).text,
                format_percent(profile_percent(profile, row->total.weight)).text,
                format_time(figure_of_value(row->longest_run_ns).number).text, function->name,
                function->library);
        fputs(row->is_stall ? "  <- rare long runs\n" : "\n", out);
    }
    vec_free(&table.rows);
}

static void put_chains(FILE *out, const struct scope *scope)
{
    struct focus focus = *scope->focus;
    struct profile profile;
    struct chain_pairs lists[MATCH_COUNT];

    focus.folds_kernel = true;
    profile_query(&profile, &(struct scope){scope->model, scope->span, &focus});
    chains_query(lists,
                 &(struct chains_request){&profile, .limit = CHAIN_LIMIT, .keeps_ties = true});
    fputs("\n SHARE%  CALLCHAIN, INNERMOST FIRST\n", out);
    vec_each (leaf, &lists[MATCH_BOTH].rows) {
        uint32_t node = leaf->new_node;

        fprintf(out, "%7s", format_percent(profile_percent(&profile, leaf->new_sum.weight)).text);
        for (int i = 0; node && i < CHAIN_FRAMES; i++, node = profile.nodes.items[node].parent) {
            char *name = exported_name(profile_function(&profile, node));

            fprintf(out, "%s%s", i ? " < " : "  ", name);
            free(name);
        }
        fputs(node ? " < ...\n" : "\n", out);
    }
    vec_free(&lists[MATCH_BOTH].rows);
    profile_fini(&profile);
}

static void put_summary(FILE *out, const struct scope *scope, const struct unit *unit)
{
    const int64_t *health = scope->span.items[0]->health;
    const char *target = scope->model->machine->target;
    double whole = stacks_percent(health, HEALTH_STACKS_WHOLE);

    fprintf(out, "pmutop %s, %s of %s", format_clock(span_wall_end_ns(scope->span)).text,
            format_time((double)span_duration_ns(scope->span)).text,
            target ? target : "the whole machine");
    if (*unit->name)
        fprintf(out, ", stacks by %s", unit->name);
    fprintf(out, "\n%s samples, %s lost",
            format_integer(figure_of_value(health[HEALTH_SAMPLES]).number).text,
            format_integer(figure_of_value(health[HEALTH_LOST]).number).text);
    if (!isnan(whole))
        fprintf(out, ", %s%% of stacks whole", format_percent(whole).text);
    if (accounting_name(health))
        fprintf(out, ", accounting %s", accounting_name(health));
    putc('\n', out);
}

static void put_machine(FILE *out, const struct interval *interval)
{
    struct row_values values = interval_values(interval);
    int written = 0;

    vec_each (field, &entity_fields[ENTITY_MACHINE])
        if (field->title && !isnan(field_figure(field, &values)))
            fprintf(out, "%s%s %s", written++ ? ", " : "", field->title,
                    field_format(field, &values).text);
    if (written)
        putc('\n', out);
}

static int write_tables(struct writer_run *run, const struct scope *scope, struct error *error)
{
    struct profile profile;

    (void)error;
    profile_query(&profile, scope);
    if (run->written)
        putc('\n', run->out);
    put_summary(run->out, scope, &profile.unit);
    put_machine(run->out, scope->span.items[0]);
    put_cpus(run, scope);
    put_threads(run, scope);
    if (profile.nodes.items[0].total.weight) {
        put_functions(run->out, scope, &profile);
        put_chains(run->out, scope);
    }
    profile_fini(&profile);
    return 0;
}

const struct writer text_writer = {
    .name = "text",
    .extensions = ".txt",
    .delivery = DELIVER_STREAM,
    .interval = write_tables,
};
