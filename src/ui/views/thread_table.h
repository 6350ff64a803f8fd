/* The rows of the Threads view, with the columns that only the screen has. */
#pragma once

#include "model/query/waits.h"
#include "ui/views/view.h"
#include "ui/widgets/table.h"

struct thread_table {
    struct table_widget table;
    struct ui *ui;
    enum task_grouping grouping;
    bool has_namesakes; /* busy processes shared a name, so their command lines stand for it */
    struct task_table tasks;
    struct thread_waits waits;
    struct map old_loads; /* see old_loads_query() */
    struct map branches;  /* BY_TREE, by key: a 1, then a bit a level, set if more rows follow */
};

/* Queries and sorts. */
void thread_table_load(struct thread_table *threads, struct ui *ui);
void thread_table_fini(void *state);

/* Draws all of a command line if it fits, or else the program and the most telling words. */
void draw_command_line(struct pen *pen, struct style style, const char *text);
