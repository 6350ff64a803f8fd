/* While counters are changed, none are open. This puts that time into their coverage. */
#pragma once

#include "collect/counters/counts_table.h"
#include "model/builder.h"

/* A zeroed one is ready. */
struct counts_gap {
    uint64_t since_ns;        /* set it when the counters close; 0 while they are open */
    uint64_t length_ns;       /* in this interval */
    VEC(uint64_t) counted_ns; /* by thread row, between the two calls below */
};

void counts_gap_end(struct counts_gap *gap, uint64_t now_ns);

/* counts_table_publish(), which notes each thread's counted time if there was a gap. */
void counts_gap_publish(struct counts_gap *gap, struct counts_table *counts_table,
                        struct task_accounting *accounting);

/* After pipeline_account(): scales each row's hardware counters up to all of its time. */
void counts_gap_cover(struct counts_gap *gap, const struct plan *plan, struct builder *builder,
                      uint64_t end_ns);
