#include "model/query/totals.h"

struct draft members_over(struct span span, enum entity entity)
{
    struct draft members = {.interval = interval_new(0, 0)};

    span_each (interval, span)
        vec_each (row, &interval->tables[entity].rows)
            values_merge(entity, draft_values(&members, entity, row->id, row->cpu), row->value);
    return members;
}

void members_fini(struct draft *members)
{
    interval_free(members->interval);
    draft_fini(members);
}
