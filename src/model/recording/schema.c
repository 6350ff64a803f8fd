/*
 * This is the file format (docs/recording-format.md). A new table takes a new tag, and a new column
 * goes at the end of its table. Nothing here may move, or change its coding.
 */
#include "model/recording/schema.h"

#include "model/update.h"

#define MEMBER(type, field) (((type *)0)->field)
#define COLUMN(coding, field)                                               \
    {                                                                       \
        CODING_##coding, offsetof(ROW, field), sizeof MEMBER(ROW, field), 1 \
    }
#define VALUES(field)                                                                   \
    {                                                                                   \
        CODING_VALUE, offsetof(ROW, field), sizeof(int64_t), LENGTH(MEMBER(ROW, field)) \
    }
#define COLUMNS(name, ...) static const struct schema_column name[] = {__VA_ARGS__, {0}}

#define ROW struct update
COLUMNS(update_columns, COLUMN(FLAG, resets_ids), COLUMN(FLAG, ends), COLUMN(TEXT, failure));
#undef ROW
#define ROW struct machine
COLUMNS(machine_columns, COLUMN(TEXT, host), COLUMN(TEXT, cpu_model), COLUMN(TEXT, target));
#undef ROW
#define ROW struct machine_cpu
COLUMNS(cpu_columns, COLUMN(SIGNED, cpu), COLUMN(CHARS, kind), COLUMN(SIGNED, group[BY_CPU]),
        COLUMN(SIGNED, group[BY_CORE]), COLUMN(SIGNED, group[BY_CACHE]),
        COLUMN(SIGNED, group[BY_NODE]), COLUMN(SIGNED, group[BY_CORE_KIND]));
#undef ROW
#define ROW struct counter
COLUMNS(counter_columns, COLUMN(DELTA, id), COLUMN(FLAG, is_time), COLUMN(TEXT, name));
#undef ROW
#define ROW struct cgroup
COLUMNS(cgroup_columns, COLUMN(DELTA, id), COLUMN(TEXT, path), COLUMN(TEXT, label));
#undef ROW
#define ROW struct process
COLUMNS(process_columns, COLUMN(DELTA, id), COLUMN(SIGNED, pid), COLUMN(UNSIGNED, key),
        COLUMN(UNSIGNED, parent_key), COLUMN(TEXT, name), COLUMN(TEXT, user), COLUMN(ARGS, args));
#undef ROW
#define ROW struct thread
COLUMNS(thread_columns, COLUMN(DELTA, id), COLUMN(SIGNED, tid), COLUMN(UNSIGNED, key),
        COLUMN(DELTA, process), COLUMN(UNSIGNED, cgroup), COLUMN(DELTA, birth_ns),
        COLUMN(UNSIGNED, kind), COLUMN(TEXT, comm));
#undef ROW
#define ROW struct file
COLUMNS(file_columns, COLUMN(DELTA, id), COLUMN(UNSIGNED, kind), COLUMN(UNSIGNED, key),
        COLUMN(TEXT, path), COLUMN(TEXT, build_id));
#undef ROW
#define ROW struct frame
COLUMNS(frame_columns, COLUMN(DELTA, id), COLUMN(UNSIGNED, file), COLUMN(UNSIGNED, offset));
#undef ROW
#define ROW struct stack
COLUMNS(stack_columns, COLUMN(DELTA, id), COLUMN(DELTA, parent), COLUMN(UNSIGNED, frame));
#undef ROW
#define ROW struct frame_name
COLUMNS(name_columns, COLUMN(DELTA, file_key), COLUMN(UNSIGNED, offset), COLUMN(UNSIGNED, start),
        COLUMN(UNSIGNED, size), COLUMN(TEXT, function), COLUMN(TEXT, source),
        COLUMN(UNSIGNED, line), COLUMN(FLAG, lacks_symbol));
