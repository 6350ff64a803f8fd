#include "model/query/totals.h"

#include <math.h>
#include <sys/param.h>

void tally_add(struct tally *tally, size_t into, const struct interval *interval,
               enum entity entity, size_t row, int64_t time_ns)
{
    /* A row without time still has to show that it was counted. */
    double time = time_ns > 0 ? (double)time_ns : 1e-9;

    vec_resize(&tally->cells, MAX(tally->cells.count, (into + 1) * tally->counter_count));

    struct tally_cell *cells = tally->cells.items + into * tally->counter_count;

    cells[0].counted_ns += time;
    for (size_t column = 0; column < interval->counters.count; column++) {
        struct reading reading = interval_readings(interval, entity, row)[column];
        struct tally_cell *cell = &cells[interval->counters.items[column]];

        if (!(reading.coverage > 0))
            continue;
        cell->total.value += (double)reading.value;
        cell->total.is_estimated |= reading.is_estimated;
        cell->counted_ns += time;
        cell->covered_ns += time * reading.coverage;
    }
}

struct total *tally_finish(struct tally *tally, size_t rows)
{
    struct total *totals = xcalloc(rows * tally->counter_count, sizeof *totals);

    vec_resize(&tally->cells, rows * tally->counter_count);
    for (size_t at = 0; at < tally->cells.count; at++) {
        struct tally_cell cell = tally->cells.items[at];
        size_t id = at % tally->counter_count;
        double whole_ns = tally->cells.items[at - id].counted_ns;

        /* Less than a nanosecond is only rows without time. */
        if (whole_ns - cell.counted_ns < 1 || cell.counted_ns < 1)
            whole_ns = cell.counted_ns;
        totals[at].value = NAN;
        if (id && cell.counted_ns > 0)
            totals[at] =
                (struct total){cell.total.value * (whole_ns / cell.counted_ns),
                               (float)(cell.covered_ns / whole_ns), cell.total.is_estimated};
    }
    vec_free(&tally->cells);
    return totals;
}

struct draft members_over(struct span span, enum entity entity)
{
    struct draft members = {.interval = interval_new(0, 0)};

    span_each (interval, span)
        vec_each (row, &interval->tables[entity].rows)
            values_merge(entity, draft_values(&members, entity, row->id, row->cpu), row->value);
    return members;
}

void members_fini(struct draft *members)
{
    interval_free(members->interval);
    draft_fini(members);
}
