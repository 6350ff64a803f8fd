#include "collect/counters/counts_gap.h"

#include <math.h>

#define WHOLE_SHARE 0.9999

void counts_gap_end(struct counts_gap *gap, uint64_t now_ns)
{
    if (gap->since_ns)
        gap->length_ns += now_ns - gap->since_ns;
    gap->since_ns = 0;
}

static size_t column_of(struct builder *builder, const char *name, bool is_time)
{
    return interval_counter_column(builder_interval(builder),
                                   builder_counter(builder, name, is_time));
}

/* The groups are enabled one after another, so the gap is longer for some. */
static void align_groups(const struct counts_table *counts_table)
{
    map_each (entry, &counts_table->accounts) {
        struct account *account = entry->pointer;

        for (size_t native = 0; native < counts_table->plan->natives.count; native++) {
            struct count_cell *cell = &account->cells[native];

            if (counts_table->plan->natives.items[native].group != SOFTWARE_GROUP &&
                cell->enabled_ns && cell->enabled_ns < account->run_ns)
                cell->enabled_ns = account->run_ns;
        }
    }
}

void counts_gap_publish(struct counts_gap *gap, struct counts_table *counts_table,
                        struct task_accounting *accounting)
{
    struct builder *builder = accounting->tasks->builder;

    if (gap->length_ns)
        align_groups(counts_table);
    counts_table_publish(counts_table, accounting);
    if (!gap->length_ns)
        return;

    size_t column = column_of(builder, "task-clock", true);
    const struct interval *interval = builder_interval(builder);

    for (size_t row = 0; row < interval->tables[ENTITY_THREAD].rows.count; row++)
        vec_push(&gap->counted_ns, interval_readings(interval, ENTITY_THREAD, row)[column].value);
}

/* For a reading that is of only `share` of its row's time. */
static void scale(struct reading *reading, double share)
{
    if (!(share > 0 && share < WHOLE_SHARE))
        return;
    reading->value = (uint64_t)fmin((double)reading->value / share, 0x1p63);
    reading->coverage *= (float)share;
}

void counts_gap_cover(struct counts_gap *gap, const struct plan *plan, struct builder *builder,
                      uint64_t end_ns)
{
    const struct interval *interval = builder_interval(builder);
    const struct row *threads = interval->tables[ENTITY_THREAD].rows.items;

    vec_each (counter, &plan->counters) {
        if (!gap->length_ns || !counter->is_hardware)
            continue;

        size_t column = column_of(builder, counter->name, counter->is_time);

        for (size_t row = 0; row < gap->counted_ns.count; row++)
            scale(&interval_readings(interval, ENTITY_THREAD, row)[column],
                  (double)gap->counted_ns.items[row] / (double)threads[row].value[THREAD_RUN_NS]);
        for (size_t row = 0; row < interval->tables[ENTITY_CPU].rows.count; row++)
            scale(&interval_readings(interval, ENTITY_CPU, row)[column],
                  1 - (double)gap->length_ns / (double)(end_ns - builder->start_ns));
    }
    gap->length_ns = 0;
    vec_free(&gap->counted_ns);
}
