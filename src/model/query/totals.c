#include "model/query/totals.h"

#include <math.h>

void tally_init(struct tally *tally, const struct catalog *catalog)
{
    *tally = (struct tally){.counter_count = catalog->counters.count};
}

static void make_room(struct tally *tally, size_t rows)
{
    if (rows <= tally->whole_ns.count)
        return;
    vec_resize(&tally->whole_ns, rows);
    vec_resize(&tally->totals, rows * tally->counter_count);
    vec_resize(&tally->counted_ns, rows * tally->counter_count);
    vec_resize(&tally->covered_ns, rows * tally->counter_count);
}

void tally_add(struct tally *tally, size_t into, const struct interval *interval,
               enum entity entity, size_t row, int64_t time_ns)
{
    /* A row without time still has to show that it was counted. */
    double time = time_ns > 0 ? (double)time_ns : 1e-9;

    make_room(tally, into + 1);
    tally->whole_ns.items[into] += time;
    for (size_t column = 0; column < interval->counters.count; column++) {
        struct reading reading = interval_readings(interval, entity, row)[column];
        size_t at = into * tally->counter_count + interval->counters.items[column];

        if (!(reading.coverage > 0))
            continue;
        tally->totals.items[at].value += (double)reading.value;
        tally->totals.items[at].is_estimated |= reading.is_estimated;
        tally->counted_ns.items[at] += time;
        tally->covered_ns.items[at] += time * reading.coverage;
    }
}

struct total *tally_finish(struct tally *tally, size_t rows)
{
    make_room(tally, rows);
    for (size_t at = 0; at < tally->totals.count; at++) {
        struct total *total = &tally->totals.items[at];
        double whole_ns = tally->whole_ns.items[at / tally->counter_count];
        double counted_ns = tally->counted_ns.items[at];

        if (counted_ns == 0) {
            total->value = NAN;
            continue;
        }
        /* Less than a nanosecond is only rows without time. */
        if (whole_ns - counted_ns < 1 || counted_ns < 1)
            whole_ns = counted_ns;
        total->value *= whole_ns / counted_ns;
        total->coverage = (float)(tally->covered_ns.items[at] / whole_ns);
    }
    vec_free(&tally->counted_ns);
    vec_free(&tally->covered_ns);
    vec_free(&tally->whole_ns);
    return tally->totals.items;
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
