#include "model/draft.h"

#include "base/hash.h"

void draft_begin(struct draft *draft, struct interval *interval)
{
    draft->interval = interval;
    for (int entity = 0; entity < ENTITY_TABLE_COUNT; entity++)
        map_clear(&draft->rows[entity]);
    map_clear(&draft->samples);
}

void draft_fini(struct draft *draft)
{
    for (int entity = 0; entity < ENTITY_TABLE_COUNT; entity++)
        map_fini(&draft->rows[entity]);
    map_fini(&draft->samples);
}

size_t draft_row(struct draft *draft, enum entity entity, uint32_t id, int cpu)
{
    struct map_entry *entry = map_insert(&draft->rows[entity], id_pair(id, (uint32_t)cpu));

    if (!entry->value)
        entry->value = interval_add_row(draft->interval, entity, id, cpu) + 1;
    return entry->value - 1;
}

int64_t *draft_values(struct draft *draft, enum entity entity, uint32_t id, int cpu)
{
    if (entity >= ENTITY_TABLE_COUNT)
        return entity == ENTITY_MACHINE ? draft->interval->machine : draft->interval->health;

    size_t row = draft_row(draft, entity, id, cpu);

    return draft->interval->tables[entity].rows.items[row].value;
}

uint32_t draft_add_sample(struct draft *draft, const struct sample *sample)
{
    struct interval *interval = draft->interval;
    uint64_t place = id_pair((uint16_t)sample->cpu, (uint32_t)sample->layer << 8 | sample->counter);
    struct map_entry *entry =
        map_insert(&draft->samples, hash_pair(id_pair(sample->thread, sample->stack), place));

    if (entry->value) {
        interval->samples.items[entry->value - 1].weight += sample->weight;
        interval->samples.items[entry->value - 1].count += sample->count;
    } else {
        vec_push(&interval->samples, *sample);
        entry->value = interval->samples.count;
    }
    return (uint32_t)entry->value - 1;
}
