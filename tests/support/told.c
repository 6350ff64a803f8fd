#include "support/told.h"

int told_set_up(void **state)
{
    struct told *told = xcalloc(1, sizeof *told);

    story_init(&told->story, 4);
    model_init(&told->model);
    *state = told;
    return 0;
}

int told_tear_down(void **state)
{
    struct told *told = *state;

    story_fini(&told->story);
    model_fini(&told->model);
    free(told);
    return 0;
}

struct scope told_flush(struct told *told)
{
    story_tell(&told->story, &told->model);
    return (struct scope){&told->model, history_all(&told->model.history), &told->focus};
}

struct function_row told_function(const struct scope *scope, const char *name)
{
    struct profile profile;
    struct function_table table;
    struct function_row found = {0};

    profile_query(&profile, scope);
    functions_query(&table, scope, &profile, BY_FUNCTION);
    functions_find_runs(&table, scope);
    vec_each (row, &table.rows)
        if (strcmp(profile.catalog->functions.items[row->function].name, name) == 0)
            found = *row;
    vec_free(&table.rows);
    profile_fini(&profile);
    return found;
}
