#include "model/query/verdict.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *metric;
    const char *word;
} shares[VERDICT_SHARES] = {
    {.metric = "backend_bound_pct", .word = "back end"},
    {.metric = "frontend_bound_pct", .word = "front end"},
    {.metric = "bad_speculation_pct", .word = "speculation"},
    {.metric = "retiring_pct", .word = "retiring"},
};

bool verdict_bind(struct bound_verdict *bound, const struct counter_screen *screen,
                  const struct catalog *catalog)
{
    for (size_t i = 0; i < VERDICT_SHARES; i++) {
        const struct metric *found = NULL;

        for (size_t at = 0; screen && at < screen->metrics.count; at++)
            if (strcmp(screen->metrics.items[at]->name, shares[i].metric) == 0)
                found = screen->metrics.items[at];
        if (!found)
            return false;
        bound->shares[i] = catalog ? metric_bind(found, catalog) : (struct bound_metric){0};
    }
    return true;
}

const char *verdict_evaluate(const struct bound_verdict *bound, const struct row_values *row,
                             struct total *share)
{
    const char *word = NULL;

    *share = (struct total){.coverage = 1};
    for (size_t i = 0; i < VERDICT_SHARES; i++) {
        struct total each = metric_evaluate(&bound->shares[i], row);

        if (isnan(each.value)) {
            word = NULL;
            break;
        }
        share->coverage = fminf(share->coverage, each.coverage);
        share->is_estimated |= each.is_estimated;
        if (each.value > share->value) {
            share->value = each.value;
            word = shares[i].word;
        }
    }
    if (!word)
        *share = (struct total){.value = NAN};
    return word;
}
