#include "collect/perf/roster.h"

#include "base/clock.h"

#include <sys/resource.h>

#define DESCRIPTORS_MOST 40000 /* each event holds about 2 kB of the kernel's memory */
#define DESCRIPTORS_SPARE_MOST 2048
#define DESCRIPTORS_SPARE_LEAST 32
#define BUSY_NS (5 * NS_PER_MS)

struct ranked {
    struct thread_number id;
    uint64_t recent_ns;
    bool was_chosen;
};

size_t descriptors_claim(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);

    /* The rest are for mapped files and /proc. */
    rlim_t spare = limit.rlim_cur / 8 + DESCRIPTORS_SPARE_LEAST;

    if (spare > DESCRIPTORS_SPARE_MOST)
        spare = DESCRIPTORS_SPARE_MOST;
    if (limit.rlim_cur <= spare)
        return 0;
    return limit.rlim_cur - spare < DESCRIPTORS_MOST ? limit.rlim_cur - spare : DESCRIPTORS_MOST;
}

void roster_fini(struct roster *roster)
{
    vec_free(&roster->chosen.threads);
    map_fini(&roster->run_ns);
}

static uint64_t read_run_ns(struct thread_number id)
{
    struct proc_schedstat stat;

    return proc_read_schedstat(&stat, id.pid, id.tid) ? stat.run_ns : 0;
}

static int busiest_first(const void *first, const void *second)
{
    const struct ranked *a = first;
    const struct ranked *b = second;

    return a->recent_ns != b->recent_ns ? COMPARE(b->recent_ns, a->recent_ns)
                                        : COMPARE(b->was_chosen, a->was_chosen);
}

/* Cuts `all` down to the limit. */
static bool rank(struct roster *roster, struct thread_list *all)
{
    VEC(struct ranked) ranking = {0};
    struct map chosen = {0};
    struct map run_ns = {0};
    bool has_newcomer = false;

    vec_each (id, &roster->chosen.threads)
        map_insert(&chosen, (uint64_t)id->tid);
    vec_each (id, &all->threads) {
        uint64_t now_ns = map_insert(&run_ns, (uint64_t)id->tid)->value = read_run_ns(*id);
        uint64_t before_ns = map_get(&roster->run_ns, (uint64_t)id->tid);

        vec_push(&ranking, (struct ranked){*id, now_ns - (before_ns <= now_ns ? before_ns : 0),
                                           map_find(&chosen, (uint64_t)id->tid)});
    }
    vec_sort(&ranking, busiest_first);
    all->threads.count = 0;
    vec_each (each, &ranking) {
        if (all->threads.count == roster->limit)
            break;
        vec_push(&all->threads, each->id);
        has_newcomer |= !each->was_chosen && each->recent_ns >= BUSY_NS;
    }
    map_fini(&roster->run_ns);
    roster->run_ns = run_ns;
    map_fini(&chosen);
    vec_free(&ranking);
    return has_newcomer;
}

bool roster_choose(struct roster *roster, struct tasks *tasks)
{
    struct thread_list all = {0};

    target_list_threads(tasks, &all);
    roster->listed = all.threads.count;

    bool has_newcomer = roster_is_partial(roster) && rank(roster, &all);

    vec_free(&roster->chosen.threads);
    roster->chosen = all;
    return has_newcomer;
}
