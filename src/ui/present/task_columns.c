/* The columns of the thread table. */
#include "ui/present/counter_columns.h"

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
    FACT_RSS,
    FACT_BLOCKED,
    FACT_THROTTLED,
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
    int64_t duration_ns = (int64_t)context->tasks->duration_ns;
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
    case FACT_RSS:
        return figure_of_value(row->process_value[PROCESS_RSS_BYTES]);
    case FACT_BLOCKED:
        return figure_of(percent_of(row->blocked_ns, duration_ns));
    case FACT_THROTTLED:
        return figure_of(percent_of(row->throttled_ns, duration_ns));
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

static struct figure level(const struct column *column, struct table_context *context,
                           const void *item)
{
    (void)context;
    return figure_of_value(((const struct task_row *)item)->value[column->index]);
}

static struct figure state(const struct column *column, struct table_context *context,
                           const void *item)
{
    const struct task_row *row = item;

    return row->value[THREAD_EXIT_NS] == MISSING ? level(column, context, item) : figure_of('X');
}

static struct figure time_share(const struct column *column, struct table_context *context,
                                const void *item)
{
    const struct task_row *row = item;

    return figure_of(percent_of(row->value[column->index], (int64_t)context->tasks->duration_ns));
}

static struct figure mode_share(const struct column *column, struct table_context *context,
                                const void *item)
{
    const struct task_row *row = item;
    int64_t both_ns = row->value[THREAD_USER_NS];

    value_add(&both_ns, row->value[THREAD_SYSTEM_NS]);
    return figure_of(percent_of(row->value[column->index], both_ns) / 100 *
                     percent_of(row->value[THREAD_RUN_NS], (int64_t)context->tasks->duration_ns));
}

/* clang-format off */
static const struct column before_counters[] = {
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
     .width = 15, .value = name},
    {.key = "threads", .title = "THR", .help = "how many of its threads ran in the window",
     .format = format_integer, .width = 4, .rank = 3, .groupings = ~FOR(BY_THREAD),
     .value = fact, .index = FACT_MEMBERS},
    {.key = "state", .title = "S",
     .help = "at the window's end: R running, S sleeping, D in I/O, T stopped, X exited",
     .format = format_letter, .width = 1, .rank = 5, .ascends = true, .groupings = FOR_ONE_PROCESS,
     .value = state, .index = THREAD_STATE},
    {.key = "priority", .title = "PRI", .help = "20 plus nice, or negative for real time",
     .format = format_integer, .width = 4, .rank = 5, .ascends = true, .groupings = FOR(BY_THREAD),
     .value = level, .index = THREAD_PRIORITY},
    {.key = "nice", .title = "NI", .help = "the nice value",
     .format = format_integer, .width = 3, .rank = 8, .ascends = true, .hides_zero = true,
     .groupings = FOR(BY_THREAD), .value = level, .index = THREAD_NICE},
    {.key = "last_cpu", .title = "ON", .help = "the CPU that it last ran on most",
     .format = format_integer, .width = 3, .rank = 8, .ascends = true, .groupings = FOR(BY_THREAD),
     .value = fact, .index = FACT_LAST_CPU},
    {.key = "cpu_pct", .title = "CPU%", .help = "time running; 100 is one CPU",
     .format = format_percent, .width = 6, .value = time_share, .index = THREAD_RUN_NS},
    {.key = "user_pct", .title = "USR%", .help = "the part of CPU% spent in user space",
     .format = format_percent, .width = 5, .rank = 5, .value = mode_share, .index = THREAD_USER_NS},
    {.key = "system_pct", .title = "SYS%", .help = "the part of CPU% spent in the kernel",
     .format = format_percent, .width = 5, .rank = 3,
     .value = mode_share, .index = THREAD_SYSTEM_NS},
    {.key = "preempted_pct", .title = "PREE%",
     .help = "time waiting for a CPU after being preempted; also after a wake-up, where the "
             "kernel lets that be seen",
     .format = format_percent, .width = 5, .rank = 4,
     .value = time_share, .index = THREAD_PREEMPTED_NS},
    {.key = "blocked_pct", .title = "BLK%",
     .help = "time blocked: asleep, on a lock or in I/O; o shows on what",
     .format = format_percent, .width = 5, .rank = 4, .value = fact, .index = FACT_BLOCKED},
    {.key = "throttled_pct", .title = "THROT%", .help = "time that a CPU quota held its cgroup back",
     .format = format_percent, .width = 6, .rank = 1, .hides_zero = true,
     .value = fact, .index = FACT_THROTTLED},
};

static const struct column after_counters[] = {
    {.key = "rss_bytes", .title = "RSS", .help = "the process's resident memory",
     .format = format_bytes, .width = 5, .rank = 3, .value = fact, .index = FACT_RSS},
    {.key = "cgroup", .title = "CGROUP", .help = "its control group, systemd unit or container",
     .width = 14, .full_width = 24, .rank = 7, .groupings = FOR_ONE_PROCESS,
     .value = fact, .index = FACT_CGROUP},
    {.key = "hot_function", .title = "HOT FUNCTION",
     .help = "where most of its samples fell; kernel time counts for the call that entered it, "
             "and code without a symbol for its nearest named caller in the same file",
     .width = 16, .full_width = 60, .rank = 1, .value = fact, .index = FACT_HOT_FUNCTION},
};
/* clang-format on */

void columns_of_tasks(struct columns *columns, const struct catalog *catalog,
                      enum task_grouping grouping, struct counter_choice choice)
{
    *columns = (struct columns){0};
    columns_add(columns, before_counters, LENGTH(before_counters), (int)grouping);
    columns_add_counters(columns, catalog, choice);
    columns_add(columns, after_counters, LENGTH(after_counters), (int)grouping);
}
