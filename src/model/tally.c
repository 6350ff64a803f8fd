#include "model/tally.h"

#include <math.h>
#include <sys/param.h>

void tally_add(struct tally *tally, size_t into, const struct interval *interval,
               enum entity entity, size_t row)
{
    const struct table *table = &interval->tables[entity];
    const int64_t *values = table->rows.items[row].value;
    int64_t time_ns = entity == ENTITY_CPU ? values[CPU_ONLINE_NS] : values[THREAD_RUN_NS];
    /* A row without time still has to show that it was counted. */
    double time = time_ns > 0 ? (double)time_ns : 1e-9;

    vec_resize(&tally->cells, MAX(tally->cells.count, (into + 1) * tally->counter_count));

    struct tally_cell *cells = tally->cells.items + into * tally->counter_count;

    cells[0].counted_ns += time;
    for (size_t column = 0; column < interval->counters.count; column++) {
        size_t at = row * interval->counters.count + column;
        struct reading reading = table->readings.items[at];
        double presence = table->presence.count ? table->presence.items[at] : 1;
        struct tally_cell *cell = &cells[interval->counters.items[column]];

        if (!(reading.coverage > 0))
            continue;
        cell->total.value += (double)reading.value * presence;
        cell->total.is_estimated |= reading.is_estimated;
        cell->counted_ns += time * presence;
        cell->covered_ns += time * reading.coverage;
    }
}

/* What a cell's value is scaled up to. Less than a nanosecond is only rows without time. */
static double scaled_ns(const struct tally_cell *row, size_t id)
{
    double counted_ns = row[id].counted_ns;

    return row[0].counted_ns - counted_ns < 1 || counted_ns < 1 ? counted_ns : row[0].counted_ns;
}

static struct total total_of(const struct tally_cell *row, size_t id)
{
    struct tally_cell cell = row[id];
    double whole_ns = scaled_ns(row, id);
    bool only_saw_sleep = cell.counted_ns < 1 && row[0].counted_ns >= 1 && cell.total.value == 0;

    if (!id || !(cell.counted_ns > 0) || only_saw_sleep)
        return (struct total){.value = NAN};
    return (struct total){cell.total.value * (whole_ns / cell.counted_ns),
                          (float)(cell.covered_ns / whole_ns), cell.total.is_estimated};
}

struct total *tally_finish(struct tally *tally, size_t rows)
{
    struct total *totals = xcalloc(rows * tally->counter_count, sizeof *totals);

    vec_resize(&tally->cells, rows * tally->counter_count);
    for (size_t at = 0; at < tally->cells.count; at++) {
        size_t id = at % tally->counter_count;

        totals[at] = total_of(&tally->cells.items[at - id], id);
    }
    vec_free(&tally->cells);
    return totals;
}

void tally_store(struct tally *tally, struct interval *interval, enum entity entity)
{
    struct table *table = &interval->tables[entity];
    bool is_scaled = false;

    vec_resize(&tally->cells, table->rows.count * tally->counter_count);
    vec_resize(&table->presence, table->readings.count);
    for (size_t at = 0; at < table->readings.count; at++) {
        const struct tally_cell *row =
            &tally->cells.items[at / interval->counters.count * tally->counter_count];
        uint32_t id = interval->counters.items[at % interval->counters.count];
        struct total total = total_of(row, id);

        if (isnan(total.value))
            continue;
        table->readings.items[at] = (struct reading){(uint64_t)fmin(round(total.value), 0x1p63),
                                                     total.coverage, total.is_estimated};
        table->presence.items[at] = (float)(row[id].counted_ns / scaled_ns(row, id));
        is_scaled |= table->presence.items[at] < 1;
    }
    if (!is_scaled)
        vec_free(&table->presence);
    vec_free(&tally->cells);
}
