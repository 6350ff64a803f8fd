/* What each figure is, and how it merges and is shown. The table itself is fields.def. */
#pragma once

#include "base/missing.h"
#include "base/vec.h"

#include <stdbool.h>

enum entity {
    ENTITY_CPU,     /* row.id is 0. A CPU that is offline or not watched has no row */
    ENTITY_THREAD,  /* a row for each (thread, CPU) that ran; sleepers may have one too */
    ENTITY_PROCESS, /* row.cpu is CPU_UNKNOWN, as for cgroups */
    ENTITY_CGROUP,
    ENTITY_TABLE_COUNT, /* an interval has a table of each of those, and just one of these: */
    ENTITY_MACHINE = ENTITY_TABLE_COUNT,
    ENTITY_HEALTH,
    ENTITY_COUNT,
};

enum field_unit {
    UNIT_NUMBER,
    UNIT_LETTER,
    UNIT_BYTES,
    UNIT_TIME_SHARE, /* nanoseconds, shown as a percentage of the time covered */
    UNIT_RATE,       /* a count, shown for each second covered */
    UNIT_BYTE_RATE,
};

/* MISSING values take no part, except where a rule says so. */
enum merge_rule {
    MERGE_SUM,
    MERGE_LAST,
    MERGE_MAX,
    /* Only over a group: */
    MERGE_SUM_LIVING,  /* without the members that have exited */
    MERGE_LAST_OF_ALL, /* MISSING unless every member has a value */
    MERGE_STATE,       /* 'R' if any member runs; otherwise a living member's comes first */
};

/* A figure appears only where it has a name. */
struct field_spec {
    enum entity entity;
    int index; /* in its entity's values */
    enum field_unit unit;
    enum merge_rule over_time, over_group;
    const struct field_spec *per; /* holds the time covered; NULL for the whole span */
    const struct field_spec *gap; /* holds the time for which it is not known; or NULL */
    /* User and system time are only proportions, so they are scaled to add up to `part_of`. */
    const struct field_spec *part_of, *other_part;

    const char *key;                /* of the figure as shown: in JSON and CSV, and for -s */
    const char *json_key;           /* where that differs; "" to leave it out */
    const char *variable;           /* of the value as stored, in formulas */
    const char *gauge, *gauge_help; /* in OpenMetrics, where a share is out of 1 */
    const char *title, *help;       /* of its column, which needs a key too */
    int width, rank;                /* as in struct column; a width of 0 suits most figures */
    bool hides_zero;
};

/* For each entity, as for threads: enum thread_value, THREAD_VALUE_COUNT and thread_fields[]. */
/* clang-format off */
#define BEGIN(ENTITY, entity) extern const struct field_spec entity##_fields[]; enum entity##_value {
#define FIELD(ENTITY, name, ...) name,
#define END(ENTITY) ENTITY##_VALUE_COUNT };
#include "model/fields.def"

/* Room for the values of any entity that has a table. */
union row_room {
#define BEGIN(ENTITY, entity) char entity[ENTITY_##ENTITY < ENTITY_TABLE_COUNT ? ENTITY##_VALUE_COUNT : 1];
#define FIELD(...)
#define END(ENTITY)
#include "model/fields.def"
};
/* clang-format on */
#define ROW_VALUES sizeof(union row_room)

extern const struct field_range {
    const struct field_spec *items;
    size_t count;
} entity_fields[ENTITY_COUNT];

void values_clear(int64_t *values, size_t count);
bool values_are_missing(const int64_t *values, size_t count);
void value_merge(enum merge_rule rule, int64_t *into, int64_t later);
void value_join(enum merge_rule rule, int64_t *into, int64_t value, bool is_first, bool has_exited);

/* Folds in a later row of the same CPU, thread or other entity. */
void values_merge(enum entity entity, int64_t *into, const int64_t *later);

/* Adds a member, already merged over time, to a group's values, which start as MISSING. */
void values_join(enum entity entity, int64_t *group, const int64_t *member, bool is_first,
                 bool has_exited);

/* All that a table's row, or a whole span, gives figures from. Borrowed from the table. */
struct row_values {
    const int64_t *of[ENTITY_COUNT]; /* NULL for an entity that the row has nothing of */
    uint64_t duration_ns;
    const struct total *totals; /* by counter id */
    size_t counter_count;
};

/* The figure as its unit shows it, or NAN. */
double field_figure(const struct field_spec *field, const struct row_values *row);

/* Whether the figure is not known for more than a trace of its time. */
bool field_is_estimated(const struct field_spec *field, const struct row_values *row);

/* The field behind a formula's name, among the row's entities or, with NULL, all. Or NULL. */
const struct field_spec *field_of_variable(const char *name, const struct row_values *row);

/* 100 * part / whole; NAN if either is MISSING or the whole is not positive. */
double percent_of(int64_t part, int64_t whole);
