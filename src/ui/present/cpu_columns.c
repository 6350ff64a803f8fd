/* The columns of the CPU table. */
#include "ui/present/columns.h"

static struct figure number(const struct column *column, struct table_context *context,
                            const void *item)
{
    const struct cpu_row *row = item;

    (void)column, (void)context;
    return figure_of_value(row->group < 0 ? MISSING : row->group);
}

static struct figure members(const struct column *column, struct table_context *context,
                             const void *item)
{
    struct focus focus = {0};

    (void)column;
    focus_on_cpus(&focus, context->model->machine, context->cpus->grouping, item);
    return context_text(context, cpu_set_format(&focus.cpus));
}

static struct figure kind(const struct column *column, struct table_context *context,
                          const void *item)
{
    (void)column;
    vec_each (cpu, &context->model->machine->cpus)
        if (cpu->cpu == ((const struct cpu_row *)item)->first_cpu)
            return figure_of_text(cpu->kind);
    return figure_of_text(NULL);
}

static struct figure top_thread(const struct column *column, struct table_context *context,
                                const void *item)
{
    const struct cpu_row *row = item;
    const struct thread *thread = &context->model->catalog.threads.items[row->top_thread];

    (void)column;
    if (row->is_offline || !row->top_thread)
        return figure_of_text(row->is_offline ? "offline, or not watched" : NULL);
    return context_text(context,
                        xasprintf("%s%s %s%%", thread->comm, format_id(thread->tid).text,
                                  format_percent(percent_of(row->top_thread_ns,
                                                            (int64_t)context->cpus->duration_ns))
                                      .text));
}

/* clang-format off */
static const struct column before_fields[] = {
    {.key = "id", .help = "its number",
     .format = format_integer, .width = 5, .ascends = true, .value = number},
    {.key = "cpus", .title = "CPUS", .help = "the CPUs in the group",
     .width = 8, .full_width = 20, .rank = 1, .groupings = ~(1U << BY_CPU), .value = members},
    {.key = "kind", .title = "KIND", .help = "the kind of core",
     .width = 8, .rank = 1, .groupings = 1U << BY_CPU | 1U << BY_CORE | 1U << BY_CORE_KIND,
     .value = kind},
};

static const struct column top_thread_column = {
    .key = "top_thread", .title = "BUSIEST THREAD", .help = "the thread in focus that ran longest there",
    .width = 22, .full_width = 34, .rank = 1, .value = top_thread};
/* clang-format on */

void columns_of_cpus(struct columns *columns, const struct catalog *catalog,
                     enum cpu_grouping grouping, struct counter_choice choice)
{
    static const char *const titles[] = {
        [BY_CPU] = "CPU",   [BY_CORE] = "CORE",      [BY_CACHE] = "CACHE",
        [BY_NODE] = "NODE", [BY_CORE_KIND] = "TYPE",
    };

    *columns = (struct columns){0};
    columns_add(columns, before_fields, LENGTH(before_fields), (int)grouping);
    columns->list.items[0].title = titles[grouping];
    columns_add_fields(columns, ENTITY_CPU, NULL, 0);
    columns_add_counters(columns, catalog, choice);
    vec_push(&columns->list, top_thread_column);
}
