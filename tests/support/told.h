/* A story and the model that it is told to, as a cmocka fixture. */
#pragma once

#include "model/query/functions.h"
#include "support/story.h"

struct told {
    struct story story;
    struct model model;
    struct focus focus;
};

#define told_test(test) cmocka_unit_test_setup_teardown(test, told_set_up, told_tear_down)

int told_set_up(void **state);
int told_tear_down(void **state);

/* Ends the story's second, and gives the scope of all that has been told. */
struct scope told_flush(struct told *told);

/* A copy of the row for a function, with its runs. Zeroed if there is none. */
struct function_row told_function(const struct scope *scope, const char *name);
