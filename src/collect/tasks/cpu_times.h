/* The CPUs' rows, from /proc/stat. */
#pragma once

#include "base/cpu_set.h"
#include "model/builder.h"

/* The columns of a CPU's line. */
enum cpu_column {
    CPU_COLUMN_USER,
    CPU_COLUMN_NICE,
    CPU_COLUMN_SYSTEM,
    CPU_COLUMN_IDLE,
    CPU_COLUMN_IOWAIT,
    CPU_COLUMN_IRQ,
    CPU_COLUMN_SOFTIRQ,
    CPU_COLUMN_STEAL,
    CPU_COLUMN_COUNT,
};

/* A zeroed one is ready. Its first reading only sets the base. */
struct cpu_times {
    uint64_t readings;
    VEC(struct cpu_ticks {
        uint64_t reading; /* the last that had this CPU */
        uint64_t ticks[CPU_COLUMN_COUNT];
    }) cpus;
};

void cpu_times_fini(struct cpu_times *times);

/*
 * Fills a row for each CPU in `watched` (NULL for all) that was online at this reading and the
 * last. A busy time that is already there is kept.
 */
void cpu_times_charge(struct cpu_times *times, struct builder *builder,
                      const struct cpu_set *watched, uint64_t end_ns);

/* The same from the file's text. */
void cpu_times_charge_text(struct cpu_times *times, struct builder *builder,
                           const struct cpu_set *watched, uint64_t end_ns, const char *text);

/* Whether an earlier reading had the CPU, and the last did not. */
bool cpu_times_has_left(const struct cpu_times *times, size_t cpu);
