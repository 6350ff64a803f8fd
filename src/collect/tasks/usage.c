#include "collect/tasks/usage.h"

#include <sys/param.h>

#define each_row(row, usages, usage)                                              \
    for (size_t next_ = (usage)->last_row, row; next_ && (row = next_ - 1, true); \
         next_ = (usages)->earlier_rows.items[row])

static const char *const counter_names[RESOURCE_COUNT] = {
    [RESOURCE_FAULTS] = "page-faults",
    [RESOURCE_SWITCHES] = "context-switches",
};

void task_charge(struct tasks *tasks, struct task *task, int cpu, int64_t run_ns)
{
    value_add(
        &builder_values(tasks->builder, ENTITY_THREAD, task_id(tasks, task), cpu)[THREAD_RUN_NS],
        run_ns);
}

void usages_fini(struct usages *usages)
{
    vec_free(&usages->list);
    map_fini(&usages->indices);
    vec_free(&usages->earlier_rows);
}

struct task_usage *usages_get(struct usages *usages, struct task *task)
{
    struct map_entry *entry = map_insert(&usages->indices, task->key);

    if (!entry->value) {
        vec_push(&usages->list,
                 (struct task_usage){
                     .task = task,
                     .cpu = tasks_watch_cpu(usages->tasks, task->cpu) ? task->cpu : CPU_UNKNOWN,
                     .longest_ns = -1,
                     .queued_ns = MISSING,
                 });
        entry->value = usages->list.count;
        task->was_active = task->process->was_active = true;
    }
    return &usages->list.items[entry->value - 1];
}

static struct interval *interval_of(const struct usages *usages)
{
    return builder_interval(usages->tasks->builder);
}

static int64_t *run_in(const struct usages *usages, size_t row)
{
    return &interval_of(usages)->tables[ENTITY_THREAD].rows.items[row].value[THREAD_RUN_NS];
}

static struct reading *reading_in(const struct usages *usages, size_t row, uint32_t counter)
{
    struct interval *interval = interval_of(usages);
    size_t column = interval_counter_column(interval, counter);

    return &interval_readings(interval, ENTITY_THREAD, row)[column];
}

static int64_t amount_in(const struct usages *usages, size_t row, enum resource resource)
{
    if (resource == RESOURCE_RUN_NS)
        return MAX(*run_in(usages, row), 0);
    return usages->counters[resource]
               ? (int64_t)reading_in(usages, row, usages->counters[resource])->value
               : 0;
}

static void link_row(struct usages *usages, struct task_usage *usage, size_t row)
{
    if (row >= usages->earlier_rows.count)
        vec_resize(&usages->earlier_rows, row + 1);
    usages->earlier_rows.items[row] = usage->last_row;
    usage->last_row = row + 1;
}

static int busiest_first(const void *first, const void *second)
{
    return COMPARE(((const struct task_usage *)second)->used[RESOURCE_RUN_NS],
                   ((const struct task_usage *)first)->used[RESOURCE_RUN_NS]);
}

void usages_gather(struct usages *usages)
{
    struct tasks *tasks = usages->tasks;
    const struct table *table = &interval_of(usages)->tables[ENTITY_THREAD];

    usages->list.count = 0;
    map_clear(&usages->indices);
    for (enum resource i = RESOURCE_FAULTS; tasks->proc->is_present && i < RESOURCE_COUNT; i++)
        usages->counters[i] = builder_counter(tasks->builder, counter_names[i], false);
    for (size_t row = 0; row < table->rows.count; row++) {
        uint32_t id = table->rows.items[row].id;

        if (id >= tasks->by_id.count || !tasks->by_id.items[id])
            continue;

        struct task_usage *usage = usages_get(usages, tasks->by_id.items[id]);

        link_row(usages, usage, row);
        for (enum resource i = 0; i < RESOURCE_COUNT; i++)
            value_add(&usage->used[i], amount_in(usages, row, i));
        if (amount_in(usages, row, RESOURCE_RUN_NS) > usage->longest_ns) {
            usage->longest_ns = amount_in(usages, row, RESOURCE_RUN_NS);
            usage->cpu = table->rows.items[row].cpu;
        }
    }
    vec_sort(&usages->list, busiest_first);
    for (size_t i = 0; i < usages->list.count; i++)
        map_insert(&usages->indices, usages->list.items[i].task->key)->value = i + 1;
}

/* The row under its latest name, on the CPU where it ran longest. */
static size_t main_row(struct usages *usages, struct task_usage *usage)
{
    struct tasks *tasks = usages->tasks;
    uint32_t id = task_id(tasks, usage->task);
    size_t count = interval_of(usages)->tables[ENTITY_THREAD].rows.count;
    size_t row = draft_row(&tasks->builder->draft, ENTITY_THREAD, id, usage->cpu);

    if (row == count) {
        link_row(usages, usage, row);
        *run_in(usages, row) = 0;
    }
    return row;
}

static void add_to_row(struct usages *usages, size_t row, enum resource resource, int64_t amount)
{
    if (resource == RESOURCE_RUN_NS) {
        value_add(run_in(usages, row), amount);
        return;
    }

    struct reading *reading = reading_in(usages, row, usages->counters[resource]);

    reading->value += (uint64_t)amount;
    reading->coverage = 1;
}

int64_t usage_adjust(struct usages *usages, struct task_usage *usage, enum resource resource,
                     int64_t amount)
{
    amount = MAX(amount, -usage->used[resource]);
    if (amount > 0)
        add_to_row(usages, main_row(usages, usage), resource, amount);

    int64_t excess = -amount;

    each_row(row, usages, usage)
    {
        int64_t part = MIN(excess, amount_in(usages, row, resource));

        if (part > 0) {
            add_to_row(usages, row, resource, -part);
            excess -= part;
        }
    }
    usage->used[resource] += amount;
    return amount;
}

void usage_mark(struct usages *usages, struct task_usage *usage, enum resource resource,
                bool is_estimated)
{
    each_row(row, usages, usage)
    {
        struct reading *reading = reading_in(usages, row, usages->counters[resource]);

        if (!is_estimated)
            reading->coverage = 1;
        reading->is_estimated = is_estimated && reading->coverage > 0;
    }
}

void usages_copy_to(struct usages *usages, enum resource resource, uint32_t counter)
{
    vec_each (usage, &usages->list) {
        each_row(row, usages, usage)
        {
            struct reading *reading = reading_in(usages, row, counter);

            if (resource != RESOURCE_RUN_NS)
                *reading = *reading_in(usages, row, usages->counters[resource]);
            else if (*run_in(usages, row) != MISSING || reading->coverage > 0)
                *reading = (struct reading){(uint64_t)amount_in(usages, row, resource), 1,
                                            reading->is_estimated && !usage->is_checked};
        }
    }
}
