/* What all tables do with their columns: find, sort and format. */
#include "ui/present/columns.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#define FIELD_WIDTH 5

static struct short_text (*const unit_formats[])(double) = {
    [UNIT_NUMBER] = format_integer, [UNIT_LETTER] = format_letter,
    [UNIT_BYTES] = format_bytes,    [UNIT_TIME_SHARE] = format_percent,
    [UNIT_RATE] = format_count,     [UNIT_BYTE_RATE] = format_bytes,
};

struct figure figure_of(double number)
{
    return (struct figure){.number = number};
}

struct figure figure_of_value(int64_t value)
{
    return figure_of(value == MISSING ? NAN : (double)value);
}

struct figure figure_of_text(const char *text)
{
    return (struct figure){.number = NAN, .text = text && *text ? text : NULL};
}

struct figure context_text(struct table_context *context, char *text)
{
    free(context->scratch);
    context->scratch = text;
    return figure_of_text(text);
}

void table_context_fini(struct table_context *context)
{
    context_text(context, NULL);
}

struct row_values context_values(const struct table_context *context, const void *row)
{
    return context->tasks ? task_row_values(context->tasks, row)
                          : cpu_row_values(context->cpus, row);
}

struct short_text field_format(const struct field_spec *field, const struct row_values *row)
{
    return unit_formats[field->unit](field_figure(field, row));
}

static struct figure field_value(const struct column *column, struct table_context *context,
                                 const void *row)
{
    struct row_values values = context_values(context, row);

    return (struct figure){.number = field_figure(column->field, &values),
                           .is_estimated = field_is_estimated(column->field, &values)};
}

static void add_column(struct columns *columns, struct column column)
{
    const struct field_spec *field = column.field;

    if (field) {
        column.key = field->key;
        column.title = field->title;
        column.help = field->help;
        column.format = unit_formats[field->unit];
        column.width = field->width ? field->width : MAX((int)strlen(field->title), FIELD_WIDTH);
        column.rank = field->rank;
        column.hides_zero = field->hides_zero;
        column.value = column.value ? column.value : field_value;
    }
    vec_push(&columns->list, column);
}

void columns_add(struct columns *columns, const struct column *rows, size_t count, int grouping)
{
    for (size_t i = 0; i < count; i++)
        if (!rows[i].groupings || rows[i].groupings >> grouping & 1)
            add_column(columns, rows[i]);
}

void columns_add_fields(struct columns *columns, enum entity entity, const struct column *placed,
                        size_t count)
{
    vec_each (field, &entity_fields[entity]) {
        size_t at = 0;

        while (at < count && placed[at].field != field)
            at++;
        if (field->title && at == count)
            add_column(columns, (struct column){.field = field});
    }
}

void columns_insert(struct columns *columns, const char *after, const struct column *column)
{
    const struct column *found = columns_find(columns, after);
    size_t at = found ? (size_t)(found - columns->list.items) + 1 : columns->list.count;

    vec_push(&columns->list, *column);
    memmove(&columns->list.items[at + 1], &columns->list.items[at],
            (columns->list.count - at - 1) * sizeof *column);
    columns->list.items[at] = *column;
}

void columns_fini(struct columns *columns)
{
    vec_each (string, &columns->strings)
        free(*string);
    vec_free(&columns->strings);
    vec_free(&columns->list);
    free(columns->verdict);
    columns->verdict = NULL;
}

const struct column *columns_find(const struct columns *columns, const char *name)
{
    const struct column *loose = NULL;
    size_t length = strlen(name);

    vec_each (column, &columns->list) {
        if (!column->key)
            continue;
        if (strcasecmp(column->key, name) == 0)
            return column;

        const char *unit = strncasecmp(column->key, name, length) ? "" : column->key + length;

        if (!loose && (!strcmp(unit, "_pct") || !strcmp(unit, "_bytes") ||
                       !strcmp(unit, "_per_s") || !strcasecmp(column->title, name)))
            loose = column;
    }
    return loose;
}

int columns_check_sort(const char *name, struct counter_choice choice, struct error *error)
{
    struct columns columns;
    int result = 0;

    columns_of_tasks(&columns, NULL, BY_THREAD, choice);
    if (name && !columns_find(&columns, name)) {
        result = error_usage(error, "no column '%.64s' to sort by; the keys are", name);
        vec_each (column, &columns.list) {
            size_t used = strlen(error->text);

            snprintf(error->text + used, sizeof error->text - used, " %s", column->key);
        }
    }
    columns_fini(&columns);
    return result;
}

bool column_is_empty(const struct column *column, struct table_context *context, struct rows rows)
{
    for (size_t i = 0; i < rows.count; i++) {
        struct figure figure = column->value(column, context, rows_at(rows, i));

        if (figure.text || (column->hides_zero ? fabs(figure.number) > 0 : !isnan(figure.number)))
            return false;
    }
    return true;
}

struct ranked_row {
    double number;
    char *text;
    size_t index;
};

static int by_figure(const void *first, const void *second, void *direction)
{
    const struct ranked_row *a = first;
    const struct ranked_row *b = second;
    int order = COMPARE(!a->text && isnan(a->number), !b->text && isnan(b->number));

    if (!order)
        order = *(const int *)direction *
                (a->text && b->text ? strverscmp(a->text, b->text) : COMPARE(a->number, b->number));
    return order ? order : COMPARE(a->index, b->index);
}

void column_sort(const struct column *column, struct table_context *context, struct rows rows,
                 bool is_inverted)
{
    struct ranked_row *order = xcalloc(rows.count, sizeof *order);
    struct rows before = {xmemdup(rows.items, rows.count * rows.size), rows.count, rows.size};
    int direction = (column->ascends || !column->format) != is_inverted ? 1 : -1;

    for (size_t i = 0; i < rows.count; i++) {
        struct figure figure = column->value(column, context, rows_at(rows, i));

        order[i] = (struct ranked_row){figure.number, xstrdup(figure.text), i};
    }
    qsort_r(order, rows.count, sizeof *order, by_figure, &direction);
    for (size_t i = 0; i < rows.count; i++) {
        memcpy(rows_at(rows, i), rows_at(before, order[i].index), rows.size);
        free(order[i].text);
    }
    free(before.items);
    free(order);
}

struct short_text column_format(const struct column *column, struct figure figure)
{
    struct short_text plain;
    struct short_text marked;

    if (column->format)
        plain = column->format(figure.number);
    else
        snprintf(plain.text, sizeof plain.text, "%s", figure.text ? figure.text : "-");
    if (!figure.is_estimated || isnan(figure.number))
        return plain;
    /* The mark takes a place, which a large share gives up from its last digits. */
    if (column->format == format_percent && (int)strlen(plain.text) >= column->width)
        plain =
            figure.number < 9999.5 ? format_integer(figure.number) : format_count(figure.number);
    snprintf(marked.text, sizeof marked.text, "~%.30s", plain.text);
    return marked;
}