#undef ROW
#define ROW struct file_advice
COLUMNS(advice_columns, COLUMN(UNSIGNED, file_key), COLUMN(TEXT, text));
#undef ROW
#define ROW struct notice
COLUMNS(notice_columns, COLUMN(UNSIGNED, topic), COLUMN(TEXT, text));
#undef ROW
#define ROW struct interval
COLUMNS(interval_columns, COLUMN(UNSIGNED, start_ns), COLUMN(UNSIGNED, end_ns),
        COLUMN(UNSIGNED, sampled_counter));
COLUMNS(health_columns, VALUES(health));
COLUMNS(machine_value_columns, VALUES(machine));
#undef ROW
COLUMNS(id_columns, {CODING_UNSIGNED, 0, sizeof(uint32_t), 1});
#define ROW struct row
COLUMNS(row_columns, COLUMN(DELTA, id), COLUMN(SIGNED, cpu), VALUES(value));
#undef ROW
#define ROW struct reading
COLUMNS(reading_columns, COLUMN(UNSIGNED, value), COLUMN(DELTA, coverage),
        COLUMN(FLAG, is_estimated));
#undef ROW
#define ROW struct sample
COLUMNS(sample_columns, COLUMN(DELTA, thread), COLUMN(UNSIGNED, stack), COLUMN(SIGNED, cpu),
        COLUMN(UNSIGNED, layer), COLUMN(UNSIGNED, counter), COLUMN(UNSIGNED, count),
        COLUMN(UNSIGNED, weight));
#undef ROW
#define ROW struct sample_time
COLUMNS(sample_time_columns, COLUMN(DELTA, sample), COLUMN(DELTA, time_us));
#undef ROW
#define ROW struct slice
COLUMNS(slice_columns, COLUMN(DELTA, start_ns), COLUMN(DELTA, end_ns), COLUMN(UNSIGNED, thread),
        COLUMN(SIGNED, cpu), COLUMN(SIGNED, priority), COLUMN(UNSIGNED, end));
#undef ROW

#define ITSELF(holder) true, holder, 0, 0
#define ROWS(holder, type, field) \
    false, holder, offsetof(type, field), sizeof *MEMBER(type, field).items
#define OF_UPDATE(field) ROWS(IN_UPDATE, struct update, field)
#define OF_INTERVAL(field) ROWS(IN_INTERVAL, struct interval, field)

const struct schema_table schema_tables[] = {
    {1, ITSELF(IN_UPDATE), update_columns},
    {2, ITSELF(IN_MACHINE), machine_columns},
    {3, ROWS(IN_MACHINE, struct machine, cpus), cpu_columns},
    {4, OF_UPDATE(counters), counter_columns},
    {5, OF_UPDATE(cgroups), cgroup_columns},
    {6, OF_UPDATE(processes), process_columns},
    {7, OF_UPDATE(threads), thread_columns},
    {8, OF_UPDATE(files), file_columns},
    {9, OF_UPDATE(frames), frame_columns},
    {10, OF_UPDATE(stacks), stack_columns},
    {11, OF_UPDATE(names), name_columns},
    {12, OF_UPDATE(advice), advice_columns},
    {13, OF_UPDATE(notices), notice_columns},
    {14, ITSELF(IN_INTERVAL), interval_columns},
    {15, ITSELF(IN_INTERVAL), health_columns},
    {16, OF_INTERVAL(counters), id_columns},
    {17, OF_INTERVAL(tables[ENTITY_CPU].rows), row_columns},
    {18, OF_INTERVAL(tables[ENTITY_CPU].readings), reading_columns},
    {19, OF_INTERVAL(tables[ENTITY_THREAD].rows), row_columns},
    {20, OF_INTERVAL(tables[ENTITY_THREAD].readings), reading_columns},
    {21, OF_INTERVAL(tables[ENTITY_PROCESS].rows), row_columns},
    {22, OF_INTERVAL(tables[ENTITY_CGROUP].rows), row_columns},
    {23, OF_INTERVAL(samples), sample_columns},
    {24, OF_INTERVAL(sample_times), sample_time_columns},
    {25, OF_INTERVAL(slices), slice_columns},
    {26, ITSELF(IN_INTERVAL), machine_value_columns},
    {0},
};
