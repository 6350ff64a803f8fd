/* Queries for the tables of threads and CPUs. */
#pragma once

#include "model/query/focus.h"
#include "model/tally.h"

enum task_grouping {
    BY_THREAD,
    BY_PROCESS,
    BY_NAME,
    BY_TREE, /* a row for each process, holding its descendants' figures too */
    BY_CGROUP,
    TASK_GROUPING_COUNT,
};

/* A thread, or a group of them. Values are MISSING unless measured. */
struct task_row {
    uint64_t key;     /* of the thread, process, name or cgroup */
    uint32_t thread;  /* its latest thread; 0 for a tree's process that did not run itself */
    uint32_t process; /* that thread's, or the tree's */
    uint32_t members; /* threads */
    int32_t cpu;      /* where it ran longest in its last interval, or CPU_UNKNOWN */
    int64_t value[THREAD_VALUE_COUNT];
    int64_t process_value[PROCESS_VALUE_COUNT]; /* each process counted once */
    int64_t cgroup_value[CGROUP_VALUE_COUNT];   /* likewise */
    struct total *totals;                       /* by counter id */

    uint64_t parent_key;   /* BY_TREE: the parent's row, or 0 for a root */
    uint32_t hot_function; /* set by tasks_find_hot_functions(); 0 if it has no samples */
    uint64_t weight;       /* likewise: of all its samples in focus */
};

struct task_table {
    VEC(struct task_row) rows; /* busiest first */
    enum task_grouping grouping;
    uint64_t duration_ns;
    size_t counter_count; /* the length of each row's totals */
    struct total *totals;
    int64_t machine[MACHINE_VALUE_COUNT];
};

void tasks_query(struct task_table *table, const struct scope *scope, enum task_grouping grouping);

/* Apart from the query, as it reads every sample. The rows may be in any order. */
void tasks_find_hot_functions(struct task_table *table, const struct scope *scope);

void task_table_fini(struct task_table *table);
struct row_values task_row_values(const struct task_table *table, const struct task_row *row);

/* The keys of a thread's row and, BY_TREE, of its ancestors' rows. Gives how many. */
size_t task_keys(const struct catalog *catalog, enum task_grouping grouping, uint32_t thread,
                 uint64_t keys[TREE_DEPTH_LIMIT]);

/* What the row is called, whether or not command lines are shown. */
const char *task_name(const struct catalog *catalog, enum task_grouping grouping,
                      const struct task_row *row);

/* Narrows a focus to one row. */
void focus_on_task(struct focus *focus, const struct catalog *catalog, enum task_grouping grouping,
                   const struct task_row *row);

/* A CPU, or a group of them. */
struct cpu_row {
    int32_t group; /* the number of the CPU, core, cache, node or kind; its key */
    int32_t first_cpu;
    bool is_offline; /* at the span's end */
    int64_t value[CPU_VALUE_COUNT];
    struct total *totals; /* by counter id */
    uint32_t top_thread;  /* the thread in focus that ran longest here, or 0 */
    int64_t top_thread_ns;
};

struct cpu_table {
    VEC(struct cpu_row) rows; /* by number */
    enum cpu_grouping grouping;
    uint64_t duration_ns;
    size_t counter_count;
    struct total *totals;
    int64_t machine[MACHINE_VALUE_COUNT];
};

void cpus_query(struct cpu_table *table, const struct scope *scope, enum cpu_grouping grouping);
void cpu_table_fini(struct cpu_table *table);
struct row_values cpu_row_values(const struct cpu_table *table, const struct cpu_row *row);

/* A figure of a CPU, or of a group of them. */
double cpu_figure(const int64_t values[CPU_VALUE_COUNT], enum cpu_value which);

/* The row that a CPU counts in. */
int32_t machine_cpu_group(const struct machine *machine, enum cpu_grouping grouping, int32_t cpu);

/* Narrows a focus to one row. */
void focus_on_cpus(struct focus *focus, const struct machine *machine, enum cpu_grouping grouping,
                   const struct cpu_row *row);
