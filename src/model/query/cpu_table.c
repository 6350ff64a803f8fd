/* The table of CPUs, and of their groups. */
#include "base/hash.h"
#include "model/query/totals.h"

int32_t machine_cpu_group(const struct machine *machine, enum cpu_grouping grouping, int32_t cpu)
{
    if (grouping == BY_CPU)
        return cpu;
    /* CPUs are in order, and mostly without gaps. */
    if (cpu >= 0 && (size_t)cpu < machine->cpus.count && machine->cpus.items[cpu].cpu == cpu)
        return machine->cpus.items[cpu].group[grouping];
    vec_each (entry, &machine->cpus)
        if (entry->cpu == cpu)
            return entry->group[grouping];
    return -1;
}

void focus_on_cpus(struct focus *focus, const struct machine *machine, enum cpu_grouping grouping,
                   const struct cpu_row *row)
{
    struct cpu_set cpus = {0};

    cpu_set_add(&cpus, row->first_cpu);
    vec_each (entry, &machine->cpus)
        if (machine_cpu_group(machine, grouping, entry->cpu) == row->group &&
            focus_has_cpu(focus, entry->cpu))
            cpu_set_add(&cpus, entry->cpu);
    focus->cpus = cpus;
    focus->has_cpus = true;
}

struct cpu_query {
    struct cpu_table *table;
    const struct scope *scope;
    struct map by_group; /* both hold a row's index + 1 */
    struct map by_cpu;
};

static size_t row_of(struct cpu_query *query, int32_t cpu)
{
    struct map_entry *known = map_insert(&query->by_cpu, (uint32_t)cpu);

    if (!known->value) {
        int32_t group =
            machine_cpu_group(query->scope->model->machine, query->table->grouping, cpu);
        struct map_entry *entry = map_insert(&query->by_group, (uint32_t)group);

        if (!entry->value) {
            struct cpu_row row = {.group = group, .first_cpu = cpu, .is_offline = true};

            values_clear(row.value, CPU_VALUE_COUNT);
            vec_push(&query->table->rows, row);
            entry->value = query->table->rows.count;
        }
        known->value = entry->value;
    }
    return known->value - 1;
}

static void join_cpus(struct cpu_query *query)
{
    struct draft cpus = members_over(query->scope->span, ENTITY_CPU);

    vec_each (cpu, &cpus.interval->tables[ENTITY_CPU].rows) {
        size_t at = map_get(&query->by_cpu, (uint32_t)cpu->cpu);
        int64_t *group = at ? query->table->rows.items[at - 1].value : NULL;

        if (group)
            values_join(ENTITY_CPU, group, cpu->value, values_are_missing(group, CPU_VALUE_COUNT),
                        false);
    }
    members_fini(&cpus);
}

static void find_top_threads(struct cpu_query *query)
{
    struct thread_filter filter;
    struct map run_ns = {0};

    thread_filter_init(&filter, query->scope);
    span_each (interval, query->scope->span) {
        vec_each (row, &interval->tables[ENTITY_THREAD].rows) {
            uint32_t at = (uint32_t)map_get(&query->by_cpu, (uint32_t)row->cpu);

            if (at && row->value[THREAD_RUN_NS] > 0 && thread_filter_has(&filter, row->id))
                map_insert(&run_ns, id_pair(at - 1, row->id))->value +=
                    (uint64_t)row->value[THREAD_RUN_NS];
        }
    }
    map_each (entry, &run_ns) {
        struct cpu_row *row = &query->table->rows.items[entry->key >> 32];
        const struct thread *threads = filter.catalog->threads.items;

        /* Ids differ between a run and its replay, so a tie goes by key. */
        if ((int64_t)entry->value > row->top_thread_ns ||
            ((int64_t)entry->value == row->top_thread_ns &&
             threads[(uint32_t)entry->key].key < threads[row->top_thread].key)) {
            row->top_thread_ns = (int64_t)entry->value;
            row->top_thread = (uint32_t)entry->key;
        }
    }
    thread_filter_fini(&filter);
    map_fini(&run_ns);
}

static int by_number(const void *first, const void *second)
{
    return COMPARE(((const struct cpu_row *)first)->group, ((const struct cpu_row *)second)->group);
}

void cpus_query(struct cpu_table *table, const struct scope *scope, enum cpu_grouping grouping)
{
    struct cpu_query query = {.table = table, .scope = scope};
    struct tally tally = {.counter_count = scope->model->catalog.counters.count};

    *table = (struct cpu_table){.grouping = grouping,
                                .duration_ns = span_duration_ns(scope->span),
                                .counter_count = tally.counter_count};
    vec_each (cpu, &scope->model->machine->cpus)
        if (focus_has_cpu(scope->focus, cpu->cpu))
            row_of(&query, cpu->cpu);
    span_each (interval, scope->span) {
        for (size_t i = 0; i < interval->tables[ENTITY_CPU].rows.count; i++) {
            const struct row *row = &interval->tables[ENTITY_CPU].rows.items[i];

            if (!focus_has_cpu(scope->focus, row->cpu))
                continue;

            size_t at = row_of(&query, row->cpu);

            table->rows.items[at].is_offline &= interval->end_ns != span_end_ns(scope->span);
            tally_add(&tally, at, interval, ENTITY_CPU, i);
        }
    }
    join_cpus(&query);
    span_machine(scope->span, table->machine);
    find_top_threads(&query);
    table->totals = tally_finish(&tally, table->rows.count);
    for (size_t i = 0; i < table->rows.count; i++)
        table->rows.items[i].totals = table->totals + i * table->counter_count;
    vec_sort(&table->rows, by_number);
    map_fini(&query.by_group);
    map_fini(&query.by_cpu);
}

void cpu_table_fini(struct cpu_table *table)
{
    vec_free(&table->rows);
    free(table->totals);
    table->totals = NULL;
}

struct row_values cpu_row_values(const struct cpu_table *table, const struct cpu_row *row)
{
    return (struct row_values){{[ENTITY_CPU] = row->value, [ENTITY_MACHINE] = table->machine},
                               table->duration_ns,
                               row->totals,
                               table->counter_count};
}

double cpu_figure(const int64_t values[CPU_VALUE_COUNT], enum cpu_value which)
{
    return field_figure(&cpu_fields[which], &(struct row_values){.of[ENTITY_CPU] = values});
}
