/* Several intervals as one. */
#include "model/draft.h"
#include "model/history.h"

static void merge_table(struct draft *draft, enum entity entity, const struct interval *from)
{
    struct interval *into = draft->interval;
    const struct table *table = &from->tables[entity];
    size_t width = entity_has_readings(entity) ? from->counters.count : 0;
    size_t *columns = xcalloc(width, sizeof *columns);

    for (size_t i = 0; i < width; i++)
        columns[i] = interval_counter_column(into, from->counters.items[i]);
    for (size_t at = 0; at < table->rows.count; at++) {
        const struct row *row = &table->rows.items[at];
        size_t index = draft_row(draft, entity, row->id, row->cpu);

        values_merge(entity, into->tables[entity].rows.items[index].value, row->value);
        for (size_t i = 0; i < width; i++)
            reading_add(&interval_readings(into, entity, index)[columns[i]],
                        interval_readings(from, entity, at)[i]);
    }
    free(columns);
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
    span_each (interval, span) {
        if (interval->sampled_counter)
            merged->sampled_counter = interval->sampled_counter;
        for (enum entity entity = 0; entity < ENTITY_TABLE_COUNT; entity++)
            merge_table(&draft, entity, interval);
    }
    merge_samples(&draft, span);
    draft_fini(&draft);
    interval_trim(merged);
    return merged;
}
