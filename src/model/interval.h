/* One refresh period's measurements. Nothing changes an interval once it is in the history. */
#pragma once

#include "base/vec.h"
#include "model/fields.h"

#define CPU_UNKNOWN (-1)

struct row {
    uint32_t id;
    int32_t cpu;
    int64_t value[ROW_VALUES]; /* indexed by the entity's enum; MISSING unless measured */
};

/* A counter's delta. */
struct reading {
    uint64_t value;    /* already scaled up to the whole time */
    float coverage;    /* the share of the time that was counted: 0 is missing, 1 is unscaled */
    bool is_estimated; /* divided between threads by sampling, not at their switches */
};

struct table {
    VEC(struct row) rows;
    VEC(struct reading) readings; /* for CPUs and threads: the interval's counters, row by row */
    /*
     * After a merge, by reading: the share of its row's time that had the counter at all. It keeps
     * what was scaled up from weighing as much as what was counted. Empty if all would be 1.
     */
    VEC(float) presence;
};

/* Recordings store the numbers of every enum here: add at the end. */
enum layer {
    LAYER_CPU,        /* weight: the sampled event's period */
    LAYER_WAIT,       /* weight: nanoseconds off the CPU */
    LAYER_PYTHON,     /* weight: nanoseconds on the CPU, polled */
    LAYER_BRANCH,     /* the stack is a stream of branch sources and targets; weight: times seen */
    LAYER_MISPREDICT, /* the stack is a branch's source, then its target; weight: times missed */
    LAYER_COUNT,
};

/* All samples that agree in everything but weight and count. */
struct sample {
    uint32_t thread;
    uint32_t stack;
    int16_t cpu;
    uint8_t layer;
    uint8_t counter; /* LAYER_CPU: the sampled event; otherwise 0 */
    uint32_t count;
    uint64_t weight;
};

/* One sample's moment. */
struct sample_time {
    uint32_t sample;  /* index into the interval's samples */
    uint32_t time_us; /* since the interval's start */
};

enum slice_end {
    SLICE_BLOCKED,
    SLICE_PREEMPTED,
    SLICE_EXITED,
    SLICE_CONTINUES, /* into the next interval */
    SLICE_LOST,      /* not a run: records of this CPU were lost or not kept, and `thread` is 0 */
};

/* A stretch in which one thread had one CPU. */
struct slice {
    uint64_t start_ns; /* wall clock */
    uint64_t end_ns;
    uint32_t thread;
    int16_t cpu;
    int8_t priority; /* PRIORITY_UNKNOWN if so */
    uint8_t end;     /* enum slice_end */
};

#define PRIORITY_UNKNOWN INT8_MIN

/* From most to least trusted. */
enum accounting {
    ACCOUNTING_EXACT,
    ACCOUNTING_ESTIMATED,
    ACCOUNTING_PROC,
};

#define COUNTER_LIMIT 255 /* ids must fit sample.counter */

struct interval {
    uint64_t start_ns; /* wall clock */
    uint64_t end_ns;
    uint32_t sampled_counter; /* the event that stacks are shown for; 0 if there are none */
    VEC(uint32_t) counters;
    struct table tables[ENTITY_TABLE_COUNT];
    VEC(struct sample) samples;
    int64_t machine[MACHINE_VALUE_COUNT];
    int64_t health[HEALTH_VALUE_COUNT];

    /* Detail: optional, capped, and the first thing that an ageing interval loses. */
    VEC(struct sample_time) sample_times; /* in order of time for each thread and layer */
    VEC(struct slice) slices;             /* in order of time for each CPU */
};

/* Empty, with every value MISSING. */
struct interval *interval_new(uint64_t start_ns, uint64_t end_ns);
struct interval *interval_copy(const struct interval *interval);
void interval_free(struct interval *interval);
size_t interval_bytes(const struct interval *interval);

/* How many threads exited in it. */
size_t interval_exits(const struct interval *interval);

/* Gives back the room that building it left unused. */
void interval_trim(struct interval *interval);

/* Appends a row of MISSING values and readings, and returns its index. */
size_t interval_add_row(struct interval *interval, enum entity entity, uint32_t id, int cpu);

/* The place of a counter in the readings, added to every row if it is new. */
size_t interval_counter_column(struct interval *interval, uint32_t counter);

static inline bool entity_has_readings(enum entity entity)
{
    return entity == ENTITY_CPU || entity == ENTITY_THREAD;
}

/* A CPU's or thread's readings, in the order of interval->counters. */
static inline struct reading *interval_readings(const struct interval *interval, enum entity entity,
                                                size_t row)
{
    return interval->tables[entity].readings.items + row * interval->counters.count;
}

static inline uint64_t interval_duration_ns(const struct interval *interval)
{
    return interval->end_ns - interval->start_ns;
}

/* Adds another part of the same entity's count. Coverage is that of the worse part. */
void reading_add(struct reading *into, struct reading part);
