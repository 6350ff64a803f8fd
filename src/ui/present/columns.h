/* The columns of the thread and CPU tables, for the screen, batch text, CSV and -s alike. */
#pragma once

#include "model/query/verdict.h"
#include "ui/present/format.h"

struct pen;

/* One cell of a table. With no text and a NAN, nothing was measured. */
struct figure {
    double number;
    const char *text;  /* lasts until the context gives its next text */
    bool is_estimated; /* or scaled up */
};

/* The table that rows come from. */
struct table_context {
    const struct model *model;
    const struct task_table *tasks; /* rows are struct task_row */
    const struct cpu_table *cpus;   /* or else struct cpu_row */
    bool shows_args;                /* command lines stand for names */
    void *view;                     /* for the columns that a view adds */
    char *scratch;
};

/* The columns that a view treats specially. */
enum column_role {
    ROLE_NONE,
    ROLE_NAME,
    ROLE_HOT_FUNCTION,
};

struct column {
    const struct field_spec
        *field; /* or NULL; gives the key, texts, format, width, rank and value */
    enum column_role role;
    const char *key; /* for -s and as CSV's header; NULL for a picture */
    const char *title;
    const char *help;
    struct short_text (*format)(double number); /* NULL for text, which stands to the left */
    int width;                                  /* at least the title's */
    int full_width;                             /* what a text or picture would like, if more */
    int rank;           /* where room is short the highest go first; 0 stays, even if empty */
    bool ascends;       /* a number whose smallest comes first, as with text */
    bool hides_zero;    /* all zero is as good as empty */
    bool is_event_rate; /* its key is the event's name */
    unsigned groupings; /* bits of the groupings that it is for; 0 for all */
    int index;          /* for value() */

    struct figure (*value)(const struct column *column, struct table_context *context,
                           const void *row);
    struct bound_metric metric;
    const struct bound_verdict *verdict;

    /* On the screen, in place of the text. */
    void (*draw)(const struct column *column, struct table_context *context, const void *row,
                 struct pen *pen);
};

#define RANK_COMMON 5  /* up to this rank, columns fit in about 130 cells */
#define RANK_HIDDEN 10 /* shown only when sorted by */

struct columns {
    VEC(struct column) list;
    VEC(char *) strings;
    struct bound_verdict *verdict;
};

/* What decides the counter columns. */
struct counter_choice {
    const struct counter_screen *screen; /* or NULL */
    const char *events;                  /* as after -e, or NULL */
};

/*
 * Both hold catalog ids, so they last until the model's next update. With a NULL catalog they
 * serve only for their keys and help.
 */
void columns_of_tasks(struct columns *columns, const struct catalog *catalog,
                      enum task_grouping grouping, struct counter_choice choice);
void columns_of_cpus(struct columns *columns, const struct catalog *catalog,
                     enum cpu_grouping grouping, struct counter_choice choice);

/* Appends those of the rows that are for the grouping. */
void columns_add(struct columns *columns, const struct column *rows, size_t count, int grouping);

/* Appends a column for each of the entity's titled fields, but for those among the `placed`. */
void columns_add_fields(struct columns *columns, enum entity entity, const struct column *placed,
                        size_t count);

void columns_add_counters(struct columns *columns, const struct catalog *catalog,
                          struct counter_choice choice);

/* The id of the counter that the column is about: for a formula, its first name's. Or 0. */
uint32_t column_counter(const struct column *column);

/* Puts a column after the one with the key, or last. */
void columns_insert(struct columns *columns, const char *after, const struct column *column);
void columns_fini(struct columns *columns);

/* By key, by key without its unit ("cpu" for "cpu_pct"), or by title, in any case. Or NULL. */
const struct column *columns_find(const struct columns *columns, const char *name);

/* Checks the value of -s, which may be NULL. 0, or -1 with an error that lists the keys. */
int columns_check_sort(const char *name, struct counter_choice choice, struct error *error);

/* `count` rows, `size` bytes apart. */
struct rows {
    void *items;
    size_t count;
    size_t size;
};

#define ROWS(vec) ((struct rows){(vec)->items, (vec)->count, sizeof *(vec)->items})

static inline void *rows_at(struct rows rows, size_t index)
{
    return (char *)rows.items + index * rows.size;
}

/* Whether no row has anything in the column. */
bool column_is_empty(const struct column *column, struct table_context *context, struct rows rows);

/* Equal rows keep their order, and those without a figure come last either way. */
void column_sort(const struct column *column, struct table_context *context, struct rows rows,
                 bool is_inverted);

/* A number, or a short text, as the column shows it; an estimate starts with '~'. */
struct short_text column_format(const struct column *column, struct figure figure);

struct short_text field_format(const struct field_spec *field, const struct row_values *row);
struct row_values context_values(const struct table_context *context, const void *row);

/* For value() functions. context_text() takes the text, and frees it when the next one comes. */
struct figure figure_of(double number);
struct figure figure_of_value(int64_t value);
struct figure figure_of_text(const char *text);
struct figure context_text(struct table_context *context, char *text);
void table_context_fini(struct table_context *context);
