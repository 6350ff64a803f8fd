#include "model/query/excerpt.h"

struct sieve {
    const struct interval *from;
    struct interval *into;
    struct thread_filter threads;
    struct map owners[SUBJECT_COUNT]; /* the processes and cgroups of the threads in focus */
};

static bool is_narrowed(const struct focus *focus)
{
    return focus->has_cpus || focus->thread_key || focus->process_key || focus->tree_key ||
           focus->cgroup_key || focus->comm[0] || focus->filter[0];
}

static bool keeps_row(struct sieve *sieve, enum subject subject, const struct row *row)
{
    if (subject == SUBJECT_CPU)
        return focus_has_cpu(sieve->threads.focus, row->cpu);
    if (subject != SUBJECT_THREAD)
        return map_find(&sieve->owners[subject], row->id);
    if (!thread_filter_passes(&sieve->threads, row->id, row->cpu))
        return false;

    const struct thread *thread = &sieve->threads.catalog->threads.items[row->id];

    map_insert(&sieve->owners[SUBJECT_PROCESS], thread->process);
    map_insert(&sieve->owners[SUBJECT_CGROUP], thread->cgroup);
    return true;
}

static void sift_table(struct sieve *sieve, enum subject subject)
{
    const struct table *from = &sieve->from->tables[subject];
    struct table *into = &sieve->into->tables[subject];
    size_t width = subject_has_readings(subject) ? sieve->from->counters.count : 0;

    into->rows.count = into->readings.count = 0;
    for (size_t row = 0; row < from->rows.count; row++) {
        if (!keeps_row(sieve, subject, &from->rows.items[row]))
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

    into->samples.count = into->ticks.count = into->slices.count = 0;
    vec_each (sample, &from->samples) {
        if (thread_filter_passes(&sieve->threads, sample->thread, sample->cpu)) {
            vec_push(&into->samples, *sample);
            places[sample - from->samples.items] = (uint32_t)into->samples.count;
        }
    }
    vec_each (tick, &from->ticks)
        if (places[tick->sample])
            vec_push(&into->ticks, (struct tick){places[tick->sample] - 1, tick->time_us});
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
    for (enum subject subject = 0; subject < SUBJECT_COUNT; subject++)
        sift_table(&sieve, subject);
    sift_samples(&sieve);
    for (enum subject subject = 0; subject < SUBJECT_COUNT; subject++)
        map_fini(&sieve.owners[subject]);
    thread_filter_fini(&sieve.threads);
    return sieve.into;
}
