#include "model/interval.h"

/* Applies a macro to each array of an interval. */
#define EACH_ARRAY(apply)                                             \
    do {                                                              \
        apply(counters);                                              \
        apply(samples);                                               \
        apply(sample_times);                                          \
        apply(slices);                                                \
        for (int entity = 0; entity < ENTITY_TABLE_COUNT; entity++) { \
            apply(tables[entity].rows);                               \
            apply(tables[entity].readings);                           \
            apply(tables[entity].presence);                           \
        }                                                             \
    } while (0)

struct interval *interval_new(uint64_t start_ns, uint64_t end_ns)
{
    struct interval *interval = xcalloc(1, sizeof *interval);

    interval->start_ns = start_ns;
    interval->end_ns = end_ns;
    values_clear(interval->machine, MACHINE_VALUE_COUNT);
    values_clear(interval->health, HEALTH_VALUE_COUNT);
    return interval;
}

struct interval *interval_copy(const struct interval *interval)
{
    struct interval *copy = xmemdup(interval, sizeof *interval);

#define COPY(array) vec_copy(&copy->array, &interval->array)
    EACH_ARRAY(COPY);
    return copy;
}

void interval_free(struct interval *interval)
{
    if (!interval)
        return;
#define FREE(array) vec_free(&interval->array)
    EACH_ARRAY(FREE);
    free(interval);
}

size_t interval_bytes(const struct interval *interval)
{
    size_t bytes = sizeof *interval;

#define COUNT(array) bytes += vec_bytes(&interval->array)
    EACH_ARRAY(COUNT);
    return bytes;
}

size_t interval_exits(const struct interval *interval)
{
    size_t count = 0;

    vec_each (row, &interval->tables[ENTITY_THREAD].rows)
        count += row->value[THREAD_EXIT_NS] != MISSING;
    return count;
}

void interval_trim(struct interval *interval)
{
#define TRIM(array) vec_trim(&interval->array)
    EACH_ARRAY(TRIM);
}

size_t interval_add_row(struct interval *interval, enum entity entity, uint32_t id, int cpu)
{
    struct table *table = &interval->tables[entity];
    struct row row = {.id = id, .cpu = cpu};

    values_clear(row.value, ROW_VALUES);
    vec_push(&table->rows, row);
    if (entity_has_readings(entity))
        vec_resize(&table->readings, table->rows.count * interval->counters.count);
    return table->rows.count - 1;
}

static void add_column(struct table *table, size_t old_width)
{
    vec_resize(&table->readings, table->rows.count * (old_width + 1));
    for (size_t row = table->rows.count; row-- > 0;) {
        struct reading *moved = &table->readings.items[row * (old_width + 1)];

        memmove(moved, &table->readings.items[row * old_width], old_width * sizeof *moved);
        moved[old_width] = (struct reading){0};
    }
}

size_t interval_counter_column(struct interval *interval, uint32_t counter)
{
    size_t width = interval->counters.count;

    for (size_t column = 0; column < width; column++)
        if (interval->counters.items[column] == counter)
            return column;
    add_column(&interval->tables[ENTITY_CPU], width);
    add_column(&interval->tables[ENTITY_THREAD], width);
    vec_push(&interval->counters, counter);
    return width;
}

void reading_add(struct reading *into, struct reading part)
{
    if (!(part.coverage > 0))
        return;
    into->value += part.value;
    into->is_estimated |= part.is_estimated;
    if (into->coverage == 0 || part.coverage < into->coverage)
        into->coverage = part.coverage;
}
