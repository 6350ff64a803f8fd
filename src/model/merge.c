/* Several intervals as one. */
#include "model/draft.h"
#include "model/history.h"
#include "model/tally.h"

#include <sys/param.h>

static void merge_readings(struct draft *draft, enum entity entity, struct span span,
                           size_t counter_count)
{
    struct tally tally = {.counter_count = counter_count};

    span_each (interval, span) {
        for (size_t at = 0; at < interval->tables[entity].rows.count; at++) {
            const struct row *row = &interval->tables[entity].rows.items[at];

            tally_add(&tally, draft_row(draft, entity, row->id, row->cpu), interval, entity, at);
        }
    }
    tally_store(&tally, draft->interval, entity);
}

static void merge_tables(struct draft *draft, struct span span)
{
    size_t counter_count = 0;

    span_each (interval, span) {
        vec_each (counter, &interval->counters) {
            interval_counter_column(draft->interval, *counter);
            counter_count = MAX(counter_count, *counter + (size_t)1);
        }
    }
    for (enum entity entity = 0; entity < ENTITY_TABLE_COUNT; entity++) {
        span_each (interval, span)
            vec_each (row, &interval->tables[entity].rows)
                values_merge(entity, draft_values(draft, entity, row->id, row->cpu), row->value);
        if (counter_count && entity_has_readings(entity))
            merge_readings(draft, entity, span, counter_count);
    }
}

/* Most stacks come from one thread and CPU, so each stack's first sample is found without a hash.
 */
static void merge_samples(struct draft *draft, struct span span)
{
    struct interval *into = draft->interval;
    VEC(uint32_t) firsts = {0}; /* index + 1, by stack */

    span_each (interval, span) {
        vec_each (sample, &interval->samples) {
            if (sample->stack >= firsts.count)
                vec_resize(&firsts, sample->stack + (size_t)1);
            if (!firsts.items[sample->stack]) {
                vec_push(&into->samples, *sample);
                firsts.items[sample->stack] = (uint32_t)into->samples.count;
                continue;
            }

            struct sample *first = &into->samples.items[firsts.items[sample->stack] - 1];

            if (first->thread == sample->thread && first->cpu == sample->cpu &&
                first->layer == sample->layer && first->counter == sample->counter) {
                first->weight += sample->weight;
                first->count += sample->count;
            } else {
                draft_add_sample(draft, sample);
            }
        }
    }
    vec_free(&firsts);
}

struct interval *span_merge(struct span span)
{
    struct interval *merged = interval_new(span_start_ns(span), span_end_ns(span));
    struct draft draft = {0};

    draft_begin(&draft, merged);
    span_machine(span, merged->machine);
    span_health(span, merged->health);
    span_each (interval, span)
        if (interval->sampled_counter)
            merged->sampled_counter = interval->sampled_counter;
    merge_tables(&draft, span);
    merge_samples(&draft, span);
    draft_fini(&draft);
    interval_trim(merged);
    return merged;
}
