#include "ui/output/report.h"

double stacks_percent(const int64_t *health, enum health_value which)
{
    int64_t stacks = health[HEALTH_STACKS_WHOLE];

    value_add(&stacks, health[HEALTH_STACKS_JOINED]);
    value_add(&stacks, health[HEALTH_STACKS_TRUNCATED]);
    return percent_of(health[which], stacks);
}

const char *accounting_name(const int64_t *health)
{
    static const char *const names[] = {
        [ACCOUNTING_EXACT] = "exact",
        [ACCOUNTING_ESTIMATED] = "estimated",
        [ACCOUNTING_PROC] = "proc",
    };
    uint64_t accounting = (uint64_t)health[HEALTH_ACCOUNTING];

    return accounting < LENGTH(names) ? names[accounting] : NULL;
}

struct row_values interval_values(const struct interval *interval)
{
    return (struct row_values){
        .of = {[ENTITY_MACHINE] = interval->machine, [ENTITY_HEALTH] = interval->health},
        .duration_ns = interval_duration_ns(interval)};
}

static bool has_run(const struct task_table *table, const struct task_row *row)
{
    for (size_t id = 1; id < table->counter_count; id++)
        if (row->totals[id].value > 0)
            return true;
    return row->value[THREAD_RUN_NS] > 0 || row->value[THREAD_PREEMPTED_NS] > 0 || row->weight;
}

struct counter_choice counter_choice_of(const struct ui_config *config)
{
    struct error unused; /* the name was checked at the start */

    return (struct counter_choice){screens_find(config->screens, config->screen, &unused),
                                   config->events};
}

void thread_report_query(struct thread_report *report, const struct scope *scope,
                         const struct ui_config *config)
{
    struct task_table *table = &report->table;
    size_t kept = 0;

    tasks_query(table, scope, BY_THREAD);
    tasks_find_hot_functions(table, scope);
    vec_each (row, &table->rows)
        if (has_run(table, row))
            table->rows.items[kept++] = *row;
    table->rows.count = kept;
    columns_of_tasks(&report->columns, &scope->model->catalog, BY_THREAD,
                     counter_choice_of(config));
    report->context = (struct table_context){.model = scope->model, .tasks = table};

    const struct column *sorted =
        config->sort ? columns_find(&report->columns, config->sort) : NULL;

    if (sorted && kept)
        column_sort(sorted, &report->context, ROWS(&table->rows), false);
}

void thread_report_fini(struct thread_report *report)
{
    table_context_fini(&report->context);
    columns_fini(&report->columns);
    task_table_fini(&report->table);
}
