/* Adds up counter readings over time, for queries and for merging alike. */
#pragma once

#include "model/interval.h"

/* A counter over the span. */
struct total {
    double value;   /* NAN if it was never counted */
    float coverage; /* below 1, the value is scaled up */
    bool is_estimated;
};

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

/* Adds the readings of a CPU's or thread's row to row `into`. */
void tally_add(struct tally *tally, size_t into, const struct interval *interval,
               enum entity entity, size_t row);

/* Ends the tally. The totals of `rows` rows, for the caller to free. */
struct total *tally_finish(struct tally *tally, size_t rows);

/* Ends a tally that has the rows of an interval's table, and makes it that table's readings. */
void tally_store(struct tally *tally, struct interval *interval, enum entity entity);
