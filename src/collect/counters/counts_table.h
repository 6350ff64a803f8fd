/* One interval's raw counts for each thread and CPU, and their scaling into readings. */
#pragma once

#include "collect/counters/plan.h"
#include "collect/tasks/accounting.h"

/* One native event in one account. */
struct count_cell {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t doubtful_ns; /* of the running time: the counts may be another thread's */
};

struct account {
    struct task *task; /* NULL for the CPU's own total */
    int cpu;
    uint64_t run_ns;
    struct count_cell cells[]; /* by native */
};

/* The plan's natives must stay as they are while it holds accounts. */
struct counts_table {
    struct plan *plan;
    struct map accounts;
    bool hides_cpus; /* their totals cover only part of the interval */
};

/* Added if new. Valid until the counts table is cleared. */
struct account *counts_table_account(struct counts_table *counts_table, struct task *task, int cpu);

/* Adds time on the CPU, which is also what the clocks count. */
void account_run(struct account *account, const struct plan *plan, uint64_t run_ns,
                 bool is_doubtful);

/* Adds a sample's period to the natives that are counted so. */
void counts_table_sample(struct counts_table *counts_table, struct task *task, int cpu,
                         uint64_t period);

static inline void count_cell_add(struct count_cell *cell, uint64_t value, uint64_t enabled_ns,
                                  uint64_t running_ns, bool is_doubtful)
{
    cell->value += value;
    cell->enabled_ns += enabled_ns;
    cell->running_ns += running_ns;
    cell->doubtful_ns += is_doubtful ? running_ns : 0;
}

/*
 * A counter's reading, scaled from this account's own deltas. `cpu` is the account of the thread's
 * CPU, or NULL where the events follow the thread.
 */
struct reading counts_table_reading(const struct plan *plan, const struct plan_counter *counter,
                                    const struct account *account, const struct account *cpu);

/* Tells the plan which counters are silent or starved. Adds to the silence if `is_final`. */
void counts_table_review(struct counts_table *counts_table, bool is_final);

/* Before each flush: reviews, writes the readings into the interval, and clears the table. */
void counts_table_publish(struct counts_table *counts_table, struct task_accounting *accounting);

void counts_table_clear(struct counts_table *counts_table);
