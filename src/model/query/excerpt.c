/* Keeps a recording of one process, thread or CPU from giving away the others. */
#include "model/query/focus.h"

struct sieve {
    const struct interval *from;
    struct interval *into;
    struct thread_filter threads;
    struct map owners[ENTITY_TABLE_COUNT]; /* the processes and cgroups of the threads in focus */
};

static bool is_narrowed(const struct focus *focus)
{
    return focus->has_cpus || focus->thread_key || focus->process_key || focus->tree_key ||
           focus->cgroup_key || focus->comm[0] || focus->filter[0];
}

static bool keeps_row(struct sieve *sieve, enum entity entity, const struct row *row)
{
    if (entity == ENTITY_CPU)
        return focus_has_cpu(sieve->threads.focus, row->cpu);
    if (entity != ENTITY_THREAD)
        return map_find(&sieve->owners[entity], row->id);
    if (!thread_filter_passes(&sieve->threads, row->id, row->cpu))
        return false;

    const struct thread *thread = &sieve->threads.catalog->threads.items[row->id];

    map_insert(&sieve->owners[ENTITY_PROCESS], thread->process);
    map_insert(&sieve->owners[ENTITY_CGROUP], thread->cgroup);
    return true;
}

static void sift_table(struct sieve *sieve, enum entity entity)
{
    const struct table *from = &sieve->from->tables[entity];
    struct table *into = &sieve->into->tables[entity];
    size_t width = entity_has_readings(entity) ? sieve->from->counters.count : 0;

    into->rows.count = into->readings.count = 0;
    into->presence.count = 0; /* a recording does not keep it */
    for (size_t row = 0; row < from->rows.count; row++) {
        if (!keeps_row(sieve, entity, &from->rows.items[row]))
            continue;
        vec_push(&into->rows, from->rows.items[row]);
        for (size_t column = 0; column < width; column++)
            vec_push(&into->readings, from->readings.items[row * width + column]);
    }
}

static void sift_samples(struct sieve *sieve)
{
    const struct interval *from = sieve->from;
    struct interval *into = sieve->into;
    uint32_t *places = xcalloc(from->samples.count, sizeof *places); /* the new index plus one */

    into->samples.count = into->sample_times.count = into->slices.count = 0;
    vec_each (sample, &from->samples) {
        if (thread_filter_passes(&sieve->threads, sample->thread, sample->cpu)) {
            vec_push(&into->samples, *sample);
            places[sample - from->samples.items] = (uint32_t)into->samples.count;
        }
    }
    vec_each (sample_time, &from->sample_times)
        if (places[sample_time->sample])
            vec_push(&into->sample_times,
                     (struct sample_time){places[sample_time->sample] - 1, sample_time->time_us});
    vec_each (slice, &from->slices)
        if (!slice->thread || thread_filter_passes(&sieve->threads, slice->thread, slice->cpu))
            vec_push(&into->slices, *slice);
    free(places);
}

struct interval *excerpt_of(const struct scope *scope)
{
    if (!is_narrowed(scope->focus))
        return NULL;

    struct focus focus = *scope->focus;
    struct sieve sieve = {.from = scope->span.items[0],
                          .into = interval_copy(scope->span.items[0])};

    focus.shows_idle = true;
    thread_filter_init(&sieve.threads, &(struct scope){scope->model, scope->span, &focus});
    for (enum entity entity = 0; entity < ENTITY_TABLE_COUNT; entity++)
        sift_table(&sieve, entity);
    sift_samples(&sieve);
    for (enum entity entity = 0; entity < ENTITY_TABLE_COUNT; entity++)
        map_fini(&sieve.owners[entity]);
    thread_filter_fini(&sieve.threads);
    return sieve.into;
}
