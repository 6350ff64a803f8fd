/* The columns of the thread table. */
#include "ui/present/columns.h"

#include <math.h>

#define FOR(grouping) (1U << (grouping))
#define FOR_PROCESSES (FOR(BY_PROCESS) | FOR(BY_TREE))
#define FOR_ONE_PROCESS (FOR(BY_THREAD) | FOR_PROCESSES)

enum fact {
    FACT_TID,
    FACT_PID,
    FACT_MEMBERS,
    FACT_USER,
    FACT_CGROUP,
    FACT_LAST_CPU,
    FACT_HOT_FUNCTION,
};

static const char *cgroup_label(const struct catalog *catalog, const struct task_row *row)
{
    return catalog->cgroups.items[catalog->threads.items[row->thread].cgroup].label;
}

static struct figure fact(const struct column *column, struct table_context *context,
                          const void *item)
{
    const struct task_row *row = item;
    const struct catalog *catalog = &context->model->catalog;
    const struct thread *thread = &catalog->threads.items[row->thread];
    const struct process *process = &catalog->processes.items[row->process];
    bool has_ids = thread->kind != THREAD_KIND_OTHER;

    switch ((enum fact)column->index) {
    case FACT_TID:
        return figure_of_value(has_ids ? thread->tid : MISSING);
    case FACT_PID:
        return figure_of_value(has_ids ? process->pid : MISSING);
    case FACT_MEMBERS:
        return figure_of(row->members);
    case FACT_USER:
        return figure_of_text(process->user);
    case FACT_CGROUP:
        return figure_of_text(cgroup_label(catalog, row));
    case FACT_LAST_CPU:
        return figure_of_value(row->cpu == CPU_UNKNOWN ? MISSING : row->cpu);
    case FACT_HOT_FUNCTION:
        break;
    }
    return figure_of_text(catalog->functions.items[row->hot_function].name);
}

static struct figure name(const struct column *column, struct table_context *context,
                          const void *item)
{
    const struct task_row *row = item;
    const struct catalog *catalog = &context->model->catalog;
    const struct process *process = &catalog->processes.items[row->process];
    enum task_grouping grouping = context->tasks->grouping;

    (void)column;
    if (grouping == BY_CGROUP)
        return figure_of_text(cgroup_label(catalog, row));
    if (context->shows_args && grouping != BY_NAME && process->args)
        return context_text(context, process_command_line(process));
    return figure_of_text(FOR(grouping) & FOR_PROCESSES ? process->name
                                                        : catalog->threads.items[row->thread].comm);
}

static struct figure state(const struct column *column, struct table_context *context,
                           const void *item)
{
    const struct task_row *row = item;

    (void)column, (void)context;
    return figure_of_value(row->value[THREAD_EXIT_NS] == MISSING ? row->value[THREAD_STATE] : 'X');
}

/* clang-format off */
static const struct column before_fields[] = {
    {.key = "tid", .title = "TID", .help = "the thread's id",
     .format = format_integer, .width = 7, .ascends = true, .groupings = FOR(BY_THREAD),
     .value = fact, .index = FACT_TID},
    {.key = "pid", .title = "PID", .help = "the id of its process",
     .format = format_integer, .width = 7, .rank = 7, .ascends = true, .groupings = FOR(BY_THREAD),
     .value = fact, .index = FACT_PID},
    {.key = "pid", .title = "PID", .help = "the process's id",
     .format = format_integer, .width = 7, .ascends = true, .groupings = FOR_PROCESSES,
     .value = fact, .index = FACT_PID},
    {.key = "user", .title = "USER", .help = "who owns the process",
     .width = 8, .rank = 6, .groupings = FOR_ONE_PROCESS, .value = fact, .index = FACT_USER},
    {.key = "comm", .title = "NAME", .help = "its name, or with c its command line",
     .width = 15, .value = name, .role = ROLE_NAME},
    {.key = "threads", .title = "THR", .help = "how many of its threads ran in the window",
     .format = format_integer, .width = 4, .rank = 3, .groupings = ~FOR(BY_THREAD),
     .value = fact, .index = FACT_MEMBERS},
    {.field = &thread_fields[THREAD_STATE], .ascends = true, .groupings = FOR_ONE_PROCESS,
     .value = state},
    {.field = &thread_fields[THREAD_PRIORITY], .ascends = true, .groupings = FOR(BY_THREAD)},
    {.field = &thread_fields[THREAD_NICE], .ascends = true, .groupings = FOR(BY_THREAD)},
    {.key = "last_cpu", .title = "ON", .help = "the CPU that it last ran on most",
     .format = format_integer, .width = 3, .rank = 8, .ascends = true, .groupings = FOR(BY_THREAD),
     .value = fact, .index = FACT_LAST_CPU},
};

static const struct column after_fields[] = {
    {.key = "cgroup", .title = "CGROUP", .help = "its control group, systemd unit or container",
     .width = 14, .full_width = 24, .rank = 7, .groupings = FOR_ONE_PROCESS,
     .value = fact, .index = FACT_CGROUP},
    {.key = "hot_function", .title = "HOT FUNCTION",
     .help = "where most of its samples fell; kernel time counts for the call that entered it, "
             "and code without a symbol for its nearest named caller in the same file",
     .width = 16, .full_width = 60, .rank = 1, .value = fact, .index = FACT_HOT_FUNCTION,
     .role = ROLE_HOT_FUNCTION},
};
/* clang-format on */

void columns_of_tasks(struct columns *columns, const struct catalog *catalog,
                      enum task_grouping grouping, struct counter_choice choice)
{
    *columns = (struct columns){0};
    columns_add(columns, before_fields, LENGTH(before_fields), (int)grouping);
    columns_add_fields(columns, ENTITY_THREAD, before_fields, LENGTH(before_fields));
    columns_add_fields(columns, ENTITY_CGROUP, NULL, 0);
    columns_add_counters(columns, catalog, choice);
    columns_add_fields(columns, ENTITY_PROCESS, NULL, 0);
    columns_add(columns, after_fields, LENGTH(after_fields), (int)grouping);
}
