#include "model/query/thread_lives.h"

#include "model/gaps.h"

#include <math.h>
#include <sys/param.h>

void thread_lives_init(struct thread_lives *lives, const struct catalog *catalog, struct span span)
{
    struct numbering keys = {0};

    *lives = (struct thread_lives){.numbers = xcalloc(catalog->threads.count, sizeof(uint32_t))};
    span_each (interval, span) {
        vec_each (row, &interval->tables[ENTITY_THREAD].rows) {
            uint32_t *number = &lives->numbers[row->id];

            if (!*number)
                *number = numbering_claim(&keys, catalog->threads.items[row->id].key);
            if (*number > lives->all.count)
                vec_push(&lives->all,
                         (struct thread_life){0, MISSING, MISSING, MISSING, MISSING, MISSING});

            struct thread_life *life = &lives->all.items[*number - 1];

            /* In a merged interval, an earlier name's row may follow the one with the exit. */
            if (life->exit_ns == MISSING)
                life->latest = row->id;
            value_merge(MERGE_LAST, &life->exit_ns, row->value[THREAD_EXIT_NS]);
            value_add(&life->run_ns, row->value[THREAD_RUN_NS]);
            value_add(&life->preempted_ns, row->value[THREAD_PREEMPTED_NS]);
            value_add(&life->unknown_ns, row->value[THREAD_UNKNOWN_NS]);
            value_add(&life->unmeasured_ns, row->value[THREAD_UNMEASURED_NS]);
        }
    }
    numbering_fini(&keys);
}

void thread_lives_fini(struct thread_lives *lives)
{
    vec_free(&lives->all);
    free(lives->numbers);
}

struct off_cpu_times thread_life_off_cpu(const struct thread_life *life,
                                         const struct catalog *catalog, struct span span)
{
    const struct thread *thread = &catalog->threads.items[life->latest];
    int64_t life_ns =
        thread_alive_ns(thread, life->exit_ns, span_start_ns(span), span_end_ns(span));
    int64_t active_ns = MAX(life->preempted_ns, 0);

    value_add(&active_ns, MAX(life->run_ns, 0));

    int64_t rest_ns = MAX(life_ns - active_ns, 0);

    /* A stand-in has no life of its own, and its threads have been off the CPU for some time. */
    if (thread->kind == THREAD_KIND_OTHER)
        return (struct off_cpu_times){.blocked_ns = MISSING, .unknown_ns = life_ns};
    if (life->preempted_ns == MISSING)
        return (struct off_cpu_times){.blocked_ns = MISSING, .unknown_ns = rest_ns};

    int64_t unknown_ns = MIN(MAX(life->unknown_ns, 0), rest_ns);
    struct off_cpu_times times = {.blocked_ns = rest_ns - unknown_ns, .unknown_ns = unknown_ns};

    if (life->preempted_ns > 0 && life->unmeasured_ns > 0 && life->unmeasured_ns < life_ns) {
        double share = (double)life->preempted_ns / (double)(life_ns - life->unmeasured_ns);

        times.preempted_ns =
            MIN((int64_t)(fmin(share, 1) * (double)life->unmeasured_ns), unknown_ns);
        times.unknown_ns -= times.preempted_ns;
    }
    /* What is known must be most of it, unless all of it is next to nothing. */
    if (unknown_ns > rest_ns / 2 && unknown_ns > life_ns / 100) {
        times.unknown_ns += times.blocked_ns;
        times.blocked_ns = MISSING;
    }
    return times;
}
