#include "model/fields.h"

#include "base/clock.h"

#include <math.h>
#include <strings.h>

/* clang-format off */
#define BEGIN(ENTITY, entity) const struct field_spec entity##_fields[] = {
#define FIELD(ENTITY, name, ...) {.entity = ENTITY_##ENTITY, .index = (name), __VA_ARGS__},
#define END(ENTITY) };
#include "model/fields.def"

const struct field_range entity_fields[ENTITY_COUNT] = {
#define BEGIN(ENTITY, entity) [ENTITY_##ENTITY] = {entity##_fields, ENTITY##_VALUE_COUNT},
#define FIELD(...)
#define END(ENTITY)
#include "model/fields.def"
};
/* clang-format on */

void values_clear(int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = MISSING;
}

bool values_are_missing(const int64_t *values, size_t count)
{
    while (count && values[count - 1] == MISSING)
        count--;
    return !count;
}

void value_merge(enum merge_rule rule, int64_t *into, int64_t later)
{
    if (rule == MERGE_SUM || rule == MERGE_SUM_LIVING)
        value_add(into, later);
    else if (rule == MERGE_MAX ? later > *into : later != MISSING)
        *into = later;
}

void values_merge(enum entity entity, int64_t *into, const int64_t *later)
{
    vec_each (field, &entity_fields[entity])
        value_merge(field->over_time, into++, *later++);
}

void value_join(enum merge_rule rule, int64_t *into, int64_t value, bool is_first, bool has_exited)
{
    if ((rule == MERGE_SUM_LIVING && has_exited) ||
        (rule == MERGE_STATE && (*into == 'R' || (*into != MISSING && has_exited))))
        return;
    if (rule == MERGE_LAST_OF_ALL && (value == MISSING || (!is_first && *into == MISSING)))
        *into = MISSING;
    else
        value_merge(rule, into, value);
}

void values_join(enum entity entity, int64_t *group, const int64_t *member, bool is_first,
                 bool has_exited)
{
    vec_each (field, &entity_fields[entity])
        value_join(field->over_group, group++, *member++, is_first, has_exited);
}

double percent_of(int64_t part, int64_t whole)
{
    return part == MISSING || whole <= 0 ? NAN : 100.0 * (double)part / (double)whole;
}

static int64_t whole_ns(const struct field_spec *field, const struct row_values *row)
{
    return field->per ? row->of[field->entity][field->per->index] : (int64_t)row->duration_ns;
}

static int64_t gap_ns(const struct field_spec *field, const struct row_values *row)
{
    const int64_t *values = row->of[field->entity];

    return field->gap && values && values[field->gap->index] > 0 ? values[field->gap->index] : 0;
}

bool field_is_estimated(const struct field_spec *field, const struct row_values *row)
{
    if (field->part_of)
        return field_is_estimated(field->part_of, row);
    return gap_ns(field, row) && gap_ns(field, row) > whole_ns(field, row) / 100;
}

double field_figure(const struct field_spec *field, const struct row_values *row)
{
    const int64_t *values = row->of[field->entity];
    int64_t value = values ? values[field->index] : MISSING;

    if (value == MISSING)
        return NAN;
    /* One that was measured alone is no proportion, but a time of its own. */
    if (field->part_of &&
        (values[field->other_part->index] != MISSING || values[field->part_of->index] != MISSING)) {
        int64_t both = value;

        value_add(&both, values[field->other_part->index]);
        return percent_of(value, both) / 100 * field_figure(field->part_of, row);
    }

    int64_t covered_ns = whole_ns(field, row);

    if (field->per && covered_ns > 0)
        covered_ns -= gap_ns(field, row);
    if (field->unit == UNIT_RATE || field->unit == UNIT_BYTE_RATE)
        return covered_ns > 0 ? (double)value * NS_PER_S / (double)covered_ns : NAN;
    return field->unit == UNIT_TIME_SHARE ? percent_of(value, covered_ns) : (double)value;
}

const struct field_spec *field_of_variable(const char *name, const struct row_values *row)
{
    for (enum entity entity = 0; entity < ENTITY_COUNT; entity++)
        vec_each (field, &entity_fields[entity])
            if (field->variable && (!row || row->of[entity]) && !strcasecmp(name, field->variable))
                return field;
    return NULL;
}
