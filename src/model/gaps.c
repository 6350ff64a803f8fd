#include "model/gaps.h"

#include <sys/param.h>

int64_t thread_alive_ns(const struct thread *thread, int64_t exit_ns, uint64_t from_ns,
                        uint64_t to_ns)
{
    from_ns = MAX(from_ns, thread->birth_ns);
    if (exit_ns > 0)
        to_ns = MIN(to_ns, (uint64_t)exit_ns);
    return to_ns > from_ns ? (int64_t)(to_ns - from_ns) : 0;
}

/* A thread over all its rows. */
struct thread_times {
    struct row *last_row;
    int64_t run_ns;
    int64_t exit_ns;
    bool is_settled; /* it has a preempted time, or its gap is noted */
};

static void note_thread_gaps(struct interval *interval, const struct catalog *catalog)
{
    VEC(struct thread_times) threads = {0};
    struct numbering keys = {0};

    vec_reserve(&threads, interval->tables[ENTITY_THREAD].rows.count);
    vec_each (row, &interval->tables[ENTITY_THREAD].rows) {
        uint32_t number = numbering_claim(&keys, catalog->threads.items[row->id].key);

        if (number > threads.count)
            vec_push(&threads, (struct thread_times){.exit_ns = MISSING});

        struct thread_times *times = &threads.items[number - 1];

        times->last_row = row;
        value_add(&times->run_ns, MAX(row->value[THREAD_RUN_NS], 0));
        value_merge(MERGE_LAST, &times->exit_ns, row->value[THREAD_EXIT_NS]);
        times->is_settled |= row->value[THREAD_PREEMPTED_NS] != MISSING ||
                             row->value[THREAD_UNMEASURED_NS] != MISSING;
    }
    vec_each (times, &threads) {
        const struct thread *thread = &catalog->threads.items[times->last_row->id];
        int64_t life_ns =
            thread_alive_ns(thread, times->exit_ns, interval->start_ns, interval->end_ns);

        if (times->is_settled || thread->kind == THREAD_KIND_OTHER)
            continue;
        times->last_row->value[THREAD_UNMEASURED_NS] = life_ns;
        times->last_row->value[THREAD_UNKNOWN_NS] = MAX(life_ns - times->run_ns, 0);
    }
    numbering_fini(&keys);
    vec_free(&threads);
}

void interval_note_gaps(struct interval *interval, const struct catalog *catalog)
{
    vec_each (row, &interval->tables[ENTITY_CPU].rows)
        if (row->value[CPU_BUSY_NS] == MISSING)
            row->value[CPU_UNMEASURED_NS] = row->value[CPU_ONLINE_NS];
    note_thread_gaps(interval, catalog);
}
