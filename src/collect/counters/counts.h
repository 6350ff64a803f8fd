/* A way to divide the counters between threads. Each embeds this as its first member. */
#pragma once

#include "collect/abi/evsel.h"
#include "collect/counters/counts_table.h"
#include "collect/pipeline/pipeline.h"

/* Opened disabled, so that one can take over from another within microseconds. */
struct counts {
    struct pipeline *pipeline;
    struct counts_table *counts_table;
    bool charges_run_time; /* there are no switch records for the pipeline to do it from */
    bool has_guessed;      /* whose counts were whose; the caller clears it */
    bool is_broken;        /* its events have stopped, and must be opened again */

    void (*enable)(struct counts *counts, uint64_t now_ns);

    /* After the last read(): frees the hardware counters for a successor. */
    void (*stop)(struct counts *counts);

    /* Sees each record, before the pipeline does. `evsel` is NULL for LOST and THROTTLE. */
    void (*record)(struct counts *counts, const struct evsel *evsel, const struct record *record);

    /*
     * To bring the counts table up to date: read(), take the time, pass on the records up to that
     * time, then settle(). In that order no switch can fall between a reading and its owner.
     */
    void (*read)(struct counts *counts);
    void (*settle)(struct counts *counts, uint64_t now_ns);

    void (*close)(struct counts *counts, uint64_t now_ns);
};

/* Adds a thread's time on a CPU to the counts table and, if that falls to us, to the interval. */
static inline void counts_run(struct counts *counts, struct account *account, uint64_t run_ns,
                              bool is_doubtful)
{
    account_run(account, counts->counts_table->plan, run_ns, is_doubtful);
    if (counts->charges_run_time && account->task)
        task_charge(&counts->pipeline->tasks, account->task, account->cpu, (int64_t)run_ns);
}
