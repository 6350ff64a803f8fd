/* Adds up values and counter readings over a span, for the tables of tables.h. */
#pragma once

#include "model/draft.h"
#include "model/query/tables.h"

struct tally_cell {
    struct total total;
    double counted_ns; /* the time that the counter was there for */
    double covered_ns; /* that, times its coverage */
};

/*
 * A counter may be missing from some of a row's intervals, as when the screen was changed. Its
 * total is then scaled up by time, so that ratios of any two totals hold.
 */
struct tally {
    size_t counter_count;
    VEC(struct tally_cell) cells; /* row by row, by counter id. Id 0 holds the row's whole time */
};

/* Adds the readings of an interval's row, which stand for `time_ns`, to row `into`. */
void tally_add(struct tally *tally, size_t into, const struct interval *interval,
               enum entity entity, size_t row, int64_t time_ns);

/* Ends the tally. The totals of `rows` rows, for the caller to free. */
struct total *tally_finish(struct tally *tally, size_t rows);

/* Each CPU's, process's or cgroup's values, merged over the span. */
struct draft members_over(struct span span, enum entity entity);
void members_fini(struct draft *members);
