#include "ui/batch/report.h"

double stacks_percent(const int64_t *health, enum health_value which)
{
    int64_t stacks = health[HEALTH_STACKS_WHOLE];

    value_add(&stacks, health[HEALTH_STACKS_JOINED]);
    value_add(&stacks, health[HEALTH_STACKS_CUT]);
    return percent_of(health[which] == MISSING ? 0 : health[which], stacks);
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

static bool has_run(const struct task_table *table, const struct task_row *row)
{
    for (size_t id = 1; id < table->counter_count; id++)
        if (row->totals[id].value > 0)
            return true;
    return row->value[THREAD_RUN_NS] > 0 || row->value[THREAD_PREEMPTED_NS] > 0 || row->weight;
}

void running_threads_query(struct task_table *table, const struct scope *scope)
{
    size_t kept = 0;

    tasks_query(table, scope, BY_THREAD);
    tasks_find_hot_functions(table, scope);
    vec_each (row, &table->rows)
        if (has_run(table, row))
            table->rows.items[kept++] = *row;
    table->rows.count = kept;
}
